"""Paths, parallel maps, progress, caches, atomic writes and compiled kernels."""
