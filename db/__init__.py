"""The workspace's SQLite database: tables, queries and migrations."""
