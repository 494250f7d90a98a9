"""Guided experiments: the lesson files, their loader, and the evidence that they can request."""
