"""Pretrained networks: their files, their download, and their forward pass."""
