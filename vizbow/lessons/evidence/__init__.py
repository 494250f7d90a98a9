"""One module for each family of evidence. `registry` maps the names in lesson files to them."""
