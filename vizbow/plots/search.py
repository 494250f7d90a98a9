"""A query, its results, the matches between two images, and rows of the inverted file.

Scene units are pixels of the full-size image, whatever the resolution of the pixels shown.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vizbow.array_types import Bools, Floats, Pixels
from vizbow.data.collection import Item
from vizbow.inspection.query_words import sample_evenly
from vizbow.inspection.search import WordPostings
from vizbow.plots.colours import HIGHLIGHT_COLOUR, parse_hex_colours
from vizbow.plots.montage import TILE_PITCH, create_error_marks, layout_tiles
from vizbow.plots.spec.scene import Boxes, BoxScene, Circles, Labels, Layer, Lines, Raster, Scene
from vizbow.retrieval.extraction import Region
from vizbow.retrieval.search import SearchResult, get_corners

MATCH_STEP_TITLES = frozendict(
    nearest="Nearest",
    ratio_test="Ratio test",
    shared_words="Shared words",
    verified="Verified",
)
"""By field of `MatchSteps`."""
MAX_MATCH_LINES = 120
_CORRECT_COLOUR, _INCORRECT_COLOUR = "#5cc8ff", "#ff9a3c"
_PAIR_HEIGHT, _PAIR_GAP = 100, 3


def plot_query(item: Item, pixels: Pixels, box: Region) -> BoxScene:
    """Return the image on which the box is drawn."""
    left, top, right, bottom = box
    return BoxScene(
        *item.size,
        [Raster(pixels)],
        box=box,
        caption="Drag to draw another box, or use the arrow keys.",
        description=f"The query: a box from {left:g}, {top:g} to {right:g}, {bottom:g}",
    )


def plot_result(
    item: Item,
    thumbnail: Pixels,
    result: SearchResult,
    rank: int,
    *,
    previous_rank: int | None = None,
    is_relevant: bool | None = None,
    selected: bool = False,
) -> Scene:
    """Return a result's tile: the region's outline, the rank and its change, and the evidence."""
    width, height = item.size
    layers: list[Layer] = [Raster(thumbnail)]
    if result.corners is not None:
        layers.append(create_outline(result.corners))
    evidence = (
        f"{result.inlier_count} inliers" if result.is_verified else f"{result.similarity:.4f}"
    )
    mark, verdict = {True: (" ✓", ", right"), False: (" ✗", ", wrong"), None: ("", "")}[is_relevant]
    change = "" if previous_rank is None else f", was {previous_rank}"
    return Scene(
        width,
        height,
        layers,
        title=f"{rank}{mark} {format_rank_change(rank, previous_rank)}".strip(),
        caption=evidence + " · expanded" * (result.via is not None),
        description=f"Rank {rank}{change}{verdict}: {item.name}, {evidence}",
        identifier=item.name,
        selected=selected,
    )


def format_rank_change(rank: int, previous_rank: int | None) -> str:
    """Return an arrow and the number of ranks gained or lost, or "" if there is no change."""
    if previous_rank is None or previous_rank == rank:
        return ""
    return f"{'▲' if rank < previous_rank else '▼'}{abs(rank - previous_rank):,}"


def create_outline(corners: Floats) -> Lines:
    """Return the closed polygon through the (4, 2) `corners`."""
    (x0, y0), (x1, y1) = corners.T, np.roll(corners, -1, axis=0).T
    return Lines(x0, y0, x1, y1, colour=HIGHLIGHT_COLOUR, line_width=2)


def plot_match_pair(
    items: Sequence[Item],
    images: Sequence[Pixels],
    box: Region,
    matches: Floats,
    corners: Floats | None = None,
    is_correct: Bools | None = None,
    **panel_options: Any,
) -> Scene:
    """Return the query and a result side by side, with lines for an even sample of the matches.

    Parameters
    ----------
    items, images
        The query's, and then the result's.
    matches : (m, 2, 2)
    corners : (4, 2)
        Where `box` is in the result.
    is_correct : (m,)
        If given, the lines of the incorrect matches are orange.
    """
    sizes = np.array([item.size for item in items])
    scales = _PAIR_HEIGHT / sizes[:, 1:]
    widths = (sizes * scales)[:, 0].tolist()
    origins = np.array([[0, 0], [widths[0] + _PAIR_GAP, 0]])
    layers: list[Layer] = [
        Raster(pixels, (float(left), 0, width, _PAIR_HEIGHT), dim=0.2)
        for pixels, left, width in zip(images, origins[:, 0], widths, strict=True)
    ]
    layers.append(create_outline(get_corners(box) * scales[0]))
    if corners is not None:
        layers += _clip_outline(corners * scales[1], widths[1], origins[1])
    rows = np.array(sample_evenly(range(len(matches)), MAX_MATCH_LINES), int)
    (x0, y0), (x1, y1) = (matches[rows] * scales + origins).transpose(1, 2, 0)
    flags = np.ones(len(rows), int) if is_correct is None else is_correct[rows].astype(int)
    colours = parse_hex_colours([_INCORRECT_COLOUR, _CORRECT_COLOUR])[flags]
    layers.append(Lines(x0, y0, x1, y1, colour=colours, line_width=1, opacity=0.85, halo=False))
    layers += [
        Circles(x, y, 0.45, colour=colours, fill_opacity=1, line_width=0.5)
        for x, y in ((x0, y0), (x1, y1))
    ]
    return Scene(sum(widths) + _PAIR_GAP, _PAIR_HEIGHT, layers, **panel_options)


def plot_postings(
    words: Sequence[WordPostings],
    patches: Sequence[Pixels],
    image_indices: Sequence[int],
    thumbnails: Sequence[Pixels],
    **panel_options: Any,
) -> Scene:
    """Return a row for each word, with its count in each of the images `image_indices`."""
    pitch, left = TILE_PITCH, 1.3 * TILE_PITCH
    right = left + pitch * len(image_indices)
    counts = np.array(
        [[word.counts[word.image_indices == i].sum() for i in image_indices] for word in words]
    )
    rows, columns = counts.nonzero()
    x, y = left + pitch * columns, pitch * (rows + 1.0)
    centre, row_centres = (pitch - 1) / 2, pitch * (np.arange(len(words)) + 1.5)
    frequencies = [f"{len(word.image_indices):,}" for word in words]
    weights = [f"{word.idf:.2f}{'*' * word.is_stop_word}" for word in words]
    cell_style: dict[str, Any] = {"line_width": 0, "halo": False, "fill_opacity": 0.3}
    layers: list[Layer] = [
        *layout_tiles(thumbnails, len(thumbnails), left),
        *layout_tiles(patches, 1, 0, pitch),
        Boxes(x, y, x + pitch - 1, y + pitch - 1, colour="accent", **cell_style),
        Labels(x + centre, y + centre, list(map(str, counts[rows, columns])), "ink"),
        Labels(np.array([1.1, 3.1]) * pitch + right, centre, ["Images", "idf"]),
        Labels(right + 1.1 * pitch, row_centres, frequencies, "ink"),
        Labels(right + 3.1 * pitch, row_centres, weights, "ink"),
    ]
    return Scene(
        right + 4 * pitch,
        pitch * (len(words) + 1),
        layers,
        description=f"The inverted file of words that occur in {', '.join(frequencies)} images",
        **panel_options,
    )


def plot_ranking_rows(
    rows: Sequence[Sequence[Pixels]],
    labels: Sequence[str] = (),
    errors: Sequence[Bools] = (),
    **panel_options: Any,
) -> Scene:
    """Return `rows` of thumbnails, optionally each under a label and with its `errors` crossed."""
    label_height = 0.35 * TILE_PITCH if labels else 0
    tops = (label_height + (TILE_PITCH + label_height) * np.arange(len(rows))).tolist()
    layers: list[Layer] = [
        Labels(0, np.array(tops) - label_height / 2, labels, "ink", align="left")
    ]
    for thumbnails, top in zip(rows, tops, strict=True):
        layers += layout_tiles(thumbnails, len(thumbnails), 0, top)
    for is_incorrect, top in zip(errors, tops, strict=False):
        layers += create_error_marks(TILE_PITCH * np.flatnonzero(is_incorrect), top)
    return Scene(TILE_PITCH * len(rows[0]), tops[-1] + TILE_PITCH, layers, **panel_options)


def _clip_outline(corners: Floats, width: float, origin: Floats) -> list[Layer]:
    """Return the parts of the outline that are inside the image, so that none covers the query."""
    starts, steps = corners, np.roll(corners, -1, axis=0) - corners
    steps = np.where(steps == 0, 1e-9, steps)
    crossings = np.sort([-starts / steps, ((width, _PAIR_HEIGHT) - starts) / steps], axis=0)
    entries, exits = crossings[0].max(axis=1).clip(0), crossings[1].min(axis=1).clip(max=1)
    (x0, y0), (x1, y1) = (
        (origin + starts + steps * fractions[:, None])[entries < exits].T
        for fractions in (entries, exits)
    )
    return [Lines(x0, y0, x1, y1, colour=HIGHLIGHT_COLOUR, line_width=2)]
