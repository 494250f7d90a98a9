"""Stages that are one user-defined function each."""
