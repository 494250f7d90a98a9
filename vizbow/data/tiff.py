"""Reads the TIFF sample formats that Pillow refuses or truncates, and counts pages."""

from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
lazy import tifffile

from vizbow.data.decoder_settings import decoder_settings
from vizbow.limits import MAX_PIXELS

_MAGIC_NUMBERS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MAX_INSPECTED_PAGES = 32
_MAX_SAMPLE_BYTES = 8 * MAX_PIXELS


class TiffPage(NamedTuple):
    """The first page of a TIFF file, before its orientation is applied."""

    samples: NDArray[Any]
    """Shape (height, width, channels): grey or RGB, then alpha if there is any."""
    orientation: int
    white_is_zero: bool
    icc_profile: bytes | None


def is_tiff(file: BinaryIO) -> bool:
    """Whether `file` starts with a TIFF or BigTIFF header."""
    file.seek(0)
    return file.read(4) in _MAGIC_NUMBERS


def read_first_page(file: BinaryIO) -> TiffPage:
    """Read a grey or RGB page with any sample format and planar configuration."""
    file.seek(0)
    with tifffile.TiffFile(file, name="image.tif") as tiff:
        page = tiff.pages.first
        pixel_count = max(page.imagewidth * page.imagelength, page.tilewidth * page.tilelength)
        if pixel_count > MAX_PIXELS or page.nbytes > _MAX_SAMPLE_BYTES:
            raise Image.DecompressionBombError
        kinds = tifffile.PHOTOMETRIC
        if page.photometric not in (kinds.MINISWHITE, kinds.MINISBLACK, kinds.RGB):
            raise ValueError(f"unsupported PhotometricInterpretation {page.photometric}")
        if not any(page.databytecounts):
            raise ValueError("the first page has no image data")
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        samples = np.moveaxis(planes, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
        has_alpha = bool(page.extrasamples) and page.extrasamples[0] in (1, 2)
        is_colour = page.photometric == kinds.RGB or samples.shape[2] == 3
        return TiffPage(
            samples[..., : (3 if is_colour else 1) + has_alpha],
            page.tags.valueof(ExifTags.Base.Orientation, 1),
            page.photometric == kinds.MINISWHITE,
            page.iccprofile,
        )


def has_ignored_pages(path: Path) -> bool:
    """Whether `path` is a TIFF with further pages, other than thumbnails and pyramid levels."""
    try:
        with path.open("rb") as file:
            if not is_tiff(file):
                return False
        with decoder_settings, tifffile.TiffFile(path) as tiff:
            pages = islice(tiff.pages, 1, _MAX_INSPECTED_PAGES)
            return any(not page.aspage().is_reduced for page in pages)
    except Exception:  # A damaged later page does not affect the first.
        return False
