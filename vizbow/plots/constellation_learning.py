"""How a constellation was learned: figures 2 and 3 of Mekuz and Tsotsos, with real values."""

import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.evaluation.constellation_curve import AccuracyCurve
from vizbow.geometry.pose_bins import BIN_COUNT, EQUAL_SCALE_BIN, GRID_SHAPE
from vizbow.inspection.constellations import VoteStatistics
from vizbow.plots.colours import EMPHASIS_COLOUR, get_class_colours
from vizbow.plots.spec.figures import Chart, Series, create_categorical_scale, create_linear_scale
from vizbow.plots.spec.scene import Boxes, Circles, Labels, Layer, Lines, Raster, Scene

_HEATMAP_RGB = 47, 127, 234
_WIDTH, _HEIGHT = 300, 280
_INDEX_ROW_COUNT = 7
_INDEX_TOP, _INDEX_ROW_PITCH = 44, 34


def create_learning_scenes(statistics: VoteStatistics) -> list[Scene]:
    """Draw the co-occurrence matrix, the pose votes, and the constellation's index entry."""
    builders = _create_cooccurrence_scene, _create_votes_scene, _create_index_scene
    return [build(statistics) for build in builders]


def create_accuracy_chart(curve: AccuracyCurve) -> Chart:
    """Draw accuracy against the number of constellations a class, with and without geometry."""
    series = []
    for name, colour, intervals in (
        ("With geometry", "accent", curve.accuracy),
        ("Geometry ignored", "muted", curve.without_geometry),
    ):
        values, low, high = (100 * np.array(intervals).T).tolist()
        tooltips = [
            f"{name}, {count:,} a class: {value:.0f}%"
            for count, value in zip(curve.counts, values, strict=True)
        ]
        x = list(range(len(values)))
        series.append(
            Series(x, values, name=name, colour=colour, low=low, high=high, tooltips=tooltips)
        )
    return Chart(
        series,
        create_categorical_scale("constellations a class", [f"{n:,}" for n in curve.counts]),
        create_linear_scale("accuracy, %", (0, 100)),
        height=260,
        description="Accuracy against the number of constellations",
    )


def _create_cooccurrence_scene(statistics: VoteStatistics) -> Scene:
    words, counts, part_words = statistics.words, statistics.cooccurrence, statistics.part_words
    left, top, size = 36, 22, 250
    heatmap = _render_heatmap(np.sqrt(counts.clip(0)), np.sqrt(counts.max()))
    heatmap[np.tril_indices(len(words), -1)] = 0
    offsets = (np.searchsorted(words, part_words) + 0.5) * size / len(words)
    x, y = left + offsets[1:], top + offsets[0]
    legend = ["Row: the anchor’s word", "Column: the part’s word"]
    layers: list[Layer] = [
        Raster(heatmap, (left, top, size, size), smooth=False),
        Lines(left, y, x - 7, y, colour=EMPHASIS_COLOUR, line_width=1, halo=False),
        Lines(x, top, x, y - 7, colour=EMPHASIS_COLOUR, line_width=1, halo=False),
        Circles(x, y, 7, colour=EMPHASIS_COLOUR, line_width=2, halo=False),
        Labels(left - 5, y, [str(part_words[0])], colour=EMPHASIS_COLOUR, align="right"),
        Labels(x, top - 10, list(map(str, part_words[1:])), colour=EMPHASIS_COLOUR),
        Labels(left, top + size - np.array([34, 16]), legend, align="left"),
    ]
    subset = "" if len(words) == statistics.word_count else f" of its {len(words)} commonest"
    caption = (
        f"Bluer pairs{subset} are more frequent in this class. Words {part_words[0]} and "
        f"{part_words[1]} got {statistics.pair_votes:,.1f} votes."
    )
    return Scene(_WIDTH, _HEIGHT, layers, title="1. Which words occur together?", caption=caption)


