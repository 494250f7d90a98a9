"""Plain-data specifications of figures and tables."""
