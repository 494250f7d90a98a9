"""Figures from plain data."""
