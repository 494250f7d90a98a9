"""Scenes of the clutter test: photos pasted at known poses over unrelated backgrounds."""

from dataclasses import dataclass

import cv2
import numpy as np

from vizbow.array_types import Pixels

SCENE_SIDE = 520
PHOTO_SIDE = 300
MAX_CENTRE_OFFSET = 40
MAX_ANGLE_ERROR = 20
MAX_CENTRE_ERROR = 75


@dataclass(frozen=True)
class TruePose:
    """The pose of a pasted photo: centre in pixels, clockwise degrees, and nominal scale."""

    x: float
    y: float
    angle: float
    scale: float

    def is_close(self, x: float, y: float, angle: float) -> bool:
        """Test a detection against the tolerances. The centre's grows with the nominal scale."""
        angle_error = abs((angle - self.angle + 180) % 360 - 180)
        centre_error = float(np.hypot(x - self.x, y - self.y))
        return angle_error <= MAX_ANGLE_ERROR and centre_error <= MAX_CENTRE_ERROR * self.scale


def resize_background(image: Pixels, side: int = SCENE_SIDE) -> Pixels:
    """Resize `image` to a square of `side` pixels."""
    interpolation = cv2.INTER_AREA if min(image.shape[:2]) > side else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (side, side), interpolation=interpolation), np.uint8)


def cover_third(photo: Pixels, occluder: Pixels, rng: np.random.Generator) -> Pixels:
    """Replace a random one of the photo's three vertical strips with the pixels of `occluder`."""
    height, width = photo.shape[:2]
    left = int(rng.integers(3)) * width // 3
    columns = slice(left, left + width // 3)
    covered = photo.copy()
    covered[:, columns] = resize_background(occluder, max(height, width))[:height, columns]
    return covered


def paste_photo(
    scene: Pixels,
    photo: Pixels,
    rng: np.random.Generator,
    scale: float = 1,
    centre: tuple[float, float] | None = None,
) -> TruePose:
    """Paste `photo` into `scene` in place, at any angle and 300 px × `scale` × 0.8 to 1.2."""
    factor = PHOTO_SIDE * scale * rng.uniform(0.8, 1.2) / max(photo.shape[:2])
    interpolation = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    resized = cv2.resize(photo, None, fx=factor, fy=factor, interpolation=interpolation)
    size = scene.shape[1], scene.shape[0]
    x, y = np.add(centre or np.divide(size, 2), rng.uniform(-1, 1, 2) * MAX_CENTRE_OFFSET)
    angle = rng.uniform(0, 360)
    photo_centre = resized.shape[1] / 2, resized.shape[0] / 2
    matrix = cv2.getRotationMatrix2D(photo_centre, -angle, 1)
    matrix[:, 2] += np.subtract((x, y), photo_centre)
    cv2.warpAffine(resized, matrix, size, scene, borderMode=cv2.BORDER_TRANSPARENT)
    return TruePose(x, y, angle, scale)
