"""The base class of results that hold one row for each image of a collection."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vizbow.data.collection import Item


@dataclass(frozen=True, eq=False)
class ImageArrays:
    """Every field is an array whose first axis is the image."""

    digests: NDArray[np.bytes_]

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the fields by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def has_items(self, items: Sequence[Item]) -> bool:
        """Return whether each of `items` has a row."""
        return set(self.digests.tolist()) >= set(encode_digests(items).tolist())

    def select_items(self, items: Sequence[Item]) -> Self:
        """Return the rows of `items`, in their order."""
        digests = encode_digests(items)
        if np.array_equal(digests, self.digests):
            return self
        rows_by_digest = {digest: row for row, digest in enumerate(self.digests.tolist())}
        rows = [rows_by_digest[digest] for digest in digests.tolist()]
        return type(self)(**{name: array[rows] for name, array in self.get_arrays().items()})


def encode_digests(items: Sequence[Item]) -> NDArray[np.bytes_]:
    """Return the (n,) digests of `items`."""
    return np.array([item.digest for item in items], np.bytes_)
