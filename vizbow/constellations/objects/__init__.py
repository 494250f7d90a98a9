"""Constellations of many parts: whole objects, learned from class labels and found at any pose."""
