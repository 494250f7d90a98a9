"""Serialisation of panels to the binary payload that `static/payload.js` unpacks.

The payload is a uint32 header size, a JSON header, and the arrays that the header refers to.
"""

import json
import zlib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import cv2
import numpy as np

from vizbow.array_types import Pixels
from vizbow.plots.spec.scene import Panel, Raster

_MAX_LOSSLESS_PIXELS = 64 * 64
_INTEGER_BUFFER_TYPES = frozendict(u1="uint8", i4="int32", i8="int32")


def pack_panels(panels: Sequence[Panel], options: dict[str, Any]) -> bytes:
    """Return the payload of `panels`, with the canvas's `options` in its header."""
    body = bytearray()

    def append_buffer(data: bytes, buffer_type: str) -> dict[str, Any]:
        reference = {
            "buffer_type": buffer_type,
            "offset": len(body),
            "byte_count": len(data),
            "checksum": zlib.crc32(data),
        }
        body.extend(_pad_to_alignment(data))
        return reference

    def convert_to_json(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            buffer_type = _INTEGER_BUFFER_TYPES.get(value.dtype.str[1:], "float32")
            return append_buffer(value.astype(buffer_type, copy=False).tobytes(), buffer_type)
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, Raster):
            members["pixels"] = append_buffer(_encode_image(value.pixels), "image")
        return members | {"kind": type(value).__name__}

    header_text = json.dumps(options | {"panels": list(panels)}, default=convert_to_json)
    header = _pad_to_alignment(header_text.encode())
    return len(header).to_bytes(4, "little") + header + body


def _pad_to_alignment(data: bytes) -> bytes:
    """Typed arrays must start at a multiple of four bytes."""
    return data + b" " * (-len(data) % 4)


def _encode_image(pixels: Pixels) -> bytes:
    height, width, channel_count = pixels.shape
    has_alpha = channel_count == 4
    is_lossless = has_alpha or height * width <= _MAX_LOSSLESS_PIXELS
    bgr_pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if has_alpha else cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png" if is_lossless else ".jpg", bgr_pixels)[1].tobytes()
