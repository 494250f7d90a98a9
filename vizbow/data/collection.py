"""Labelled images and collections of them. Pixels are decoded on demand."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from vizbow.array_types import Pixels
from vizbow.data.file_names import unescape_name
from vizbow.data.image_io import (
    Size,
    convert_to_pixels,
    decode_image,
    open_file,
    read_image,
    reduce_image,
)
from vizbow.data.signatures import compute_signature
from vizbow.errors import InputError

type Part = Literal["train", "val", "test"]
type Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels from 0. Right and bottom are exclusive."""

NO_CLASSES_REMEDY = "Move the images into one directory for each class, or add a label table."
type PrecisionKind = Literal["plain", "voc2007", "voc2010"]

_FINGERPRINT_SIDE = 512


@dataclass(frozen=True, slots=True)
class Item:
    """One image, or one box in an image."""

    name: str
    """A path with forward slashes, relative to the collection and unique in it."""
    digest: str
    """The hash of the file's bytes and of the box. It is the item's cache key."""
    size: Size
    """Upright, and before any reduction."""
    label: str | None = None
    part: Part | None = None
    path: Path | None = None
    box: Box | None = None
    tags: frozendict[str, int] | None = None
    """In a multi-label set, 1 for each class that is present, -1 if absent, 0 if ignored."""
    fingerprint: str = ""
    """The hash of the whole image's pixels, which does not depend on metadata."""
    pixels: Pixels | None = field(default=None, compare=False, repr=False)
    signature: bytes = field(default=b"", compare=False, repr=False)
    """A thumbnail of the whole image, for near-duplicate search. Empty if `pixels` is set."""

    @classmethod
    def from_file(cls, path: Path | str, label: str | None = None) -> Self:
        """Create an item from an image file. Raise InputError if it cannot be decoded."""
        path = Path(path)
        with open_file(path) as file:
            pixels, size = decode_image(file, _FINGERPRINT_SIDE)
            file.seek(0)
            content = file.read()
        return cls(
            normalise_name(path.name),
            compute_digest(content),
            size,
            label,
            path=path.absolute(),
            fingerprint=_compute_pixel_digest(pixels),
            signature=compute_signature(pixels),
        )

    @classmethod
    def from_pixels(
        cls, array: ArrayLike | Image.Image, name: str = "", label: str | None = None
    ) -> Self:
        """Create an item from an array or a PIL image, converted as a file would be."""
        pixels = convert_to_pixels(array)
        pixels.flags.writeable = False
        digest = _compute_pixel_digest(pixels)
        size = pixels.shape[1], pixels.shape[0]
        return cls(name, digest, size, label, fingerprint=digest, pixels=pixels)

    def read(self, max_side: int | None = None) -> Pixels:
        """Return the pixels, of shape (height, width, 3), with no side over `max_side`."""
        if self.pixels is not None:
            return reduce_image(self.pixels.copy(), max_side)
        assert self.path is not None
        try:
            with open_file(self.path) as file:
                content = file.read()
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error
        if compute_box_digest(compute_digest(content), self.box) != self.digest:
            raise InputError(f"{self.name} has changed since it was opened. Open it again.")
        if self.box is None:
            return read_image(content, max_side)
        left, top, right, bottom = self.box
        return reduce_image(read_image(content)[top:bottom, left:right].copy(), max_side)


class Skipped(NamedTuple):
    """A file that is not in the collection, and why."""

    path: str
    reason: str


@dataclass(frozen=True)
class Collection:
    """The images of one source, sorted by name."""

    source: str
    """The argument for `open_collection`: a built-in name or an absolute path."""
    name: str
    items: tuple[Item, ...] = field(repr=False)
    classes: tuple[str, ...] = ()
    """Sorted, and empty if the images have no labels."""
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    multi_label: bool = False
    average_precision: PrecisionKind = "plain"
    fold_count: int = 1
    """The number of predefined splits that `open_collection` can select, and at least 1."""
    layout: str = ""
    """How the labels were found, as a phrase such as "class directories"."""
    ungrouped_parts: tuple[Part | None, ...] = field(default=(), repr=False)
    """Each item's part in the drawn fold with only identical pixels grouped, if that differs."""
    source_classes: tuple[str, ...] = field(default=(), repr=False)
    """All classes of the source, if the collection is narrowed to some of them."""

    @cached_property
    def digest(self) -> str:
        """The hash of the images, names, labels and parts. It ignores the location."""
        records = [
            (item.name, item.digest, item.label, item.part, sorted((item.tags or {}).items()))
            for item in self.items
        ]
        return compute_digest(repr((records, self.average_precision)).encode())


def get_classes(item: Item) -> list[str]:
    """Return the classes that are present in `item`."""
    if item.tags is not None:
        return [name for name, tag in item.tags.items() if tag == 1]
    return [] if item.label is None else [item.label]


def assign_single_class(collection: Collection) -> Collection:
    """Label every image of an unlabelled `collection` with its name. Return any other as it is."""
    if collection.classes:
        return collection
    items = tuple(replace(item, label=collection.name) for item in collection.items)
    notes = tuple(note for note in collection.notes if not note.endswith(NO_CLASSES_REMEDY))
    return replace(collection, items=items, classes=(collection.name,), notes=notes)


def drop_unlabelled(collection: Collection) -> Collection:
    """Remove the unlabelled images of a partly labelled `collection`. Return any other as it is."""
    items = tuple(i for i in collection.items if i.label is not None or i.tags is not None)
    is_partly_labelled = 0 < len(items) < len(collection.items)
    return replace(collection, items=items) if is_partly_labelled else collection


def create_label_matrix(items: Sequence[Item], classes: Sequence[str]) -> NDArray[np.int8]:
    """Encode the labels of `items`.

    Returns
    -------
    ndarray of shape (len(items), len(classes))
        1 where the class is present, -1 where it is absent, and 0 where it is ignored.
    """
    columns = {name: column for column, name in enumerate(classes)}
    labels = np.full((len(items), len(classes)), -1, np.int8)
    for row, item in enumerate(items):
        if item.tags is not None:
            labels[row] = [item.tags.get(name, 0) for name in classes]
        elif item.label in columns:
            labels[row, columns[item.label]] = 1
    return labels


def compute_digest(content: bytes | memoryview) -> str:
    """Return the first 128 bits of the SHA-256 of `content`, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()[:32]


def compute_box_digest(digest: str, box: Box | None) -> str:
    """Combine the `digest` of a file with `box`, if there is one."""
    return digest if box is None else compute_digest(f"{digest} {box}".encode())


def normalise_name(name: str) -> str:
    """Return a file name as printable text in NFC. macOS stores names decomposed."""
    return unicodedata.normalize(
        "NFC", unescape_name(name).encode(errors="backslashreplace").decode()
    )


def _compute_pixel_digest(pixels: Pixels) -> str:
    return compute_digest(
        f"{pixels.shape} {compute_digest(np.ascontiguousarray(pixels).data)}".encode()
    )
