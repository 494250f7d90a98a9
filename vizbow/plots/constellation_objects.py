"""Objects: the star chart on the mean image, its stars in other images, and its growth."""

from typing import Any

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.inspection.object_growth import Alignment, CentreVotes
from vizbow.inspection.objects import STAR_COUNT, ImageSightings, Sighting, StarChart
from vizbow.plots.colours import HIGHLIGHT_COLOUR, parse_hex_colours
from vizbow.plots.constellation_diagram import mask_to_disc
from vizbow.plots.spec.scene import Circles, Layer, Lines, Raster, Scene, Targets

STAR_COLOURS = parse_hex_colours(
    ("#ffe14d", "#3d92f0", "#ff7a3d", "#6fe3f5", "#e055b0", "#4fd08a", "#9d80ff", "#ffc9d6")
)
"""Neighbours in this order differ in lightness, and from blue to yellow."""
_FAINT_PART_COUNT = 60
_STAR_RADIUS = 0.036
"""In object lengths."""
_MAX_DRAWN_VOTES, _MAX_DRAWN_RAYS = 1500, 40


def create_chart_scene(chart: StarChart, title: str = "") -> Scene:
    """Draw the stars on the mean image, above a column of patches for each star."""
    side, colours = len(chart.mean_pixels), STAR_COLOURS[: len(chart.stars)]
    stars, pitch = chart.parts[chart.stars], side / STAR_COUNT
    x, y, radii = stars.T
    layers: list[Layer] = [
        Raster(chart.mean_pixels, (0, 0, side, side), dim=0.08),
        _create_dots(chart.parts[:_FAINT_PART_COUNT], 1.1, "#ffffff", opacity=0.8, halo=False),
        _create_links(stars, chart.links, 1.75),
        Circles(x, y, radii, colour=colours, line_width=2.5, fill_opacity=0.12),
        _create_dots(stars, 2.5, colours, line_width=0.5),
    ]
    radius, row_count = 0.44 * pitch, max(map(len, chart.patches), default=0)
    columns = (np.arange(len(stars)) + 0.5 + (STAR_COUNT - len(stars)) / 2) * pitch
    for row in range(row_count):
        middle = side + 4 + (row + 0.5) * pitch
        layers += [
            Raster(
                mask_to_disc(patches[row]), (x - radius, middle - radius, 2 * radius, 2 * radius)
            )
            for x, patches in zip(columns.tolist(), chart.patches, strict=True)
        ]
        layers.append(Circles(columns, middle, radius, colour=colours, line_width=3, halo=False))
    return Scene(
        side,
        side + 4 + row_count * pitch,
        layers,
        title=title,
        description=f"{title}: {len(stars)} of {len(chart.parts)} parts on the mean image",
        targets=Targets(
            stars[:, 0],
            stars[:, 1],
            stars[:, 2],
            [f"In {support:.0%} of the training images" for support in chart.supports],
        ),
    )


def create_sighting_scene(result: ImageSightings, label: str, name: str = "") -> Scene:
    """Draw each object's outline and stars. A star without a matching keypoint is hollow."""
    layers = [layer for each in result.sightings for layer in _create_sighting_layers(each)]
    if not result.sightings:
        caption = f"No {label} found"
    elif len(result.sightings) > 1:
        caption = f"{len(result.sightings)} found"
    else:
        (sighting,) = result.sightings
        view = "" if sighting.is_charted_view else ", other view"
        caption = f"{sighting.matched_count} parts found{view}"
    description = f"{name}: {caption}" if name else caption
    dim = 0.18 if result.sightings else 0
    return Scene.from_image(
        result.pixels, *layers, dim=dim, caption=caption, description=description
    )


def create_alignment_scene(alignment: Alignment, chart: StarChart) -> Scene:
    """Draw the mean of the aligned images, with the parts that aligned them."""
    count, image_count = alignment.part_count, len(alignment.is_aligned)
    aligned_count = alignment.is_aligned.sum()
    radius = max(5 * max(count, 1) ** -0.3, 0.9)
    return Scene.from_image(
        alignment.mean_pixels,
        _create_dots(chart.parts[:count], radius, HIGHLIGHT_COLOUR, line_width=0.5 * (count <= 50)),
        title=f"{image_count} images aligned by {count} parts, and averaged",
        caption=f"{aligned_count} of {image_count} get the same pose as with all parts.",
    )


def create_votes_scene(votes: CentreVotes) -> Scene:
    """Draw the votes as dots, and the strongest also as rays from their keypoints."""
    height, width = votes.pixels.shape[:2]
    centres, weights = votes.centres[:_MAX_DRAWN_VOTES], votes.weights[:_MAX_DRAWN_VOTES]
    radii = max(width, height) / 75 * weights.clip(0) / weights.max(initial=1e-9)
    keypoints = votes.keypoints[:_MAX_DRAWN_RAYS]
    rays = *keypoints.T, *centres[:_MAX_DRAWN_RAYS].T
    layers: list[Layer] = [
        Lines(*rays, colour="#ffffff", line_width=1, opacity=0.55, halo=False),
        _create_dots(keypoints, max(width, height) / 140, HIGHLIGHT_COLOUR, line_width=0.5),
        _create_dots(centres, radii, "#5cd6ff", opacity=0.85, halo=False),
    ]
    if votes.corners is not None:
        layers.append(_create_outline(votes.corners))
    return Scene.from_image(
        votes.pixels,
        *layers,
        dim=0.35,
        title="Each match votes for the centre",
        caption=f"{len(votes.weights):,} votes in blue. Yellow keypoints cast the strongest.",
    )


def _create_sighting_layers(sighting: Sighting) -> list[Layer]:
    colours = STAR_COLOURS[: len(sighting.stars)]
    # A colour names a star of the chart, so another view's stars have none.
    colours = colours if sighting.is_charted_view else np.full_like(colours, 255)
    matched, missing = sighting.is_matched, ~sighting.is_matched
    radius = _STAR_RADIUS * sighting.size
    return [
        _create_outline(sighting.corners),
        _create_links(sighting.stars, sighting.links, 1.25),
        _create_dots(sighting.stars[matched], radius, colours[matched], line_width=1),
        Circles(
            sighting.stars[missing, 0],
            sighting.stars[missing, 1],
            1.1 * radius,
            colour=colours[missing],
        ),
    ]


def _create_dots(
    points: Floats,
    radius: float | Floats,
    colour: str | Pixels,
    line_width: float = 0,
    **style: Any,
) -> Circles:
    x, y = points.T[:2]
    return Circles(x, y, radius, colour=colour, fill_opacity=1, line_width=line_width, **style)


def _create_links(points: Floats, links: Ints, line_width: float) -> Lines:
    (x0, x1), (y0, y1) = points[links].T[:2]
    return Lines(x0, y0, x1, y1, line_width=line_width, opacity=0.9)


def _create_outline(corners: Floats) -> Lines:
    (x0, y0), (x1, y1) = corners.T, np.roll(corners, 1, axis=0).T
    return Lines(x0, y0, x1, y1, line_width=1.25, opacity=0.8, halo=False)
