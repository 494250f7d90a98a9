"""Perceptual signatures: a thumbnail of an image, and the test that two show the same picture."""

from enum import IntEnum
from functools import cached_property
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Pixels

type Plane = NDArray[np.float32]

THUMBNAIL_SIDE = 32
_CHROMA_SIDE = 8
_LUMA_BYTES = THUMBNAIL_SIDE**2
SIGNATURE_BYTES = _LUMA_BYTES + 2 * _CHROMA_SIDE**2 + 1
"""The luma thumbnail, the chroma thumbnail, and a flag that is 1 for a graphic."""

_LEVEL_COUNT = 32
_FLAT_LEVEL_COUNT = 3
_MIN_PHOTO_SHADING = 0.02
_MAX_FLAT_CONTRAST = 12
_MIN_FLAT_AREA = 0.4
_MIN_TEXTURE_AREA = 0.004
_MAX_ICON_SIDE = 64
_MIN_ICON_BACKGROUND = 0.35
_MIN_LUMA_DEVIATION = 2.0
_MIN_DETAIL_DEVIATION = 1.0
_MIN_CHROMA_NORM = 40.0
_MIN_CHROMA_COSINE = 0.7
_MAX_SMOOTH_DIFFERENCE = 2.0
_MAX_GRAPHIC_RESIDUAL = 0.05
_MAX_CORNER_DISPLACEMENT = 7.0
_BORDER = 3
_INTERIOR = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER]
_HANN_WINDOW = np.outer(np.hanning(THUMBNAIL_SIDE), np.hanning(THUMBNAIL_SIDE))
_PEAK_BIN_COUNT = 30
_MIN_PEAK_POWER = 0.88
_MIN_ECC = 0.8
_MIN_WINDOW_ENERGY = 3.0
_MIN_WINDOW_COUNT = 50
_OVERLAY_INLIER_FRACTION = 0.55
_MAX_OVERLAY_ERROR = 0.01
_ALIGNED_INLIER_FRACTION = 0.95
_MAX_ALIGNED_ERROR = 0.025
_MAX_RETRY_ERROR = 0.15
_MAX_LOCAL_ERROR = 0.35
_MAX_PEAK_RESIDUAL_RATIO = 4.0
_RESIDUAL_FLOOR = 0.1
_ECC_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.002)
_FULL_MASK = np.ones((THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.uint8)
_CORNERS = np.array([(x, y, 1) for x, y in product((0, THUMBNAIL_SIDE - 1), repeat=2)]).T


class Match(IntEnum):
    """How much of two images agrees."""

    NONE = 0
    PARTIAL = 1
    """All but a small region, such as a watermark."""
    FULL = 2


def compute_signature(pixels: Pixels) -> bytes:
    """Compute the signature of an image.

    Parameters
    ----------
    pixels : ndarray of shape (height, width, 3)

    Returns
    -------
    bytes of length `SIGNATURE_BYTES`
    """
    luma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    # A box filter alone aliases, and aliased detail does not survive a sub-pixel shift.
    oversampled = cv2.resize(
        _reduce_by_halving(luma, 12 * THUMBNAIL_SIDE),
        (3 * THUMBNAIL_SIDE,) * 2,
        interpolation=cv2.INTER_AREA,
    )
    thumbnail = cv2.GaussianBlur(oversampled, (0, 0), 2.0)[1::3, 1::3]
    sample = cv2.resize(pixels, (64, 64), interpolation=cv2.INTER_NEAREST_EXACT)
    sample = cv2.cvtColor(sample, cv2.COLOR_RGB2YCrCb)
    chroma = cv2.resize(sample, (_CHROMA_SIDE,) * 2, interpolation=cv2.INTER_AREA)[..., 1:]
    is_graphic = _is_graphic(sample[..., 0], max(luma.shape)) or _is_outline_only(oversampled)
    return thumbnail.tobytes() + chroma.tobytes() + bytes([is_graphic])


def _reduce_by_halving(luma: NDArray[Any], side: int) -> NDArray[Any]:
    """Reduce a larger image to (`side`, `side`), faster than area interpolation does."""
    if max(luma.shape) <= side:
        return luma
    return cv2.resize(_reduce_by_halving(luma, 2 * side), (side, side))


def _is_graphic(luma: NDArray[Any], side: int) -> bool:
    """Whether the image is flat regions and thin strokes, as drawings, digits and text are."""
    levels = (luma - luma.min()).astype(np.intp) * _LEVEL_COUNT // (int(np.ptp(luma)) + 1)
    counts = np.bincount(levels.ravel(), minlength=_LEVEL_COUNT)
    if side <= _MAX_ICON_SIDE and counts.max() >= _MIN_ICON_BACKGROUND * luma.size:
        return True
    is_shaded = ~np.isin(levels, np.argsort(counts, kind="stable")[-_FLAT_LEVEL_COUNT:])
    shaded_regions = cv2.erode(is_shaded.astype(np.uint8), np.ones((3, 3), np.uint8))
    return bool(np.count_nonzero(shaded_regions) < _MIN_PHOTO_SHADING * luma.size)


def _is_outline_only(luma: NDArray[Any]) -> bool:
    """Whether only strong edges interrupt a noisy or shaded background, with no weaker texture."""
    kernel = np.ones((5, 5), np.uint8)
    contrast = cv2.morphologyEx(cv2.blur(luma, (2, 2)), cv2.MORPH_GRADIENT, kernel)
    edge_contrast = int(contrast.max())
    is_edge = cv2.dilate(contrast, kernel) > edge_contrast / 2
    denoised_contrast = cv2.morphologyEx(cv2.medianBlur(luma, 5), cv2.MORPH_GRADIENT, kernel)
    is_flat = denoised_contrast <= _MAX_FLAT_CONTRAST
    return bool(
        is_flat.mean() >= _MIN_FLAT_AREA and (~is_flat & ~is_edge).mean() < _MIN_TEXTURE_AREA
    )


def unpack_signatures(signatures: bytes) -> tuple[NDArray[np.uint8], NDArray[np.bool]]:
    """Split concatenated signatures into thumbnails (n, 32, 32) and graphic flags (n,)."""
    rows = np.frombuffer(signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)
    return rows[:, :_LUMA_BYTES].reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE), rows[:, -1] > 0


