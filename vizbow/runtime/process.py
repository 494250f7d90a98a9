"""Process-wide settings for the CLI, the server and the worker. The library never applies them."""

import atexit
import gc
import os
import sys


def configure_process() -> None:
    """Reduce garbage collection, and disable OpenCV's thread pool without importing OpenCV."""
    # Numba and SciPy create a million permanent objects, whose traversal takes a fifth of a short
    # command.
    gc.set_threshold(50_000)
    atexit.register(_skip_final_collection)
    # Images are already processed in parallel. OpenCV reads this variable when it is loaded.
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(0)


def _skip_final_collection() -> None:
    # Triton, which transformers imports, would print each uncollected object as a leak.
    if "triton" not in sys.modules:
        gc.freeze()
