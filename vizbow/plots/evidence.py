"""An image's scores, their attribution, and its nearest training images."""

from collections.abc import Sequence

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.data.collection import Item
from vizbow.evaluation.tables import Table
from vizbow.features.keypoints import RADIUS_PER_SIZE
from vizbow.inspection.attribution import ScoreAttribution
from vizbow.inspection.contributions import WordContribution
from vizbow.inspection.neighbours import rank_classes
from vizbow.pipeline.model import Model
from vizbow.plots.colours import HIGHLIGHT_COLOUR, get_class_colour, render_heatmap
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.spec.figures import (
    Chart,
    Series,
    create_categorical_scale,
    create_linear_scale,
    format_number,
)
from vizbow.plots.spec.scene import Circles, Layer, Lines, Raster, Scene, Squares

_MAX_BARS = 6
# The most extreme values saturate the colour scale, so that the others are visible.
_COLOUR_LIMIT_QUANTILE = 0.99


def describe_prediction(item: Item, predicted_label: str, is_training_image: bool) -> str:
    """Return Markdown that says whether the prediction is correct, if that is a valid test."""
    if is_training_image:
        return "It was trained on this very image or a copy of it, so this is no test."
    if item.label is None:
        return "Scores rank the classes. They are not probabilities."
    if item.label == predicted_label:
        return "That is right."
    return f"It is really {escape_markdown(item.label)}."


def create_score_table(scores: Floats, classes: Sequence[str]) -> Table:
    """Tabulate the (classes,) `scores`, highest first."""
    rows = tuple((classes[index], round(float(scores[index]), 6)) for index in rank_classes(scores))
    return Table(columns=("class", "score"), rows=rows)


def create_score_chart(scores: Floats, classes: Sequence[str], order: Sequence[int]) -> Chart:
    """Draw the `scores` of the first class indices in `order`."""
    indices = list(order[:_MAX_BARS])
    series = [
        Series(
            [score],
            [row],
            style="bars",
            colour=get_class_colour(classes[index], classes),
            labels=[format_number(score, ".2f")],
            tooltips=[f"{classes[index]}: {format_number(score, '.3f')}"],
        )
        for row, (index, score) in enumerate(zip(indices, scores[indices].tolist(), strict=True))
    ]
    low, high = float(scores[indices].min()), float(scores.max())
    return Chart(
        series,
        create_linear_scale("score", [low - (high - low) / 8, high + (high - low) / 6]),
        create_categorical_scale("", [classes[index] for index in indices], inverted=True),
        title="Scores",
        height=46 + 26 * len(indices),
    )


def create_neighbour_scenes(
    nearest: Sequence[tuple[Item, float]], thumbnails: Sequence[Pixels]
) -> list[Scene]:
    """Draw the result of `find_nearest_images`, each image with its class and similarity."""
    return [
        Scene.from_image(
            pixels,
            heading="" if index else "The training images most like it",
            title=item.label or "",
            caption=f"likeness {similarity:.2f}",
            description=item.name,
        )
        for index, ((item, similarity), pixels) in enumerate(zip(nearest, thumbnails, strict=True))
    ]


def create_attribution_scenes(
    pixels: Pixels, attribution: ScoreAttribution, names: Sequence[str], classes: Sequence[str]
) -> list[Scene]:
    """Draw the map of each class in `names` on one scale and, for two classes, their difference."""
    grey = np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)] * 3).astype(np.uint8)
    limit = _choose_colour_limit(attribution.maps)
    scenes = [
        Scene.from_image(
            grey,
            Raster(render_heatmap(values, limit)),
            dim=0.25,
            colour=get_class_colour(name, classes),
            title=f"For {name}",
            caption=f"Score {format_number(score, '.2f')}",
        )
        for name, values, score in zip(names, attribution.maps, attribution.scores, strict=True)
    ]
    if len(names) == 2:
        difference = attribution.maps[0] - attribution.maps[1]
        heatmap = Raster(render_heatmap(difference, _choose_colour_limit(difference)))
        caption = f"Blue favours {names[0]}, orange {names[1]}"
        scenes.append(
            Scene.from_image(grey, heatmap, dim=0.25, title="The difference", caption=caption)
        )
    return scenes


def format_contribution_name(contribution: WordContribution, model: Model) -> str:
    """Return a label such as "word 7", with the channel if the model has several."""
    suffix = f" of channel {contribution.channel_index + 1}" if len(model.encoders) > 1 else ""
    name = (
        model.classes[contribution.index] if contribution.kind == "object" else contribution.index
    )
    return f"{contribution.kind} {name}{suffix}"


def create_patch_grid_layers(patches: Sequence[Pixels]) -> list[Layer]:
    """Lay out up to four `patches` for a scene of 2 × 2 units."""
    return [
        Raster(pixels, box=(index % 2 * 1.02, index // 2 * 1.02, 0.98, 0.98))
        for index, pixels in enumerate(patches[:4])
    ]


def create_contribution_scene(pixels: Pixels, contribution: WordContribution, title: str) -> Scene:
    """Draw the image with the strongest occurrences of a word or a constellation."""
    x, y, radius, angle = contribution.poses.transpose(2, 0, 1)
    parts = x.ravel(), y.ravel(), radius.ravel()
    layers: list[Layer] = [Squares(*parts, colour=HIGHLIGHT_COLOUR)]
    if contribution.kind == "constellation":
        anchor_x, anchor_y = (np.repeat(values[:, 0], x.shape[1] - 1) for values in (x, y))
        layers = [
            Lines(anchor_x, anchor_y, x[:, 1:].ravel(), y[:, 1:].ravel()),
            Circles(*parts, angle.ravel(), colour=HIGHLIGHT_COLOUR),
        ]
    caption = "" if x.size else "Only faint votes from many patches add up to it."
    if contribution.kind == "object":
        layers = [Circles(*parts[:2], parts[2] / RADIUS_PER_SIZE, colour=HIGHLIGHT_COLOUR)]
        caption = "" if x.size else "It is not detected here."
    return Scene.from_image(pixels, *layers, dim=0.2, title=title, caption=caption)


def _choose_colour_limit(maps: Floats) -> float:
    return float(np.quantile(np.abs(maps), _COLOUR_LIMIT_QUANTILE))
