"""The figures that a step shows before the prediction."""

import numpy as np

from vizbow.array_types import Pixels
from vizbow.features.patches import crop_patch
from vizbow.inspection.thumbnails import group_by_class, load_thumbnails
from vizbow.lessons.context import FeaturelessImageError, LessonContext
from vizbow.lessons.evidence.base import Figure
from vizbow.plots.colours import HIGHLIGHT_COLOUR
from vizbow.plots.montage import plot_montage
from vizbow.plots.spec.scene import Scene, Squares

_PATCH_COUNT = 24
_MAX_CLASS_COUNT = 6


def create_image_preview(context: LessonContext) -> Figure:
    """Show the selected image alone."""
    return Figure([Scene.from_image(context.pixels, title="The image")])


def create_class_preview(context: LessonContext) -> Figure:
    """Show four training images of each class."""
    groups = list(group_by_class(context.split.train).items())[:_MAX_CLASS_COUNT]
    montages = [
        plot_montage(load_thumbnails(items[:4]), 2, title=label or "No class")
        for label, items in groups
    ]
    return Figure(montages)


def create_patch_preview(context: LessonContext) -> Figure:
    """Show the selected image and a sample of its patches."""
    features, patches = context.extract_features(), sample_patches(context, _PATCH_COUNT)
    sampled = features.select(np.array(list(patches)))
    outlines = Squares(
        sampled.x, sampled.y, sampled.radius, colour=HIGHLIGHT_COLOUR, line_width=1.2
    )
    title = f"{len(patches)} of its {len(features):,} patches"
    montage = plot_montage(list(patches.values()), 6, title=title)
    return Figure([Scene.from_image(context.pixels, outlines, title="The image"), montage])


def sample_patches(context: LessonContext, count: int) -> dict[int, Pixels]:
    """Return the `count` patches with the most contrast among twice as many small random ones.

    The keys are feature indices, and the values have shape (48, 48, 3).
    """
    features, pixels = context.extract_features(), context.pixels
    if not len(indices := np.flatnonzero(features.descriptors.any(axis=1))):
        raise FeaturelessImageError(context.item)
    indices = np.random.default_rng(0).permutation(indices)
    indices = indices[np.argsort(features.radius[indices], kind="stable")][: 2 * count]
    patches = {
        i: crop_patch(pixels, features.x[i], features.y[i], features.radius[i], size=48)
        for i in indices.tolist()
    }
    return dict(sorted(patches.items(), key=lambda entry: -entry[1].mean(axis=2).std())[:count])
