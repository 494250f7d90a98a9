"""The generated teaching sets: sprites, scenes and their rendering."""
