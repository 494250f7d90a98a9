"""The view state, which is mirrored in the URL."""
