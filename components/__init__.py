"""The web application: pages, HTTP routes and HTML rendering."""
