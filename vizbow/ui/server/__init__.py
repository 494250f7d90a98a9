"""The web server's routes, middleware and start-up."""
