"""Readers of the layouts and label formats that collections come in."""
