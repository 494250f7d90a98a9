"""The quantities that pages show: attributions, occurrences and previews."""
