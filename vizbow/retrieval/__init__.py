"""Indexing of images by their visual words."""
