"""The baseline for dense SIFT: VLFeat's, with its flat window, from Debian's `libvlfeat-dev`."""

import ctypes
from collections.abc import Mapping
from ctypes import POINTER, c_double, c_float, c_int, c_void_p
from functools import cache

import cv2
import numpy as np

from vizbow.array_types import Floats
from vizbow.features.base import Features
from vizbow.features.grid import PAPER_STEPS


class _DsiftFilter(ctypes.Structure):
    """The leading fields of `VlDsiftFilter`, whose inline accessors the library omits."""

    _fields_ = (
        ("size_steps_and_bounds", c_int * 8),
        ("geometry", c_int * 5),
        ("flat_window", c_int),
        ("window_size", c_double),
        ("frame_count", c_int),
        ("dimension", c_int),
        ("frames", POINTER(c_double)),
        ("descriptors", POINTER(c_float)),
    )


@cache
def _load_library() -> ctypes.CDLL:
    library = ctypes.CDLL("libvl.so.1")
    library.vl_dsift_new_basic.restype = POINTER(_DsiftFilter)
    library.vl_dsift_process.argtypes = (POINTER(_DsiftFilter), c_void_p)
    library.vl_dsift_process.restype = library.vl_dsift_delete.restype = None
    return library


def extract_vlfeat_features(grey: np.ndarray, steps: Mapping[int, int] = PAPER_STEPS) -> Features:
    """Compute dense SIFT of a (height, width) image. `steps` maps even radii to grid steps.

    As in VLFeat's own `vl_phow`, each scale is first blurred by a sixth of a cell.
    """
    plane = grey.astype(np.float32)
    scales = [_extract_scale(plane, radius, step) for radius, step in steps.items()]
    descriptors, patches = map(np.vstack, zip(*scales, strict=True))
    x, y, radius = np.ascontiguousarray(patches.T)
    return Features(descriptors, x, y, radius, grey.shape[1], grey.shape[0])


def _extract_scale(plane: Floats, radius: int, step: int) -> tuple[Floats, Floats]:
    """Return the (n, 128) descriptors and (n, 3) x, y and radius of the patches that fit."""
    height, width = plane.shape
    if 2 * radius > min(width, height):
        return np.empty((0, 128), np.float32), np.empty((0, 3), np.float32)
    library, cell_size = _load_library(), radius // 2
    blurred = cv2.GaussianBlur(plane, (0, 0), cell_size / 6)
    handle = library.vl_dsift_new_basic(width, height, step, cell_size)
    try:
        sift = handle.contents
        sift.flat_window = 1
        # VLFeat's bounds apply to the cell centres, which are half a cell inside the patch.
        inset = cell_size // 2
        sift.size_steps_and_bounds[4:] = inset, inset, width - inset, height - inset
        library._vl_dsift_update_buffers(handle)
        library.vl_dsift_process(handle, blurred.ctypes.data)
        descriptors = np.ctypeslib.as_array(
            sift.descriptors, (sift.frame_count, sift.dimension)
        ).copy()
        centres = np.ctypeslib.as_array(sift.frames, (sift.frame_count, 4))[:, :2] + 0.5
    finally:
        library.vl_dsift_delete(handle)
    return descriptors, np.column_stack([centres, np.full(len(centres), radius)]).astype(np.float32)
