"""A map of thumbnails as plain data for the canvas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vizbow.array_types import Floats, Ints
from vizbow.plots.spec.scene import Panel


class TileSource(NamedTuple):
    """Where the browser fetches thumbnails. `URL/INDEX` is the payload of a scene of one raster."""

    key: str
    """Changes whenever the images or their order do."""
    atlas_url: str
    detail_url: str
    atlas_columns: int
    """A page of the atlas has this many tiles in a row, and at most as many rows."""


class LegendEntry(NamedTuple):
    name: str
    colour: str


@dataclass(frozen=True, kw_only=True)
class ImageMap(Panel):
    """n images. They glide when `positions` change, and a lasso reports `Pick.selection`."""

    positions: Floats
    """(n, 2), from 0 to 1."""
    identifiers: Ints
    """(n,) int32, by which an image is followed from one map to the next."""
    categories: Ints
    """(n,) indices into `legend`."""
    legend: Sequence[LegendEntry]
    tooltips: Sequence[str]
    selection: Ints
    """The indices of the selected images. The others are dimmed."""
    current_index: int | None
    tiles: TileSource
    zoomable: bool = True
