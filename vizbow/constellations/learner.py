"""The constellation stage as a component: its settings, its fit and its cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from vizbow.array_types import Ints
from vizbow.components import Component, Cost
from vizbow.constellations import bounds
from vizbow.constellations.model import Constellations
from vizbow.geometry.pose_bins import CELL_COUNT
from vizbow.retrieval.inverted_index import CodedImage
lazy from vizbow.constellations.learning import learn_constellations

_BYTES_PER_FEATURE = 4 * (128 + 4) + 8
_BYTES_PER_CODE_ENTRY = 6
# At the peak of building an index: the per-image postings, their concatenation and its sort.
_BYTES_PER_POSTING = 100
_BYTES_PER_CANDIDATE = 2 * 24
_SECONDS_PER_POSTING = 1.5e-7
_SECONDS_PER_COOCCURRENCE = 2e-9
_SECONDS_PER_VOTE = 7e-9
_SECONDS_PER_POSE_TEST = 1.5e-9
_SECONDS_PER_CELL = 3e-9
_SECONDS_PER_LOOKUP = 2e-8
_SECONDS_PER_TRIPLE = 5e-9
# Selected words are frequent: they have about this × √word_count times the average postings.
_SKEW_FACTOR = 1 / 3
# The fraction of a seed's feature pairs that vote in its cell.
_CELL_HIT_RATE = 0.04


@dataclass(frozen=True)
class ConstellationLearner(Component):
    """Learns `constellations` arrangements of `parts` words for each class."""

    title = "Constellations"
    settings = ("constellations", "parts", "selection", "constellation_keypoints")

    constellations: int = 0
    parts: int = 2
    selection: Literal["frequent", "distinctive"] = "frequent"
    constellation_keypoints: int = 400

    def fit(self, images: Sequence[CodedImage], labels: Ints, word_count: int) -> Constellations:
        """Learn from coded training images and their (images, C) `labels`, of 1, −1 and 0."""
        return learn_constellations(
            images,
            labels,
            word_count,
            count_per_class=self.constellations,
            part_count=self.parts,
            distinctive=self.selection == "distinctive",
            max_keypoints=self.constellation_keypoints,
        )

    def find_inactive_settings(self) -> dict[str, str]:
        return {} if self.constellations else dict.fromkeys(self.settings[1:], "constellations=100")

    def estimate_bin_count(self, class_count: int) -> int:
        """Return an upper bound on the bins that the constellations add to a histogram."""
        return class_count * self.constellations

    def estimate_cost(
        self,
        image_count: int,
        class_count: int,
        word_count: int,
        feature_count: int,
        words_per_feature: float,
    ) -> Cost:
        """Estimate the cost of `fit`, including the memory of the codes but not their time.

        Parameters
        ----------
        feature_count
            The number of features of a typical image.
        words_per_feature
            The number of entries in a feature's code. For soft assignment without a limit on
            neighbours, it can approach `word_count`.
        """
        if not self.constellations or not image_count or not class_count:
            return Cost()
        image_count = min(image_count, class_count * bounds.compute_class_quota(class_count))
        code_length = min(words_per_feature, word_count)
        posting_count, word_postings = self._count_postings(word_count, feature_count, code_length)
        pair_count = min(bounds.MAX_WORD_PAIRS, word_count * (word_count + 1) // 2)
        vote_count = min(pair_count * word_postings**2, bounds.MAX_VOTES_PER_IMAGE)
        bin_count = self.estimate_bin_count(class_count)
        matching = self.estimate_matching_cost(
            class_count, word_count, feature_count, words_per_feature
        )

        # Triples are scored as further cells: one for each two seeds with the same anchor.
        seed_count = bounds.MAX_SEEDS * (self.parts - 2)
        cell_count = pair_count * CELL_COUNT + seed_count * bounds.MAX_SEEDS_PER_ANCHOR
        triple_count = bounds.MAX_SEEDS_PER_ANCHOR / 2 * (_CELL_HIT_RATE * word_postings) ** 2
        seconds_per_seed_posting = (
            _SECONDS_PER_LOOKUP
            + _SECONDS_PER_POSE_TEST * word_postings
            + _SECONDS_PER_TRIPLE * triple_count
        )
        seconds_per_image = (
            _SECONDS_PER_POSTING * posting_count
            + _SECONDS_PER_COOCCURRENCE * posting_count * code_length
            + _SECONDS_PER_VOTE * vote_count
            + seed_count * word_postings * seconds_per_seed_posting
            + _SECONDS_PER_CELL * cell_count
            + matching.seconds
        )
        seconds_per_class = _SECONDS_PER_CELL * (bounds.PEAKS_PER_PAIR * cell_count + word_count**2)

        # Frequent constellations are learned from an index of one class at a time.
        indexed_images = image_count / (1 if self.selection == "distinctive" else class_count)
        candidate_count = (
            pair_count * bounds.PEAKS_PER_PAIR + seed_count * bounds.MAX_TRIPLES_PER_SEED
        )
        memory_bytes = (
            image_count * feature_count * (_BYTES_PER_FEATURE + _BYTES_PER_CODE_ENTRY * code_length)
            + indexed_images * (_BYTES_PER_POSTING * posting_count + 12 * word_count)
            + 16 * max(bounds.CELLS_PER_BLOCK, indexed_images * bounds.MAX_SEEDS_PER_ANCHOR**2)
            + _BYTES_PER_CANDIDATE * candidate_count * class_count
            + 16 * bin_count * (image_count + class_count)  # match rates and occurrence
            + matching.memory_bytes
        )
        return Cost(image_count * seconds_per_image + class_count * seconds_per_class, memory_bytes)

    def estimate_matching_cost(
        self, class_count: int, word_count: int, feature_count: int, words_per_feature: float
    ) -> Cost:
        """Estimate the cost of `count_matches` on one image. See `estimate_cost`."""
        if not self.constellations:
            return Cost()
        code_length = min(words_per_feature, word_count)
        posting_count, word_postings = self._count_postings(word_count, feature_count, code_length)
        pair_seconds = _SECONDS_PER_LOOKUP + _SECONDS_PER_POSE_TEST * word_postings**2
        return Cost(
            _SECONDS_PER_POSTING * posting_count
            + self.estimate_bin_count(class_count) * (self.parts - 1) * pair_seconds,
            _BYTES_PER_POSTING * posting_count
            + 16 * feature_count * code_length  # the feature index and the mask of each code entry
            + 24 * word_postings**2,
        )

    def _count_postings(
        self, word_count: int, feature_count: int, code_length: float
    ) -> tuple[float, float]:
        """Return the postings of one image: in total, and for one word of a constellation."""
        keypoint_count = min(feature_count, self.constellation_keypoints)
        posting_count = keypoint_count * code_length
        word_postings = max(1, _SKEW_FACTOR * word_count**0.5) * posting_count / word_count
        return posting_count, min(word_postings, keypoint_count)