def _create_votes_scene(statistics: VoteStatistics) -> Scene:
    """Draw rows of eight 8 × 8 squares, one for each scale bin."""
    words, cells = statistics.part_words, statistics.constellations.cells
    margin, size, gap = 14, 58, 6
    cell_size, lefts = size / BIN_COUNT, margin + (size + gap) * np.arange(BIN_COUNT)
    ratios = [f"{2.0 ** (scale - EQUAL_SCALE_BIN):g}×" for scale in range(BIN_COUNT)]
    # There is space for two rows, so the other classes appear only beside a pair.
    row_count = 2 if len(words) == 2 and len(statistics.classes) > 1 else 1
    layers: list[Layer] = []
    for pair_index, votes in enumerate(statistics.pose_votes):
        cell = cells[statistics.constellation_index, pair_index]
        orientation, bearing, scale = np.unravel_index(cell, GRID_SHAPE)
        names = (
            f"Words {words[0]} and {words[pair_index + 1]} in this class",
            "In the other classes",
        )
        for row in range(row_count):
            top = _HEIGHT / (len(words) - 1) * pair_index + 40 + row * 118
            heatmaps = _render_heatmap(votes[row].transpose(2, 0, 1), votes.max())
            layers += [
                Raster(np.ascontiguousarray(heatmap), (left, top, size, size), smooth=False)
                for heatmap, left in zip(heatmaps, lefts.tolist(), strict=True)
            ]
            x, y = lefts[scale] + bearing * cell_size, top + orientation * cell_size
            outline = x - 1, y - 1, x + cell_size + 1, y + cell_size + 1
            layers += [
                Boxes(*outline, colour=EMPHASIS_COLOUR, line_width=2, halo=False),
                Labels(margin, top - 14, [names[row]], colour="ink", align="left"),
                Labels(lefts + size / 2, top + size + 12, ratios, font_size=11),
            ]
    caption = (
        "The 8×8×8 votes. Each square is one ratio of size, with bearing across and "
        "orientation down, from 0° in steps of 45°."
    )
    width = 2 * margin + BIN_COUNT * (size + gap) - gap
    return Scene(width, _HEIGHT, layers, title="2. In which arrangement?", caption=caption)


def _create_index_scene(statistics: VoteStatistics) -> Scene:
    """Draw the neighbouring anchor words, and the entries around the constellation's own."""
    constellations, index = statistics.constellations, statistics.constellation_index
    starts, entries = constellations.anchor_index
    anchor = int(statistics.part_words[0])
    anchor_entries = entries[starts[anchor] : starts[anchor + 1]].tolist()
    anchors = _select_window(anchor, statistics.word_count)
    window = _select_window(anchor_entries.index(index), len(anchor_entries))
    listed = [anchor_entries[position] for position in window]
    entry_counts = dict(enumerate(np.diff(starts).tolist()))
    anchor_texts = [f"{word}  ({entry_counts.get(word, 0)})" for word in anchors]

    def format_entry(entry: int) -> str:
        words = constellations.words[entry, 1 : constellations.count_parts(entry)]
        return f"+ {', '.join(map(str, words))} · No. {constellations.ranks[entry] + 1}"

    source_row, target_row = anchors.index(anchor), listed.index(index)
    colours = get_class_colours(statistics.classes, statistics.classes)[
        constellations.classes[listed]
    ]
    source_y = _INDEX_TOP + _INDEX_ROW_PITCH * source_row
    y = _INDEX_TOP + _INDEX_ROW_PITCH * np.arange(len(listed))
    entry_texts = list(map(format_entry, listed))
    layers = [
        Lines(98, source_y, 128, y, colour="faint", line_width=1, halo=False),
        Lines(98, source_y, 128, y[target_row], colour=EMPHASIS_COLOUR, line_width=2, halo=False),
        *_create_column_layers(4, 98, "Anchor (count)", anchor_texts, source_row),
        *_create_column_layers(128, _WIDTH - 4, "Words · rank · class", entry_texts, target_row),
        Circles(_WIDTH - 18, y, 5, colour=colours, fill_opacity=1, line_width=0, halo=False),
    ]
    caption = (
        f"Word {anchor} anchors {len(anchor_entries):,} of {len(constellations):,}. Geometry is "
        "compared only once the words match."
    )
    return Scene(_WIDTH, _HEIGHT, layers, title="3. Where is it in the index?", caption=caption)


def _create_column_layers(
    left: int, right: int, header: str, texts: list[str], selected_row: int
) -> list[Layer]:
    y = _INDEX_TOP + _INDEX_ROW_PITCH * np.arange(len(texts))
    selection = left, y[selected_row] - 14, right, y[selected_row] + 14
    return [
        Labels(left, 14, [header], align="left"),
        Boxes(left, y - 14, right, y + 14, colour="faint", line_width=1, halo=False),
        Boxes(*selection, colour=EMPHASIS_COLOUR, line_width=2, halo=False),
        Labels(left + 7, y, texts, colour="ink", align="left", font_size=11),
    ]


def _render_heatmap(values: Floats, max_value: np.floating) -> Pixels:
    """Return RGBA pixels of one colour with varying opacity, which suits both themes."""
    opacity = 20 + 235 * np.maximum(values, 0) / (max_value or 1)
    return np.stack(np.broadcast_arrays(*_HEATMAP_RGB, opacity), axis=-1).astype(np.uint8)


def _select_window(centre: int, length: int) -> range:
    start = max(0, min(centre - _INDEX_ROW_COUNT // 2, length - _INDEX_ROW_COUNT))
    return range(start, min(start + _INDEX_ROW_COUNT, length))
