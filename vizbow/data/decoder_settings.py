"""Applies our settings to the decoding libraries only while an image is being decoded."""

import logging
import threading
import warnings
from contextlib import suppress

from PIL import Image

from vizbow.limits import MAX_PIXELS


class _PillowModulePattern:
    """Matches Pillow's modules. It compares by identity, so removal never hits a host's filter."""

    def match(self, module: str) -> bool:
        return module.startswith("PIL.")


class _DecoderSettings:
    """Sets Pillow's pixel limit and silences metadata warnings, then restores both.

    Pillow has no per-call limit. The settings are process-wide, so entries are reference-counted;
    `warnings.catch_warnings` would restore stale filters when threads overlap.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entry_count = 0
        self._filter = ("ignore", None, Warning, _PillowModulePattern(), 0)
        self._loggers = [logging.getLogger(name) for name in ("tifffile", "PIL.TiffImagePlugin")]

    def __enter__(self) -> None:
        with self._lock:
            self._entry_count += 1
            if self._entry_count == 1:
                self._host_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
                self._filters: list[object] = warnings.filters  # type: ignore[assignment]
                self._filters.insert(0, self._filter)
                for logger in self._loggers:
                    logger.addFilter(_reject_record)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._entry_count -= 1
            if self._entry_count == 0:
                Image.MAX_IMAGE_PIXELS = self._host_limit
                with suppress(ValueError):  # The host may have called `resetwarnings`.
                    self._filters.remove(self._filter)
                for logger in self._loggers:
                    logger.removeFilter(_reject_record)


def _reject_record(record: logging.LogRecord) -> bool:
    return False


decoder_settings = _DecoderSettings()
