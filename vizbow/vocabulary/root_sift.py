"""RootSIFT, under which a dot product is the Hellinger kernel of the original descriptors."""

import numpy as np

from vizbow.array_types import Floats
from vizbow.runtime.jit import kernel


@kernel
def apply_root_sift(descriptors: Floats) -> Floats:
    """Return ‖x‖₂ sign(x) √(|x| / ‖x‖₁) for each row x of the (n, D) `descriptors`."""
    result = np.empty_like(descriptors)
    for i in range(len(descriptors)):
        x = descriptors[i]
        l1_norm, squared_norm = np.float32(1e-12), np.float32(0)
        for d in range(len(x)):
            l1_norm += abs(x[d])
            squared_norm += x[d] * x[d]
        scale = squared_norm / l1_norm
        for d in range(len(x)):
            result[i, d] = np.copysign(np.sqrt(abs(x[d]) * scale), x[d])
    return result
