"""Distances between histograms, classification metrics and confidence intervals."""
