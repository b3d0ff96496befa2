"""Labels in the database: matching them to videos, importing, exporting and analysing them."""
