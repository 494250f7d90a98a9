"""A fitted recipe, which maps images to class scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.base import Classifier, KernelSource, PairwiseDistance
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.pipeline.cached_distances import create_cached_distance
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.keys import compute_images_key
from vizbow.pipeline.labels import LabelType
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.trace import EncodingTrace, trace_image
from vizbow.recipe.schema import Recipe
from vizbow.runtime.progress import iterate_with_progress, map_progress

NO_CLASS = -1
"""The predicted class index of an image without features."""
SCORING_BATCH_SIZE = 512
"""Images are scored in batches, so that only the training histograms stay in memory."""
# Scores that are equal in theory differ by float32 rounding, which depends on the class order.
_TIE_TOLERANCE = 1e-5


class NoFeaturesError(InputError):
    """An image has no features, so a model cannot assign it a class."""

    def __init__(self, subject: str = "this image") -> None:
        super().__init__(
            f"No features were found in {subject}, so no class can be predicted. "
            "A blank or very smooth image has none."
        )


@dataclass(frozen=True)
class Model:
    """One encoder per channel, and a classifier over their histograms."""

    recipe: Recipe
    classes: tuple[str, ...]
    encoders: tuple[Encoder, ...] = field(repr=False)
    classifier: Classifier
    """Unfitted in a model of one class, which only detects."""
    key: str
    """Identifies the model in cache keys: by its training set and recipe, or by its file."""
    references_key: str
    """Identifies the training images in the keys of cached distances."""
    seed: int = 0
    label_type: LabelType = "str"
    """The Python type of the labels that `classes` holds as text."""
    tie_order: tuple[int, ...] = ()
    """Class indices in the order in which they win a tie. Empty means the order of `classes`."""
    featureless_indices: tuple[int, ...] = ()
    """The training images that were left out. The classifier has no rows for them."""

    @property
    def bin_count(self) -> int:
        return sum(encoder.bin_count for encoder in self.encoders)

    @property
    def scaling(self) -> ImageScaling:
        return self.encoders[0].scaling

    def score_images(self, items: Sequence[Item]) -> tuple[Floats, Ints]:
        """Return the (images, classes) scores, and the (images,) feature counts."""
        check_can_classify(self.classes)
        scores = np.empty((len(items), len(self.classes)), np.float32)
        feature_counts = np.empty(len(items), np.int64)
        for start in range(0, len(items), SCORING_BATCH_SIZE):
            rows = slice(start, start + SCORING_BATCH_SIZE)
            batch = items[rows]
            with map_progress(start, start + len(batch), len(items)):
                with map_progress(0, 0.9):
                    histograms, feature_counts[rows] = encode_images(self.encoders, batch)
                with map_progress(0.9, 1):
                    image_keys = self.references_key, compute_images_key(batch)
                    distance = create_cached_distance(self.encoders, *image_keys)
                    kernels = create_kernel_source(self.encoders, histograms, distance)
                    scores[rows] = self.classifier.decision_function(kernels)
        return scores, feature_counts

    def select_classes(self, scores: Floats, feature_counts: Ints) -> Ints:
        """Return each image's class index, or `NO_CLASS`, from the results of `score_images`."""
        order = np.array(self.tie_order or range(len(self.classes)))
        tolerance = _TIE_TOLERANCE if self.tie_order else 0
        is_best = scores[:, order] >= scores.max(axis=1, keepdims=True) - tolerance
        return np.where(feature_counts > 0, order[is_best.argmax(axis=1)], NO_CLASS)

    def trace_image(self, item: Item, *, memoise: bool = False) -> list[EncodingTrace]:
        """Return the lazy trace of `item` in each channel."""
        return [trace_image(encoder, item, memoise=memoise) for encoder in self.encoders]

    def create_kernels(self, traces: Sequence[EncodingTrace]) -> KernelSource:
        """Return the classifier's input for the one image that `traces` describe."""
        check_can_classify(self.classes)
        return create_kernel_source(self.encoders, [trace.histogram[None] for trace in traces])

    def score_traces(self, traces: Sequence[EncodingTrace]) -> Floats:
        """Return one image's (classes,) scores, even if it has no features."""
        return self.classifier.decision_function(self.create_kernels(traces))[0]

    def predict_traces(self, traces: Sequence[EncodingTrace]) -> tuple[int, Floats]:
        """Return one image's class index and its (classes,) scores.

        Raises
        ------
        NoFeaturesError
            If no channel finds a feature.
        """
        if not any(len(trace.features) for trace in traces):
            raise NoFeaturesError
        scores = self.score_traces(traces)
        return int(self.select_classes(scores[None], np.ones(1, int))[0]), scores


def check_can_classify(classes: Sequence[str]) -> None:
    """Raise InputError if `classes` are those of a model that only detects one object."""
    if len(classes) == 1:
        raise InputError(
            f'Classification needs at least two classes, and there is only "{classes[0]}". '
            "A model of one class finds its object with detect."
        )


def encode_images(encoders: Sequence[Encoder], items: Sequence[Item]) -> tuple[list[Floats], Ints]:
    """Return each channel's (images, bins) histograms, and the feature counts over all channels."""
    histograms, feature_counts = [], np.zeros(len(items), np.int64)
    for encoder, progress_range in iterate_with_progress(encoders):
        with progress_range:
            channel_histograms, channel_counts = compute_histograms(encoder, items)
        histograms.append(channel_histograms)
        feature_counts += channel_counts
    return histograms, feature_counts


def create_kernel_source(
    encoders: Sequence[Encoder],
    histograms: Sequence[Floats],
    distance: PairwiseDistance | None = None,
) -> KernelSource:
    """Pair each channel's (images, bins) `histograms` with its metric and its weight."""
    metrics = [encoder.coder.metric for encoder in encoders]
    weights = [encoder.channel.weight for encoder in encoders]
    return KernelSource(histograms, metrics, weights, distance)
