"""HTML templates and charts."""
