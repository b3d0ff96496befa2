"""Reading and writing label files. Nothing here uses the database."""
