"""Type aliases for the arrays that the stages exchange."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
"""float32, unless a docstring states another dtype."""
type Ints = NDArray[np.integer]
type Bools = NDArray[np.bool_]
type Pixels = NDArray[np.uint8]
"""An upright sRGB image of shape (height, width, 3)."""

EMPTY_ARRAY: Floats = np.zeros(0, np.float32)
"""Placeholder for a learned array that is unused or not fitted yet."""
