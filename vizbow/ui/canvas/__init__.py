"""The canvas component. Its JavaScript only draws and reports input."""
