"""The intermediate results of one image in one channel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.constellations.objects.learner import WORDS_PER_KEYPOINT
from vizbow.data.collection import Item
from vizbow.encoding.partial_sums import (
    PartialCellSums,
    compute_partial_sums,
    pool_partial_sums,
    pool_whole_image,
)
from vizbow.encoding.pyramid import assign_cells
from vizbow.features.base import Features
from vizbow.pipeline.caches import NO_CACHES
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.scaling import NO_SCALING
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plugins.function import PluginError, name_failing_image
from vizbow.runtime.cache import compute_cache_key
from vizbow.vocabulary.codes import Codes
from vizbow.vocabulary.cues import Cue
lazy from vizbow.constellations.objects.detection import Detection, detect_objects
lazy from vizbow.constellations.objects.keypoints import ImageKeypoints
lazy from vizbow.vocabulary.neighbours import find_nearest_words

# A soft code has hundreds of entries, of which only the largest can be seen in a picture.
MAX_DISPLAYED_ENTRIES = 8


@dataclass(frozen=True)
class EncodingTrace:
    """Every step from an image to its histogram. Each is computed when it is first read."""

    encoder: Encoder
    image: WorkingImage
    uses_stored_codes: bool = False
    """Whether the codes come from the disk cache. `features` then has empty descriptors."""
    is_memoised: bool = False
    """Whether the displayed codes and the histogram are shared through the memory cache."""

    @property
    def item(self) -> Item:
        return self.image.item

    @property
    def pixels(self) -> Pixels:
        """(height, width, 3), at the working size."""
        return self.image.pixels

    @cached_property
    def features(self) -> Features:
        """The n local features."""
        if self.uses_stored_codes:
            return self._stored_codes[0]
        return self.image.extract_features(self.encoder.stages)

    @cached_property
    def cues(self) -> dict[Cue, Floats]:
        """An (n,) array in [0, 1] for each available cue."""
        return self.encoder.stages.projection.compute_cues(self.features)

    @cached_property
    def vectors(self) -> Floats:
        """(n, D + d): the projected descriptors with the coded cues appended."""
        stages = self.encoder.stages
        features = self.image.extract_features(stages) if self.uses_stored_codes else self.features
        if stages.extractor.get_plugin_digest():
            features = self._match_descriptor_length(features)
        return stages.coordinate_coding.create_vectors(features, stages.projection)[0]

    @cached_property
    def codes(self) -> Codes:
        """(n, K)"""
        if self.uses_stored_codes:
            return self._stored_codes[1]
        with name_failing_image(self.item.name):
            return self.encoder.coder.encode_vectors(self.vectors)

    @cached_property
    def displayed_codes(self) -> Codes:
        """(n, K): `codes`, reduced to the largest entries if the coder's are long."""
        coder = self.encoder.coder
        if not coder.can_sum_codes:
            return self._memoise("codes", lambda: self.codes)
        return self._memoise("codes", lambda: self._encode_truncated(self.vectors))

    def encode_for_word(self, word: int, min_weight: float) -> Codes:
        """Return `displayed_codes`, faster: a row without `min_weight` on `word` may be empty."""
        coder = self.encoder.coder
        if not coder.can_sum_codes:
            return self.codes
        is_candidate = coder.screen_vectors(self.vectors, word, min_weight)
        return self._encode_truncated(self.vectors[is_candidate]).expand_rows(is_candidate)

    @cached_property
    def weighted_codes(self) -> Codes:
        """(n, K): the codes as they are pooled, times each feature's saliency."""
        saliency = self.encoder.stages.saliency
        if saliency.is_uniform:
            return self.codes
        return self.codes.scale_rows(saliency.compute_weights(self.features, self.image.get_map))

    @cached_property
    def cells(self) -> Ints:
        """(levels, n): each feature's cell at each level."""
        return assign_cells(self.cues, self.encoder.stages.pyramids)

    @cached_property
    def partial_sums(self) -> list[PartialCellSums]:
        """The sums of the codes in the partial cells of each pyramid."""
        stages = self.encoder.stages
        with name_failing_image(self.item.name):
            return compute_partial_sums(self.vectors, self.cues, stages.coder, stages.pyramids)

    @cached_property
    def object_keypoints(self) -> ImageKeypoints:
        """The features as objects are learned from them and matched to them."""
        features, word_vectors = self.features, self.encoder.coder.word_vectors
        if features.angle is None:
            raise ValueError("features.angle is None, but objects require angles.")
        poses = np.column_stack([features.x, features.y, features.radius, features.angle])
        words, _ = find_nearest_words(self.vectors, word_vectors, WORDS_PER_KEYPOINT)
        return ImageKeypoints(poses, self.vectors, words, features.width, features.height)

    @cached_property
    def detections(self) -> list[Detection]:
        """The objects in `pixels`, best first. Empty for a channel without objects."""
        if (objects := self.encoder.objects) is None:
            return []
        return self._memoise(
            "detections", lambda: detect_objects(objects.model, self.object_keypoints)
        )

    @cached_property
    def pooled_histogram(self) -> Floats:
        """(bins,): the word bins, then those of `bin_model`, before mirroring and weighting."""
        stages, bin_model = self.encoder.stages, self.encoder.bin_model
        if stages.uses_code_sums and stages.pyramids:
            return pool_partial_sums(self.partial_sums, stages.pyramids)
        if stages.uses_code_sums:
            with name_failing_image(self.item.name):
                return pool_whole_image(self.vectors, stages.coder)
        pooling = stages.coder.pooling
        vectors = self.vectors if pooling.needs_vectors else None
        word_bins = pooling.pool_codes(vectors, self.weighted_codes, self.cells, stages.cell_count)
        if bin_model is None:
            return word_bins
        learned_bins = bin_model.compute_bins(self, stages.geometry)
        return np.concatenate([word_bins, learned_bins], dtype=np.float32)

    @cached_property
    def mirrored(self) -> EncodingTrace:
        """The trace of the mirror image."""
        return EncodingTrace(self.encoder, self.image.create_mirror_image())

    @cached_property
    def unweighted_histogram(self) -> Floats:
        """(bins,)"""
        if self.encoder.stages.mirror:
            return (self.pooled_histogram + self.mirrored.pooled_histogram) / 2
        return self.pooled_histogram

    @cached_property
    def histogram(self) -> Floats:
        """(bins,): the input of the classifier."""
        weighting = self.encoder.stages.weighting
        return self._memoise(
            "histogram", lambda: weighting.weight_histogram(self.unweighted_histogram)
        )

    @cached_property
    def _stored_codes(self) -> tuple[Features, Codes]:
        def compute_codes() -> tuple[Features, Codes]:
            trace = EncodingTrace(self.encoder, self.image)
            no_descriptors = np.empty((len(trace.features), 0), np.float32)
            return replace(trace.features, descriptors=no_descriptors), trace.codes

        key = compute_cache_key(self.image.key, self.encoder.codes_key)
        return self.image.caches.load_or_compute(key, compute_codes)

    def _match_descriptor_length(self, features: Features) -> Features:
        """Check a plugin's descriptors against the words: it may have changed since the fit."""
        stages, length = self.encoder.stages, features.descriptors.shape[1]
        if (pca := stages.projection.appearance_pca) is not None:
            expected_length = len(pca.mean)
        else:
            dimension = stages.coder.word_vectors.shape[1]
            expected_length = dimension - stages.coordinate_coding.cue_dimension
        if not len(features):
            return replace(features, descriptors=np.empty((0, expected_length), np.float32))
        if length != expected_length:
            raise PluginError(
                f"features={self.encoder.channel.features}",
                f"descriptors have {length} values; expected {expected_length}, as when the "
                "words were learned. Fit the model again.",
                self.item.name,
            )
        return features

    def _encode_truncated(self, vectors: Floats) -> Codes:
        with name_failing_image(self.item.name):
            return self.encoder.coder.encode_truncated(vectors, MAX_DISPLAYED_ENTRIES)

    def _memoise[Result](self, step: str, compute: Callable[[], Result]) -> Result:
        if not self.is_memoised:
            return compute()
        key = f"{step} {self.image.key} {self.encoder.key}"
        return self.image.caches.image_cache.get_or_compute(key, compute)


def trace_image(
    encoder: Encoder, item: Item, *, use_stored_codes: bool = False, memoise: bool = False
) -> EncodingTrace:
    """Return the lazy trace of `item` at its working size.

    Parameters
    ----------
    use_stored_codes
        Keep the codes and the feature poses in the disk cache. For training images.
    memoise
        Keep the displayed codes and the histogram in the memory cache. For pages.
    """
    image = WorkingImage(item, encoder.scaling, encoder.caches)
    return EncodingTrace(encoder, image, use_stored_codes, memoise)


def trace_pixels(encoder: Encoder, pixels: Pixels) -> EncodingTrace:
    """Return the lazy trace of (height, width, 3) `pixels` at their own size, without caching."""
    return EncodingTrace(encoder, WorkingImage(Item.from_pixels(pixels), NO_SCALING, NO_CACHES))
