"""Decodes image files to upright 8-bit sRGB pixels."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
lazy import pillow_heif

from vizbow.array_types import Pixels
from vizbow.data.conversion import convert_to_srgb, create_image, get_expanded_mode
from vizbow.data.decoder_settings import decoder_settings
from vizbow.data.tiff import is_tiff, read_first_page
from vizbow.errors import InputError
from vizbow.limits import MAX_FILE_BYTES, MAX_PIXELS

type Size = tuple[int, int]
"""Width and height."""

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg"}
    | {".jpf", ".jpg", ".jpx", ".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff"}
    | {".webp"}
)
"""The usual extensions of image files. The decoder is chosen by content."""

# Named, because some of Pillow's other readers run outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "PPM", "TIFF", "AVIF", "JPEG2000")
# Pillow keeps only the high byte of these formats' 16-bit colour samples.
_TRUNCATED_FORMATS = ("PNG", "PPM", "TIFF", "JPEG2000")
_MAX_14_BIT_HIGH_BYTE = 64
# Reduction by an integer factor is fastest. The margin leaves the last step to `_resize_pixels`.
_COARSE_MARGIN = 1.5
_TRANSPOSES = frozendict(
    {
        2: Image.Transpose.FLIP_LEFT_RIGHT,
        3: Image.Transpose.ROTATE_180,
        4: Image.Transpose.FLIP_TOP_BOTTOM,
        5: Image.Transpose.TRANSPOSE,
        6: Image.Transpose.ROTATE_270,
        7: Image.Transpose.TRANSVERSE,
        8: Image.Transpose.ROTATE_90,
    }
)
_AXIS_SWAPPING_TRANSPOSES = frozenset(_TRANSPOSES[orientation] for orientation in (5, 6, 7, 8))


def read_image(source: Path | bytes, max_side: int | None = None) -> Pixels:
    """Decode a file to upright sRGB pixels, with no side over `max_side`.

    Returns
    -------
    ndarray of shape (height, width, 3)
    """
    with io.BytesIO(source) if isinstance(source, bytes) else open_file(Path(source)) as file:
        pixels, size = decode_image(file, max_side)
    return _resize_pixels(pixels, compute_reduced_size(size, max_side))


def reduce_image(image: Pixels, max_side: int | None) -> Pixels:
    """Shrink an image whose longer side exceeds `max_side`. It is never enlarged."""
    return _resize_pixels(image, compute_reduced_size((image.shape[1], image.shape[0]), max_side))


def compute_reduced_size(size: Size, max_side: int | None) -> Size:
    """Return the size of an image of `size` after `reduce_image`."""
    if not max_side or max(size) <= max_side:
        return size
    scale = max_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


@contextmanager
def open_file(path: Path) -> Iterator[BinaryIO]:
    """Open a regular file of at most `MAX_FILE_BYTES`. A pipe or a device could block."""
    try:
        if not path.is_file():
            raise InputError("not a file" if path.exists() else "there is no such file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20:,} MB")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from error


def decode_image(file: BinaryIO, max_side: int | None) -> tuple[Pixels, Size]:
    """Return pixels with enough resolution for `max_side`, and the full upright size."""
    if not file.read(1):
        raise InputError("the file is empty")
    with _translate_errors(), decoder_settings, _open_image(file) as image:
        size = image.size
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        decoded_size = compute_reduced_size(size, max_side and round(max_side * _COARSE_MARGIN))
        if image.format in ("JPEG", "MPO"):
            image.draft(None, decoded_size)
        pixels, transpose = _convert_image(image, file, max(decoded_size))
    return pixels, (size[1], size[0]) if transpose in _AXIS_SWAPPING_TRANSPOSES else size


def convert_to_pixels(source: ArrayLike | Image.Image) -> Pixels:
    """Convert an image in memory exactly as `read_image` converts a file.

    Parameters
    ----------
    source : PIL image, or array of shape (height, width) or (height, width, 1 to 4)

    Returns
    -------
    ndarray of shape (height, width, 3)
    """
    if not isinstance(source, Image.Image):
        try:
            samples = np.asarray(source)
        except ValueError as error:
            raise InputError(f"An image must be a rectangular array: {error}") from error
        return convert_to_srgb(create_image(samples))
    if not (source.width and source.height):
        raise InputError(f"An image must have pixels, but its size is {source.size}.")
    path = Path(os.fsdecode(getattr(source, "filename", "")))
    with (
        _translate_errors(),
        decoder_settings,
        path.open("rb") if path.is_file() else nullcontext(getattr(source, "fp", None)) as file,
    ):
        return _convert_image(source, file, max(source.size))[0]


def _open_image(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        if is_tiff(file):
            return _read_tiff(file)
        file.seek(0)
        if pillow_heif.is_supported(file):
            return pillow_heif.HeifImageFile(file)
        raise


def _convert_image(
    image: Image.Image, file: BinaryIO | None, min_side: int
) -> tuple[Pixels, Image.Transpose | None]:
    """The upright pixels, with a longer side of at least `min_side`, and the transpose applied."""
    image.load()
    transpose = _get_transpose(image)
    image = _convert_to_8_bits(image, file)
    image = _reduce_by_factor(image, max(image.size) // min_side)
    return convert_to_srgb(image if transpose is None else image.transpose(transpose)), transpose


def _get_transpose(image: Image.Image) -> Image.Transpose | None:
    """The transpose for the EXIF orientation. None if the metadata is absent or damaged."""
    try:
        return _TRANSPOSES.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except SyntaxError, ValueError, struct.error:
        return None


def _reduce_by_factor(image: Image.Image, factor: int) -> Image.Image:
    """Average blocks of pixels, so that a huge image is small before its colours are converted."""
    if factor < 2 or image.mode == "LAB":
        return image
    if image.mode in ("1", "P", "PA") or "transparency" in image.info:
        image = image.convert(get_expanded_mode(image))
    return image.reduce(factor)


def _convert_to_8_bits(image: Image.Image, file: BinaryIO | None) -> Image.Image:
    tags = getattr(image, "tag_v2", {})
    is_signed = tags.get(ExifTags.Base.SampleFormat, (1,))[0] == 2
    if image.mode.startswith(("I", "F")) or (image.mode == "L" and is_signed):
        samples = np.asarray(image)
        # Pillow loads int8 samples as uint8, and uint32 samples as int32.
        if image.mode == "L":
            samples = samples.view(np.int8)
        elif image.mode == "I" and tags and not is_signed:
            samples = samples.view(np.uint32)
        converted = create_image(samples)
        if tags.get(ExifTags.Base.PhotometricInterpretation) == 0:
            converted = ImageOps.invert(converted)
        if "transparency" in image.info:
            converted.putalpha(Image.fromarray(samples != image.info["transparency"]))
    elif file and (restored := _restore_low_bytes(image, file)):
        converted = restored
    else:
        return image
    converted.info["icc_profile"] = image.info.get("icc_profile")
    return converted


def _restore_low_bytes(image: Image.Image, file: BinaryIO) -> Image.Image | None:
    """Decode `file` again if `image` holds the high bytes of colour data with up to 14 bits."""
    if image.format not in _TRUNCATED_FORMATS or image.mode not in ("RGB", "RGBA"):
        return None
    if np.max(image.getextrema()[:3]) > _MAX_14_BIT_HIGH_BYTE:
        return None
    samples: NDArray[Any] | None
    transpose = None
    if image.format == "TIFF":
        if getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (8,))[0] != 16:
            return None
        page = read_first_page(file)
        samples, transpose = page.samples, _TRANSPOSES.get(page.orientation)
    else:
        file.seek(0)
        samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if samples is None or samples.dtype != np.uint16 or samples.ndim != 3:
            return None
        samples = samples[..., [2, 1, 0, 3][: samples.shape[2]]]
    high_bytes = Image.fromarray((samples[..., :3] // 256).astype(np.uint8))
    restored = create_image(samples)
    if transpose is not None:  # Pillow has already applied a TIFF's orientation to `image`.
        high_bytes, restored = high_bytes.transpose(transpose), restored.transpose(transpose)
    # A caller's PIL image may have been edited since it was opened.
    is_unchanged = high_bytes.size == image.size and np.allclose(
        np.asarray(high_bytes), np.asarray(image)[..., :3], atol=1
    )
    return restored if is_unchanged else None


def _read_tiff(file: BinaryIO) -> Image.Image:
    page = read_first_page(file)
    image = create_image(page.samples)
    if page.white_is_zero:
        image.paste(ImageOps.invert(image.convert("L")))
    image.info["icc_profile"] = page.icc_profile
    image.getexif()[ExifTags.Base.Orientation] = page.orientation
    return image


def _resize_pixels(image: Pixels, size: Size) -> Pixels:
    if (image.shape[1], image.shape[0]) == size:
        return image
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError("not an image, or damaged, or in a format that cannot be read") from error
    except Image.DecompressionBombError as error:
        raise InputError(
            f"the image has more pixels than the limit of {MAX_PIXELS // 10**6} million"
        ) from error
    except MemoryError as error:
        raise InputError("the image is too large for the available memory") from error
    except Exception as error:  # Each decoder has its own exceptions for a damaged file.
        raise InputError(f"the image is damaged or truncated ({str(error).strip()})") from error