class Thumbnail:
    """A decoded signature, with the filtered planes that `compare_thumbnails` reuses."""

    def __init__(self, signature: bytes, mirrored: bool = False) -> None:
        luma, is_graphic = unpack_signatures(signature)
        chroma = np.frombuffer(signature[_LUMA_BYTES:-1], np.uint8).reshape(_CHROMA_SIDE, -1, 2)
        step = -1 if mirrored else 1
        self.luma = luma[0, :, ::step].astype(np.float32)
        self.chroma = (chroma[:, ::step].astype(np.float32) - 128).ravel()
        self.is_graphic = bool(is_graphic[0])
        self.mirrored = mirrored

    @cached_property
    def coarse_luma(self) -> Plane:
        return _blur_plane(self.luma, 1.6)

    @cached_property
    def is_smooth(self) -> bool:
        return float((self.luma - self.coarse_luma)[_INTERIOR].std()) < _MIN_DETAIL_DEVIATION

    @cached_property
    def is_periodic(self) -> bool:
        """Whether a few frequencies hold the detail, as in stripes and grids."""
        power = np.abs(np.fft.rfft2((self.luma - self.coarse_luma) * _HANN_WINDOW)).ravel() ** 2
        return bool(np.sort(power)[-_PEAK_BIN_COUNT:].sum() > _MIN_PEAK_POWER * power.sum())


def compare_thumbnails(first: Thumbnail, second: Thumbnail) -> Match:
    """Decide whether two thumbnails show the same picture.

    Photos are aligned first. Graphics, smooth images and periodic patterns are not, because an
    affine map takes one circle, gradient or grating onto another.
    """
    if _have_different_hues(first, second):
        return Match.NONE
    if first.is_smooth or second.is_smooth:
        return (
            Match.FULL if not second.mirrored and _are_nearly_equal(first, second) else Match.NONE
        )
    if (first.is_graphic and second.is_graphic) or (first.is_periodic and second.is_periodic):
        is_copy = not second.mirrored and _are_equal_up_to_contrast(first, second)
        return Match.FULL if is_copy else Match.NONE
    # An overlay biases the alignment, but leaves the rest of the image exactly in position.
    errors = _compute_local_errors(first.luma, second.luma)
    if _compute_trimmed_mean(errors, _OVERLAY_INLIER_FRACTION) <= _MAX_OVERLAY_ERROR:
        return _classify_match(errors, first.luma, second.luma)
    # A border or a crop can spoil one direction, so a near miss is retried in the other.
    for source, target in ((first, second), (second, first)):
        if (warp := _estimate_warp(source, target)) is None:
            break
        aligned, is_covered = _align_plane(target.luma, warp)
        errors = _compute_local_errors(source.luma, aligned, is_covered)
        mean_error = _compute_trimmed_mean(errors, _ALIGNED_INLIER_FRACTION)
        if mean_error <= _MAX_ALIGNED_ERROR:
            return _classify_match(errors, source.luma, aligned, is_covered)
        if mean_error > _MAX_RETRY_ERROR:
            break
    return Match.NONE


def _classify_match(
    errors: Plane, first: Plane, second: Plane, mask: NDArray[np.bool] | bool = True
) -> Match:
    """FULL if the planes differ evenly, as after an edit, and PARTIAL if in one region.

    `errors` omits windows that are flat in either plane, so it misses a small object in the sky.
    """
    source, target = (_filter_band(plane) * mask for plane in (first, second))
    gain = np.vdot(source, target) / (np.vdot(source, source) + 1e-6)
    residuals = np.abs(target - gain * source)
    typical_residual = np.quantile(residuals, 0.8) + _RESIDUAL_FLOOR
    is_even = residuals.max() <= _MAX_PEAK_RESIDUAL_RATIO * typical_residual
    return Match.FULL if is_even and errors[-1] <= _MAX_LOCAL_ERROR else Match.PARTIAL


