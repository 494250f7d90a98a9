"""The file of a search index: an array archive whose header lists the images.

Version 1 also fixes the features of `retrieval/extraction.py`: queries must match the stored ones.
"""

import zipfile
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from vizbow.errors import InputError
from vizbow.evaluation.record import Record
from vizbow.features.sift_layout import SIFT_DIMENSION
from vizbow.limits import MAX_INDEXED_IMAGES, MAX_PIXELS
from vizbow.retrieval.extraction import MAX_FEATURES
from vizbow.retrieval.search_index import IndexedImage, SearchIndex
from vizbow.retrieval.vocabulary_tree import MAX_BRANCH_COUNT, CodedFeatures, VocabularyTree
from vizbow.runtime.atomic import open_atomic
from vizbow.storage.array_archive import read_archive, write_archive
from vizbow.storage.envelope import parse_document, serialize_document
from vizbow.vocabulary.stored_arrays import StoredArrays, read_array

_MAX_KEYPOINT_VALUE = 8
"""Above any angle, and any length as a fraction of the image."""
# A path may hold bytes that are not UTF-8, which JSON cannot.
_quote_path = partial(quote, errors="surrogatepass")
_unquote_path = partial(unquote, errors="surrogatepass")


class _Header(Record):
    images: tuple[IndexedImage, ...] = Field(min_length=1, max_length=MAX_INDEXED_IMAGES)
    training_count: int = Field(ge=0)


def save_index(index: SearchIndex, path: Path) -> None:
    """Write `index` atomically."""
    images = [asdict(_convert_paths(image, _quote_path)) for image in index.images]
    header = serialize_document("index", {"images": images, "training_count": index.training_count})
    arrays = {
        "branches": index.vocabulary.branches,
        "leaves": index.vocabulary.leaves,
        "rotation": index.vocabulary.rotation,
        "feature_counts": index.feature_counts,
        "keypoints": index.features.keypoints,
        "words": index.features.words,
        "signatures": index.features.signatures,
    }
    with open_atomic(path) as file:
        write_archive(file, header, arrays)


def is_index_file(path: Path) -> bool:
    """Return whether the file at `path` has an index's members, without reading them."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {"header.npy", "signatures.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return False


def load_index(path: Path) -> SearchIndex:
    """Read and validate an index. Raises InputError."""
    arrays, _ = read_archive(path, "index")
    if "signatures" not in arrays:
        raise InputError("This is not a VizBoW index file. The command `vizbow index` makes one.")
    fields = parse_document("index", arrays["header"].tobytes())
    try:
        return _create_index(_Header.model_validate(fields), arrays)
    except ValidationError as error:
        location = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"The index is damaged: its header has an invalid {location}.") from None
    except ValueError as error:
        raise InputError(f"The index is damaged. {error}") from None


def _create_index(header: _Header, arrays: StoredArrays) -> SearchIndex:
    """Check every value that a kernel uses as an index: kernels do not check bounds."""
    if any("\0" in _unquote_path(image.path + image.source) for image in header.images):
        raise ValueError("A path contains a null character.")
    if not all(1 <= side <= MAX_PIXELS for image in header.images for side in image.size):
        raise ValueError("An image's size is out of range.")
    branches = read_array(arrays, "branches", (None, SIFT_DIMENSION))
    leaves = read_array(arrays, "leaves", (len(branches), None, SIFT_DIMENSION))
    rotation = read_array(arrays, "rotation", (SIFT_DIMENSION, SIFT_DIMENSION))
    if max(leaves.shape[:2]) > MAX_BRANCH_COUNT:
        raise ValueError(f"The vocabulary has more than {MAX_BRANCH_COUNT} branches or leaves.")
    if any(np.abs(array).max() > 1.01 for array in (branches, leaves, rotation)):
        raise ValueError("The vocabulary has a value outside [−1, 1].")
    vocabulary = VocabularyTree(branches, leaves, rotation)

    counts = read_array(arrays, "feature_counts", (len(header.images),), np.int64)
    _check_range("feature_counts", counts, MAX_FEATURES)
    total = int(counts.sum())
    words = read_array(arrays, "words", (total,), np.uint16)
    _check_range("words", words, vocabulary.word_count - 1)
    keypoints = read_array(arrays, "keypoints", (total, 4), np.float16)
    # Non-negative floats are ordered as their bit patterns, which NumPy compares much faster.
    bits = keypoints.view(np.uint16)
    _check_range("keypoints", bits, int(np.float16(_MAX_KEYPOINT_VALUE).view(np.uint16)))
    if not bits[:, 2].all():
        raise ValueError("A keypoint has radius 0.")
    signatures = read_array(arrays, "signatures", (total, 2), np.uint64)
    images = tuple(_convert_paths(image, _unquote_path) for image in header.images)
    features = CodedFeatures(keypoints, words, signatures)
    return SearchIndex(images, vocabulary, features, counts, header.training_count)


def _convert_paths(image: IndexedImage, convert: Callable[[str], str]) -> IndexedImage:
    return replace(image, path=convert(image.path), source=convert(image.source))


def _check_range(name: str, array: NDArray[np.integer], maximum: int) -> None:
    if array.size and not 0 <= array.min() <= array.max() <= maximum:
        raise ValueError(f"The array {name!r} has a value out of range.")
