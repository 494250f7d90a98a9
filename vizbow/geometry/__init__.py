"""Poses of local features, and the relative pose of one feature to another."""
