"""`ImageIndex`: image search from Python and the command line."""

import os
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from vizbow.api.images import Image, open_image
from vizbow.api.results import SearchResults
from vizbow.data.archives import is_archive
from vizbow.data.collection import Item
from vizbow.data.loader import open_collection
from vizbow.errors import InputError
from vizbow.retrieval.extraction import Region
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.query import create_query
from vizbow.retrieval.search import SearchResult, search_index
from vizbow.retrieval.search_index import IndexedImage, SearchIndex
from vizbow.retrieval.updating import update_index
from vizbow.storage.index_format import is_index_file, load_index, save_index

type PathLike = str | os.PathLike[str]


class ImageIndex:
    """An index of image files, in which to search for an image or a region of one.

    Examples
    --------
    >>> index = ImageIndex().add("photos")
    >>> index.search("query.jpg", box=(40, 30, 400, 300), top=3)
    """

    def __init__(self) -> None:
        self._index: SearchIndex | None = None

    def __len__(self) -> int:
        return len(self._index or ())

    @property
    def paths(self) -> list[str]:
        """The indexed images."""
        return [_format_path(image) for image in self._index.images] if self._index else []

    def add(self, data: PathLike) -> Self:
        """Index the new and changed images of `data`, and remove those that have left it.

        Parameters
        ----------
        data
            A directory, an archive, a label table, an image or a built-in set.
        """
        if not isinstance(data, str | os.PathLike):
            raise InputError(f"data must be a path or a built-in name, not {type(data).__name__}.")
        collection = open_collection(data if isinstance(data, str) else Path(data))
        self._index = update_index(self._index, collection).index_after
        return self

    def search(
        self,
        image: Image,
        box: Region | None = None,
        top: int | None = 10,
        **switches: bool,
    ) -> SearchResults:
        """Rank the indexed images for `image`.

        Parameters
        ----------
        image
            A path, a PIL image, or a grey, RGB or RGBA array.
        box
            Left, top, right and bottom, in pixels of the upright, full-size image.
        top
            The number of results. None ranks every image.
        **switches
            `tf_idf`, `stop_list`, `signatures`, `verification` and `expansion`. All are on.

        Returns
        -------
        list of dict
            Best first: `path`, `score`, `inlier_count` and, if verified, the box's four `corners`.

        Raises
        ------
        InputError
            If the image cannot be read, or the box is outside it or contains no keypoints.
        """
        item = open_image(image)
        return search_item(self._get_index(), item, box, top, SearchOptions(**switches))

    def save(self, path: PathLike) -> None:
        """Write the index atomically. It replaces only an earlier index."""
        check_index_path(Path(path))
        save_index(self._get_index(), Path(path))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read an index that `save` or `vizbow index` wrote."""
        image_index = cls()
        image_index._index = load_index(Path(path))
        return image_index

    def _get_index(self) -> SearchIndex:
        if self._index is None:
            raise InputError("The index is empty. Call add first.")
        return self._index


def search_item(
    index: SearchIndex, item: Item, box: Region | None, top: int | None, options: SearchOptions
) -> SearchResults:
    """Return the records that `ImageIndex.search` describes."""
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"top must be a whole number of at least 1, or None, not {top!r}.")
    query = create_query(index, item, box)
    if not len(query.keypoints):
        raise InputError(f"the {'image' if box is None else 'box'} has no keypoints to search for")
    results = search_index(index, query, options, top)
    images = (index.images[result.image_index] for result in results)
    items = [Item(image.name, image.digest, image.size, path=Path(image.path)) for image in images]
    return SearchResults([_create_record(index, result) for result in results], item, box, items)


def check_index_path(path: Path) -> None:
    """Raise InputError unless `path` is an index, an empty file or a new name in a directory."""
    if not path.parent.is_dir():
        raise InputError(f"There is no directory {path.parent}.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_index_file(path))):
        raise InputError(f"{path} is not an index, and is left as it is. Choose another name.")


def _create_record(index: SearchIndex, result: SearchResult) -> dict[str, Any]:
    path = _format_path(index.images[result.image_index])
    record = {"path": path, "score": result.score, "inlier_count": result.inlier_count}
    if result.corners is not None:
        record["corners"] = result.corners.round(1).tolist()
    return record


def _format_path(image: IndexedImage) -> str:
    """An archive's files are in a cache, so they are named by the archive."""
    source = Path(image.source)
    is_member = is_archive(source) and not Path(image.path).is_relative_to(source)
    return str(source / image.name) if is_member else image.path
