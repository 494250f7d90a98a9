"""A word's features in one image, and its occurrences in the training images."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Pixels
from vizbow.inspection.occurrences import Occurrences
from vizbow.inspection.words import find_strongest_words, select_finest_features
from vizbow.pipeline.trace import EncodingTrace
from vizbow.plots.colours import HIGHLIGHT_COLOUR, get_class_colours
from vizbow.plots.spec.scene import Bars, Boxes, Circles, Panel, Raster, Scene, Squares, Targets


def create_word_scene(trace: EncodingTrace, overlay: Pixels | None, word: int, index: int) -> Scene:
    """Draw the image under `overlay`, mark the features of `word`, and frame feature `index`.

    The targets are the features at `select_finest_features`.
    """
    features, words = trace.features, find_strongest_words(trace)
    x, y, radius = features.x, features.y, features.radius
    targets, mask = select_finest_features(trace), words == word
    dot_radius = max(features.width, features.height) / 110
    tooltips = [
        f"word {target_word}" if target_word >= 0 else "no word"
        for target_word in words[targets].tolist()
    ]
    return Scene.from_image(
        trace.pixels,
        *([] if overlay is None else [Raster(overlay)]),
        Circles(
            x[mask], y[mask], dot_radius, colour=HIGHLIGHT_COLOUR, fill_opacity=1, line_width=0.5
        ),
        Squares(x[index], y[index], radius[index], line_width=2),
        targets=Targets(x[targets], y[targets], radius[targets], tooltips),
        zoomable=True,
        description="The image, painted by word",
        caption=f"Yellow: {mask.sum():,} of {len(features):,} features favour word {word}.",
    )


def create_occurrence_panels(
    occurrences: Occurrences, word: int, classes: Sequence[str]
) -> list[Panel]:
    """Draw the positions of `word` in the frame and, with several classes, its rate in each."""
    x, y, image_indices = occurrences.get_positions(word)
    colours = get_class_colours((item.label for item in occurrences.items), classes)[image_indices]
    frame = Boxes(1, 1, 101, 76, colour="faint", halo=False, fill_opacity=0.25, line_width=1)
    dots = Circles(
        1 + 100 * x, 1 + 75 * y, 1.6, colour=colours, fill_opacity=0.7, line_width=0, halo=False
    )
    description = f"Where word {word} occurs in the frame"
    positions = Scene(102, 77, [frame, dots], title="Where in the frame", description=description)
    rates = occurrences.compute_class_rates(word)
    if len(rates) < 2:
        return [positions]
    bars = Bars(
        np.array(list(rates.values())),
        labels=list(rates),
        title="Per 1,000 features",
        bar_colour=get_class_colours(rates, classes),
        description=f"How often word {word} occurs in each class",
    )
    return [positions, bars]
