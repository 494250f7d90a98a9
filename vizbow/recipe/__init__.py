"""Recipes: the settings, their components, overrides by name, and the presets."""
