"""Helpers for tests of angles."""

import numpy as np


def create_ramp(degrees, size=96):
    """Return a grey image whose gradient points at `degrees`."""
    y, x = np.indices((size, size)) - size / 2
    projection = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    return np.dstack([np.round(128 + 1.7 * projection).astype(np.uint8)] * 3)


def compute_error_degrees(a, b):
    """Return the circular distance, in degrees, between angles in radians."""
    return np.degrees(np.abs(np.angle(np.exp(1j * (np.asarray(a) - b)))))
