"""Learned constellations, with their instances in training images and their votes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Bools, Floats, Ints, Pixels
from vizbow.constellations.bounds import select_voting_images
from vizbow.constellations.cooccurrence import CooccurrenceMatrix
from vizbow.constellations.model import Constellations
from vizbow.data.collection import Item
from vizbow.geometry.pose_bins import BIN_COUNT, EQUAL_SCALE_BIN, GRID_SHAPE
from vizbow.inspection.budget import (
    MAX_POSTINGS,
    ScanPlan,
    estimate_code_length,
    get_bounded_codes,
    limit_image_size,
    plan_scan,
)
from vizbow.inspection.features import get_poses
from vizbow.inspection.matches import (
    ImageMatches,
    find_bounded_matches,
    get_constellations,
    select_typical_matches,
)
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.keys import compute_images_key
from vizbow.pipeline.trace import MAX_DISPLAYED_ENTRIES, EncodingTrace, trace_image, trace_pixels
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.working_image import WorkingImage
from vizbow.retrieval.inverted_index import (
    CodedImage,
    InvertedIndex,
    build_inverted_index,
    select_largest_features,
)
from vizbow.runtime.cache import compute_cache_key
lazy from vizbow.constellations.voting import compute_geometry_votes
lazy from vizbow.geometry.poses import compute_relative_pose, create_poses, get_pose

_MAX_SEARCHED_IMAGES = 40
_MAX_MATCHES_PER_IMAGE = 12
_MAX_COOCCURRENCE_WORDS = 64
_MAX_COMPLETE_CODE_LENGTH = 32
_MAX_PAIR_VOTES = 50_000_000


class Instance(NamedTuple):
    """One match of a constellation in a training image."""

    item: Item
    poses: Floats
    """(parts, 4): x, y, radius and angle at the catalogue's working size, the anchor first."""

    def measure_relation(self) -> tuple[float, float, float]:
        """Return the second part's orientation and bearing in degrees, and its size ratio."""
        poses = create_poses(*self.poses.T)
        orientation, bearing, scale = compute_relative_pose(get_pose(poses, 0), get_pose(poses, 1))
        degrees = np.array([orientation, bearing]) * 360 / BIN_COUNT % 360
        return degrees[0], degrees[1], 2 ** (float(scale) - EQUAL_SCALE_BIN)


class VoteStatistics(NamedTuple):
    """The votes from which one constellation was learned."""

    encoder: Encoder
    classes: tuple[str, ...]
    constellation_index: int
    words: Ints
    """(m,), ascending: the most frequent words of its class, and its own."""
    cooccurrence: Floats
    """(m, m), upper triangular: the votes for each pair of `words` in its class."""
    pose_votes: Floats
    """(parts − 1, 2, 8, 8, 8): for the anchor's word and each other part's, the mean votes per
    feature pair in its class, and in the other classes."""

    @property
    def constellations(self) -> Constellations:
        return get_constellations(self.encoder)

    @property
    def word_count(self) -> int:
        return self.encoder.word_count

    @property
    def part_words(self) -> Ints:
        """(parts,), the anchor's first."""
        return self.constellations.words[self.constellation_index, : len(self.pose_votes) + 1]

    @property
    def pair_votes(self) -> float:
        """The entry of `cooccurrence` for the first two parts."""
        return float(self.cooccurrence[*np.searchsorted(self.words, self.part_words[:2])])