def _align_plane(plane: Plane, warp: Plane) -> tuple[Plane, NDArray[np.bool]]:
    """The warped `plane`, and the mask of the interior pixels that it covers."""
    coverage = _warp_plane(np.ones_like(plane), warp, cv2.BORDER_CONSTANT)
    is_covered = cv2.erode(coverage, np.ones((5, 5), np.uint8)) > 0.99
    return _warp_plane(plane, warp, cv2.BORDER_REPLICATE), is_covered[_INTERIOR]


def _compute_trimmed_mean(errors: Plane, fraction: float) -> float:
    """The mean of the lowest `fraction` of sorted `errors`. Infinite if they are too few."""
    if len(errors) < _MIN_WINDOW_COUNT:
        return np.inf
    return float(errors[: round(fraction * len(errors))].mean())


def _have_different_hues(first: Thumbnail, second: Thumbnail) -> bool:
    """False if either image is greyscale."""
    norms = [float(thumbnail.chroma @ thumbnail.chroma) ** 0.5 for thumbnail in (first, second)]
    dot_product = float(first.chroma @ second.chroma)
    return min(norms) > _MIN_CHROMA_NORM and dot_product < _MIN_CHROMA_COSINE * norms[0] * norms[1]


def _are_equal_up_to_contrast(first: Thumbnail, second: Thumbnail) -> bool:
    source, target = (thumbnail.luma - thumbnail.luma.mean() for thumbnail in (first, second))
    gain = max(float(np.vdot(source, target) / np.vdot(source, source)), 0)
    return bool(np.abs(target - gain * source).max() <= _MAX_GRAPHIC_RESIDUAL * np.ptp(target))


def _are_nearly_equal(first: Thumbnail, second: Thumbnail) -> bool:
    """False for blank images, whose thumbnails say nothing about their fine texture."""
    return bool(
        cv2.norm(first.luma, second.luma, cv2.NORM_INF) <= _MAX_SMOOTH_DIFFERENCE
        and first.luma.std() >= _MIN_LUMA_DEVIATION
        and np.abs(first.chroma - second.chroma).mean() <= _MAX_SMOOTH_DIFFERENCE
    )


def _estimate_warp(first: Thumbnail, second: Thumbnail) -> Plane | None:
    """The affine map (2, 3) from `first` to `second`, or None if no small one aligns them.

    The map maximises the enhanced correlation coefficient (ECC), from coarse to fine. The border
    is excluded, because rotation and cropping change it.
    """
    warp: NDArray[Any] = np.array([[1, 0, _BORDER], [0, 1, _BORDER]], np.float32)
    for source, target in ((first.coarse_luma, second.coarse_luma), (first.luma, second.luma)):
        try:
            correlation, warp = cv2.findTransformECC(
                source[_INTERIOR], target, warp, cv2.MOTION_AFFINE, _ECC_CRITERIA, _FULL_MASK, 1
            )
        except cv2.error:  # The iteration diverged.
            return None
        if not correlation >= _MIN_ECC:
            return None
    warp[:, 2] -= _BORDER * warp[:, :2].sum(axis=1)
    displacement = np.abs(warp @ _CORNERS - _CORNERS[:2]).max()
    return warp if displacement <= _MAX_CORNER_DISPLACEMENT else None


def _warp_plane(plane: Plane, warp: Plane, border_mode: int) -> Plane:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(plane, warp, plane.shape, flags=flags, borderMode=border_mode)
    return np.asarray(warped, np.float32)


def _compute_local_errors(
    first: Plane, second: Plane, mask: NDArray[np.bool] | bool = True
) -> Plane:
    """1 − the correlation of the band-pass luma in each textured window, in ascending order.

    Windows count equally, so that a shared silhouette or horizon does not dominate.
    """
    source, target = _filter_band(first), _filter_band(second)
    source_energy, target_energy, covariance = (
        np.asarray(cv2.blur(product, (5, 5)), np.float32)
        for product in (source**2, target**2, source * target)
    )
    energy = np.sqrt(np.abs(source_energy * target_energy))
    is_textured = mask & (energy >= min(_MIN_WINDOW_ENERGY, energy.mean() / 2))
    return np.sort(1 - covariance[is_textured] / (energy[is_textured] + 1e-6))


def _filter_band(plane: Plane) -> Plane:
    """The band-pass luma of the interior."""
    return plane[_INTERIOR] - _blur_plane(plane[_INTERIOR], 1.0)


def _blur_plane(plane: Plane, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma), np.float32)
