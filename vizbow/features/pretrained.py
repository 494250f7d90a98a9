"""The patch descriptors of a pretrained network."""

from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
lazy from PIL import Image

from vizbow.array_types import Pixels
from vizbow.components import Cost
from vizbow.errors import InputError
from vizbow.features.backbones import weights
from vizbow.features.base import Extractor, Features
lazy from vizbow.features.backbones.network import load_network

# Estimates use these, which describe the default backbone, until the weights are present.
_DEFAULT_CONFIG = weights.TransformerConfig(model_type="dinov2", hidden_size=384, patch_size=14)
_DEFAULT_BYTE_COUNT = 88e6
_WEIGHT_ALLOWANCE_BYTES = 110e6
_SECONDS_PER_WEIGHT_BYTE_AND_PIXEL = 6e-14
_ACTIVATION_BYTES_PER_PIXEL = 300


class HalfPrecisionFeatures(Features):
    """Features whose descriptors are exact in float16, and are pickled at half the size."""

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"descriptors": self.descriptors.astype(np.float16)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, descriptors=state["descriptors"].astype(np.float32))


@dataclass(frozen=True)
class PretrainedPatches(Extractor):
    """The last layer of a backbone, on the whole image resized to a square. Each has unit norm."""

    title = "Pretrained patches"
    settings = ("backbone", "backbone_side", "backbone_output")
    is_on_grid = True
    is_slow = True
    note = "A network's descriptor depends on the whole image, and not only on its own patch."

    backbone: str = weights.DEFAULT_BACKBONE
    backbone_side: int = 224
    backbone_output: Literal["patches", "pooled"] = "patches"

    @property
    def dimension(self) -> int:
        found = self._find_optional_weights()
        return (found.description.config if found else _DEFAULT_CONFIG).dimension

    @property
    def is_global(self) -> bool:
        return self.backbone_output == "pooled"

    def require_weights(self) -> weights.Weights:
        if not weights.is_extra_installed():
            raise weights.MissingBackboneError(weights.INSTALL_HINT, self.backbone)
        return weights.find_weights(self.backbone)

    def get_weights_digest(self) -> str:
        return found.digest if (found := self._find_optional_weights()) else ""

    def compute_features(self, image: Pixels) -> Features:
        network, (height, width) = load_network(self.require_weights()), image.shape[:2]
        pixels = self.resize_image(image)
        output = network.describe_image(pixels)
        descriptors = output.pooled[None] if self.is_global else output.patches
        norms = np.linalg.norm(descriptors, axis=1, keepdims=True)
        # As with SIFT, a blank image gets zero descriptors, and so no class.
        is_blank = (pixels == pixels[0, 0]).all()
        descriptors = descriptors * (0 if is_blank else 1 / np.maximum(norms, 1e-12))
        descriptors = np.ascontiguousarray(descriptors.astype(np.float16), np.float32)

        grid_side = round(len(descriptors) ** 0.5)
        centres = (np.arange(grid_side, dtype=np.float32) + 0.5) / grid_side
        x, y = np.tile(centres * width, grid_side), np.repeat(centres * height, grid_side)
        # The receptive field is the whole image. A patch is shown as its cell and half the next.
        radius = max(min((width * height) ** 0.5 / grid_side, width / 2, height / 2), 1)
        return HalfPrecisionFeatures(descriptors, x, y, np.full_like(x, radius), width, height)

    def resize_image(self, image: Pixels) -> Pixels:
        """Return the network's input, of shape (backbone_side, backbone_side, 3)."""
        size = self.backbone_side, self.backbone_side
        return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))

    def estimate_feature_count(self, width: int, height: int) -> int:
        found = self._find_optional_weights()
        config = found.description.config if found else _DEFAULT_CONFIG
        return 1 if self.is_global else config.compute_grid_side(self.backbone_side) ** 2

    def estimate_cost(self, width: int, height: int) -> Cost:
        found, pixel_count = self._find_optional_weights(), self.backbone_side**2
        byte_count = found.byte_count if found else _DEFAULT_BYTE_COUNT
        # All threads share the weights. Those beyond the allowance are counted anyway, so that the
        # server refuses a large backbone. Resizing and dominant angles read the full-size image.
        excess_bytes = max(byte_count - _WEIGHT_ALLOWANCE_BYTES, 0)
        return Cost(
            _SECONDS_PER_WEIGHT_BYTE_AND_PIXEL * byte_count * pixel_count + 3e-8 * width * height,
            excess_bytes + _ACTIVATION_BYTES_PER_PIXEL * pixel_count + 20 * width * height,
        )

    def _find_optional_weights(self) -> weights.Weights | None:
        with suppress(InputError):
            return weights.find_weights(self.backbone)
        return None