@dataclass(frozen=True)
class ConstellationCatalogue:
    """The constellations of `encoder`, which was fitted to `training`.

    Every pass over the training images is within `SCAN_BUDGET`, and samples them if needed.
    """

    encoder: Encoder
    training: TrainingSet

    @property
    def constellations(self) -> Constellations:
        return get_constellations(self.encoder)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.training.classes

    @property
    def scan_bytes(self) -> float:
        """The peak memory of one pass over the training images."""
        return self._plan.memory_bytes

    def get_class_indices(self, label: str) -> Ints:
        """Return the indices of the constellations of class `label`, by rank."""
        return np.flatnonzero(self.constellations.classes == self.classes.index(label))

    def read_pixels(self, item: Item) -> Pixels:
        """Return `item` at the working size, which is reduced if the encoder's is too costly."""
        return WorkingImage(item, self._plan.encoder.scaling, self.encoder.caches).pixels

    def match_pixels(self, pixels: Pixels, indices: Ints) -> ImageMatches:
        """Find the constellations at `indices` in (height, width, 3) `pixels`, at their size."""
        pixels = limit_image_size(self.encoder, pixels)
        return self._match_trace(trace_pixels(self.encoder, pixels), indices)

    def match_item(self, item: Item, indices: Ints) -> ImageMatches:
        """Like `match_pixels` for `read_pixels(item)`, with cached features."""
        return self._match_trace(trace_image(self._plan.encoder, item), indices)

    def find_instances(self, index: int) -> list[Instance]:
        """Return one match from each searched image of its class, the most typical first."""
        rows = np.flatnonzero(self._get_class_mask(index))[:_MAX_SEARCHED_IMAGES]
        items = [self._voting_items[row] for row in rows[: self._plan.image_count]]
        cache, part_count = self.encoder.caches.image_cache, self.constellations.count_parts(index)

        def search_images() -> list[tuple[int, Floats]]:
            images_key = self._compute_key("coded images", items)
            images = cache.get_or_compute(images_key, lambda: self._encode_images(items))
            image_indices, poses, weights = [], [], []
            for image_index, (features, codes) in enumerate(images):
                matches = find_bounded_matches(self.encoder, features, codes, np.array([index]))
                best = np.argsort(-matches.weights)[:_MAX_MATCHES_PER_IMAGE]
                image_indices += [image_index] * len(best)
                poses += list(get_poses(features, matches.parts[best, :part_count]))
                weights += list(matches.weights[best])
            if not poses:
                return []
            typical = select_typical_matches(*map(np.array, (image_indices, poses, weights)))
            return [(image_indices[row], poses[row].copy()) for row in typical]

        key = self._compute_key(f"instances {index} {self.encoder.stages.geometry}", items)
        return [
            Instance(items[row], poses) for row, poses in cache.get_or_compute(key, search_images)
        ]

    def compute_statistics(self, index: int) -> VoteStatistics:
        """Recount the votes of both learning phases for the words of constellation `index`."""
        inverted_index, in_class = self._load_inverted_index(self._get_class_mask(index))
        part_words = self.constellations.words[index, : self.constellations.count_parts(index)]
        class_weights = inverted_index.weights * in_class[inverted_index.images]
        totals = np.bincount(inverted_index.get_words(), class_weights)
        words = np.union1d(np.argsort(-totals)[:_MAX_COOCCURRENCE_WORDS], part_words)
        cooccurrence = CooccurrenceMatrix(inverted_index, in_class).compute_block(words, words)

        pairs = np.array([(part_words[0], word) for word in part_words[1:]])
        pair_counts = np.maximum(inverted_index.feature_counts, 1)[:, None, None] ** 2
        rates = compute_geometry_votes(inverted_index, pairs) / pair_counts
        means = [rates[mask].sum(axis=0) / max(mask.sum(), 1) for mask in (in_class, ~in_class)]
        pose_votes = np.stack(means, axis=1).reshape(len(pairs), 2, *GRID_SHAPE)
        return VoteStatistics(
            self.encoder, self.classes, index, words, np.triu(cooccurrence), pose_votes
        )

    def _match_trace(self, trace: EncodingTrace, indices: Ints) -> ImageMatches:
        codes = get_bounded_codes(trace, len(trace.features) * _MAX_COMPLETE_CODE_LENGTH)
        matches = find_bounded_matches(self.encoder, trace.features, codes, indices)
        return ImageMatches(trace.pixels, trace.features, matches)

    @cached_property
    def _voting_rows(self) -> Ints:
        return select_voting_images(self.training.labels)

    @cached_property
    def _voting_items(self) -> list[Item]:
        return [self.training.items[row] for row in self._voting_rows]

    @cached_property
    def _truncates_codes(self) -> bool:
        is_long = estimate_code_length(self.encoder) > _MAX_COMPLETE_CODE_LENGTH
        return self.encoder.coder.can_sum_codes and is_long

    @cached_property
    def _plan(self) -> ScanPlan:
        """The scan, further limited by the postings and the pair votes of the largest image."""
        plan = plan_scan(self.encoder, self._voting_items)
        sizes = {plan.encoder.scaling.compute_size(item.size) for item in self._voting_items}
        extractor = self.encoder.stages.extractor
        feature_count = max((extractor.estimate_feature_count(*size) for size in sizes), default=0)
        code_length = estimate_code_length(self.encoder)
        if self._truncates_codes:
            code_length = MAX_DISPLAYED_ENTRIES
        postings = max(min(feature_count, self.constellations.max_keypoints) * code_length, 1)
        pair_votes = (postings / self.encoder.word_count) ** 2
        max_count = int(min(MAX_POSTINGS / postings, _MAX_PAIR_VOTES / pair_votes))
        return plan._replace(image_count=max(min(plan.image_count, max_count), 2))

    def _get_class_mask(self, index: int) -> Bools:
        """Return whether each voting image has the class of constellation `index`."""
        return self.training.labels[self._voting_rows, self.constellations.classes[index]] > 0

    def _load_inverted_index(self, in_class: Bools) -> tuple[InvertedIndex, Bools]:
        """Return an index of the voting images, and `in_class` for the images that it holds."""
        # If not all images fit the plan, the class and the other classes get equal numbers.
        ranks = np.where(in_class, in_class.cumsum(), (~in_class).cumsum())
        rows = np.sort(np.argsort(ranks, kind="stable")[: self._plan.image_count])
        items = [self._voting_items[row] for row in rows]

        def build_index() -> InvertedIndex:
            return build_inverted_index(
                self._encode_images(items),
                self.encoder.word_count,
                self.constellations.max_keypoints,
            )

        key = self._compute_key("inverted index", items)
        return self.encoder.caches.model_cache.get_or_compute(key, build_index), in_class[rows]

    def _encode_images(self, items: list[Item]) -> list[CodedImage]:
        """Return the poses and codes of the keypoints that can be parts, without descriptors."""

        def encode_image(item: Item) -> CodedImage:
            is_truncated = self._truncates_codes
            trace = trace_image(self._plan.encoder, item, use_stored_codes=not is_truncated)
            codes = trace.displayed_codes if is_truncated else trace.codes
            is_part = select_largest_features(trace.features, self.constellations.max_keypoints)
            features = replace(trace.features, descriptors=np.empty((len(is_part), 0), np.float32))
            return features.select(is_part), codes.select_rows(is_part)

        return self._plan.map_images(encode_image, items, "Encoding images")

    def _compute_key(self, result_name: str, items: list[Item]) -> str:
        return compute_cache_key(
            result_name,
            compute_images_key(items),
            self.encoder.codes_key,
            self.encoder.constellations_key,
            self._plan.encoder.scaling.max_side,
        )
