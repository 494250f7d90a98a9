"""Scenes and histograms as plain data for the canvas.

Positions and radii are in scene units, which for a photo are its pixels. Line widths and font
sizes are in screen pixels. Angles follow `features/base.py`.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints, Pixels

type MarkValues = float | NDArray[Any]
"""One scalar for all marks of a layer, or an array of shape (n_marks,)."""
type Colour = str | Pixels
"""A CSS colour; the theme's `ink`, `muted`, `faint` or `accent`; or (n_marks, 3) uint8 RGB."""


@dataclass(frozen=True)
class Raster:
    """RGB or RGBA pixels, stretched over `box` (x, y, width, height) or over the whole scene."""

    pixels: Pixels
    box: tuple[float, float, float, float] | None = None
    dim: float = 0.0
    """The opacity, from 0 to 1, of a dark overlay that increases the contrast of marks."""
    smooth: bool = True


@dataclass(frozen=True, kw_only=True)
class _MarkStyle:
    colour: Colour = "#ffffff"
    line_width: float = 1.5
    fill_opacity: float = 0.0
    opacity: float = 1.0
    halo: bool = True
    """A dark outline, which keeps the marks legible on any photo."""


@dataclass(frozen=True)
class Arrows(_MarkStyle):
    """Arrows centred on (x, y)."""

    x: MarkValues
    y: MarkValues
    angle: MarkValues
    length: MarkValues


@dataclass(frozen=True)
class Circles(_MarkStyle):
    """Circles, each with a radial line at `angle` unless that is None."""

    x: MarkValues
    y: MarkValues
    radius: MarkValues
    angle: MarkValues | None = None


@dataclass(frozen=True)
class Squares(_MarkStyle):
    """Squares of side `2 * radius`, centred on (x, y) and rotated by `angle`."""

    x: MarkValues
    y: MarkValues
    radius: MarkValues
    angle: MarkValues = 0.0


@dataclass(frozen=True)
class Boxes(_MarkStyle):
    """Axis-aligned rectangles with the opposite corners (x0, y0) and (x1, y1)."""

    x0: MarkValues
    y0: MarkValues
    x1: MarkValues
    y1: MarkValues


@dataclass(frozen=True)
class Lines(_MarkStyle):
    """Line segments from (x0, y0) to (x1, y1)."""

    x0: MarkValues
    y0: MarkValues
    x1: MarkValues
    y1: MarkValues


@dataclass(frozen=True)
class Wedges(_MarkStyle):
    """Circular sectors from the angle `start` to the angle `end`."""

    x: MarkValues
    y: MarkValues
    radius: MarkValues
    start: MarkValues
    end: MarkValues


@dataclass(frozen=True)
class Labels:
    """Text anchored at (x, y), centred vertically."""

    x: MarkValues
    y: MarkValues
    texts: Sequence[str]
    colour: str = "muted"
    font_size: float = 12
    align: Literal["left", "center", "right"] = "center"
    halo: bool = False


type Layer = Raster | Arrows | Circles | Squares | Boxes | Lines | Wedges | Labels


@dataclass(frozen=True)
class Targets:
    """The points of a scene that the pointer and the arrow keys can select."""

    x: MarkValues
    y: MarkValues
    radius: MarkValues
    tooltips: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Panel:
    """One cell of a canvas's grid."""

    heading: str = ""
    """If not empty, the panel starts a new row under this text."""
    title: str = ""
    caption: str = ""
    description: str = ""
    """The accessible name. It defaults to the title and the caption."""
    colour: str = ""
    """The colour of a dot before the heading or the title, which identifies a class."""
    selected: bool = False
    identifier: str = ""
    """If the next frame has a panel with the same identifier elsewhere, it slides there."""
    zoomable: bool = False


@dataclass(frozen=True)
class Scene(Panel):
    """Layers drawn in order, and scaled uniformly to fit the panel."""

    width: float
    height: float
    layers: Sequence[Layer]
    _: KW_ONLY
    targets: Targets | None = None

    @classmethod
    def from_image(cls, pixels: Pixels, *layers: Layer, dim: float = 0.0, **options: Any) -> Scene:
        """Return a scene of `layers` over the image `pixels`, of shape (height, width, 3)."""
        height, width = pixels.shape[:2]
        return cls(width, height, [Raster(pixels, dim=dim), *layers], **options)


@dataclass(frozen=True, kw_only=True)
class BoxScene(Scene):
    """A scene on which the pointer and the keyboard draw one box."""

    box: tuple[float, float, float, float]
    """Left, top, right and bottom."""


@dataclass(frozen=True)
class BarLinks:
    """Links to a scene of the same canvas: `target_indices[j]` adds to bar `bar_indices[j]`."""

    scene_index: int
    target_indices: Ints
    bar_indices: Ints
    weights: Floats
    group_size: int = 1
    """`bar_indices` counts groups of this many consecutive bars, which share their links."""


@dataclass(frozen=True)
class Section:
    """A named range of consecutive bars, divided into `cell_count` equal parts."""

    name: str
    bar_count: int
    cell_count: int = 1


@dataclass(frozen=True)
class Bars(Panel):
    """A histogram of any length. Those of equal length on one canvas zoom together."""

    values: NDArray[Any]
    _: KW_ONLY
    bar_colour: Colour = "accent"
    max_value: float = 0.0
    """The value at the top of the panel, or 0 for the largest of `values`."""
    sections: Sequence[Section] = ()
    unit: str = "bin"
    """The noun for one bar in tooltips."""
    labels: Sequence[str] = ()
    """The text under each bar."""
    selected_index: int | None = None
    links: BarLinks | None = None
