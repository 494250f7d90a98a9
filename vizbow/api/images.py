"""The forms in which the Python API takes and returns images."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image as Pillow

from vizbow.api.descriptor_check import check_not_descriptors
from vizbow.array_types import Pixels
from vizbow.data import image_io
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.runtime.parallel import map_parallel

type Image = str | PathLike[str] | NDArray[Any] | Pillow.Image | SplitImage | Item
"""A file, a grey, RGB or RGBA array, a PIL image, or an image from `load_split`."""

_PREVIEW_SIDE = 400


@dataclass(frozen=True, repr=False)
class SplitImage:
    """An image from `load_split`, decoded on demand by `np.asarray` or `PIL.Image.open`.

    It is not path-like: its file may be rotated, hold several crops, or be unknown to Pillow.
    """

    _item: Item

    @property
    def name(self) -> str:
        """The path relative to the collection."""
        return self._item.name

    @property
    def path(self) -> Path | None:
        """The file."""
        return self._item.path

    @property
    def label(self) -> str | None:
        """The class."""
        return self._item.label

    @property
    def size(self) -> tuple[int, int]:
        """The upright width and height."""
        return self._item.size

    def read(self) -> bytes:
        """Return the pixels as an uncompressed image file. `PIL.Image.open` calls this."""
        return _encode_pixels(self._item.read(), "PPM")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._item.read(), dtype)

    def __repr__(self) -> str:
        return f"SplitImage({self.name!r})"

    def _repr_png_(self) -> bytes:
        return _encode_pixels(self._item.read(_PREVIEW_SIDE), "PNG")


def read_image(image: Image, max_side: int | None = None) -> Pixels:
    """Return an image's pixels as the pipeline reads them: upright, in sRGB, with 8 bits.

    Parameters
    ----------
    image
        A path, a PIL image, a grey, RGB or RGBA array, or an image from `load_split`.
    max_side
        If given, an image with a longer side is reduced to it.

    Returns
    -------
    ndarray of shape (height, width, 3)
    """
    if max_side is not None and not (isinstance(max_side, int | np.integer) and max_side > 0):
        raise InputError(f"max_side is {max_side!r}, but must be None or a positive integer.")
    if isinstance(image, SplitImage | Item):
        return open_image(image).read(max_side)
    if not isinstance(image, str | PathLike):
        check_not_descriptors({"image": image})
        return image_io.reduce_image(image_io.convert_to_pixels(image), max_side)
    try:
        return image_io.read_image(Path(image), max_side)
    except InputError as error:
        raise InputError(f"{fspath(image)}: {error}") from None


def open_image(image: Image) -> Item:
    """Convert one image to an item. Raise InputError, naming it, if it is not an image."""
    check_not_descriptors({"image": image})
    return _create_item("image", image)


def open_images(images: Iterable[Image]) -> list[Item]:
    """Convert a sequence, a Series or a one-column table of images to items."""
    named_images = {f"X[{index}]": image for index, image in enumerate(_select_column(images))}
    check_not_descriptors(named_images)
    pairs = list(named_images.items())
    return list(map_parallel(lambda pair: _create_item(*pair), pairs, "Reading images"))


def _select_column(images: Any) -> Iterable[Image]:
    is_array = isinstance(images, np.ndarray)
    # The rows of one colour image would otherwise be read as many grey images, three pixels wide.
    is_single_array = is_array and images.ndim == 3 and images.shape[2] <= 4
    if is_single_array or isinstance(images, str | PathLike | Pillow.Image | SplitImage):
        raise InputError("Give a list of images, not one image.")
    if not np.iterable(images):
        raise InputError(f"X must be a list of images, not {type(images).__name__}.")
    shape: tuple[int, ...] = getattr(images, "shape", (0,))
    if len(shape) != 2:
        return images
    if shape[1] != 1:
        raise InputError(
            f"X has the shape {shape}, but must be a list of images or have one column of them. "
            "A matrix of descriptors or of flattened pixels is not accepted."
        )
    table: Any = images
    return table[:, 0] if is_array else table[table.columns[0]]


def _create_item(name: str, image: Image) -> Item:
    if isinstance(image, SplitImage):
        return image._item
    if isinstance(image, Item):
        return image
    try:
        if isinstance(image, str | PathLike):
            name = fspath(image)
            return Item.from_file(Path(image))
        return Item.from_pixels(image, name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _encode_pixels(pixels: Pixels, file_format: str) -> bytes:
    file = io.BytesIO()
    Pillow.fromarray(pixels).save(file, file_format)
    return file.getvalue()
