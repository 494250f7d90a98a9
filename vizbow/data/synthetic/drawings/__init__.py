"""Upright drawings centred on a `Painter`, each with random colours, proportions and details."""
