"""Constellations: visual words in a fixed geometric arrangement, after Mekuz and Tsotsos."""
