"""An exponential function that LLVM can vectorise."""

import numpy as np

from vizbow.runtime.jit import nonallocating_kernel


@nonallocating_kernel
def approximate_exp(x: np.float32) -> np.float32:
    """Return exp(x) for −80 < x ≤ 0, with a relative error of about 1e-4."""
    exponent = x * np.float32(1 / np.log(2))
    integer_part = np.floor(exponent)
    fraction = exponent - integer_part
    power_of_two = np.int32((integer_part + np.float32(127)) * np.float32(2**23)).view(np.float32)
    polynomial = np.float32(0.6951168) + fraction * (
        np.float32(0.2276450) + fraction * np.float32(0.0770670)
    )
    return power_of_two * (np.float32(1) + fraction * polynomial)
