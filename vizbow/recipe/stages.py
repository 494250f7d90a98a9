"""The components that one channel's settings configure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from vizbow.constellations.learner import ConstellationLearner
from vizbow.constellations.objects.learner import ObjectLearner
from vizbow.encoding.base import Coder
from vizbow.encoding.coordinate_coding import CoordinateCoding
from vizbow.encoding.pyramid import Pyramid, count_cells
from vizbow.encoding.registry import CODERS
from vizbow.encoding.saliency import Saliency
from vizbow.encoding.weighting import Weighting
from vizbow.features.base import Extractor
from vizbow.features.registry import EXTRACTORS
from vizbow.vocabulary.cues import Cue
from vizbow.vocabulary.projection import Projection
from vizbow.vocabulary.sampling import compute_sample_size


@dataclass(frozen=True)
class ChannelStages:
    """The stages from an image to a histogram, in order."""

    extractor: Extractor
    projection: Projection
    coordinate_coding: CoordinateCoding
    coder: Coder
    saliency: Saliency
    """Uniform unless the coder's pooling accepts saliency."""
    pyramids: tuple[Pyramid, ...]
    constellation_learner: ConstellationLearner
    object_learner: ObjectLearner
    geometry: bool
    """Whether a constellation's match must have its arrangement, and not only its words."""
    mirror: bool
    weighting: Weighting
    """The identity if the coder's pooling is normalised."""

    @classmethod
    def from_settings(cls, values: Mapping[str, Any]) -> Self:
        """Create the unfitted stages from the settings of a channel."""
        extractor = EXTRACTORS.create_component(values)
        coder = CODERS.create_component({**values, "words": 1} if extractor.is_global else values)
        pooling = coder.pooling
        stages = cls(
            extractor=extractor,
            projection=Projection.from_settings(values),
            coordinate_coding=CoordinateCoding.from_settings(values),
            coder=coder,
            saliency=Saliency.from_settings(values) if pooling.accepts_saliency else Saliency(),
            pyramids=tuple(Pyramid(pyramid.cues, pyramid.levels) for pyramid in values["pyramids"]),
            constellation_learner=ConstellationLearner.from_settings(values),
            object_learner=ObjectLearner.from_settings(values),
            geometry=values["geometry"],
            mirror=values["mirror"],
            weighting=Weighting() if pooling.is_normalised else Weighting.from_settings(values),
        )
        projection = replace(
            stages.projection,
            colour_weight=extractor.colour_weight,
            has_colour_cue="colour" in stages.cues,
        )
        return replace(stages, projection=projection)

    @property
    def cues(self) -> frozenset[Cue]:
        """Every cue that is coded or pooled."""
        pooled_cues = (pyramid.cues for pyramid in self.pyramids)
        return frozenset(self.coordinate_coding.coded).union(*pooled_cues)

    @property
    def cell_count(self) -> int:
        return count_cells(self.pyramids)

    @property
    def has_constellations(self) -> bool:
        return self.constellation_learner.constellations > 0

    @property
    def has_objects(self) -> bool:
        return self.object_learner.objects > 0

    @property
    def needs_labels(self) -> bool:
        """Whether constellations or objects, which are learned class by class, add bins."""
        return self.has_constellations or self.has_objects

    @property
    def uses_code_sums(self) -> bool:
        """Whether histograms come from the coder's fused path, which lists no codes."""
        return self.coder.can_sum_codes and not self.needs_labels

    @property
    def appearance_dimension(self) -> int:
        """An upper bound on the length of a descriptor after the projection."""
        return self.projection.pca or self.extractor.dimension

    @property
    def sample_size(self) -> int:
        """The number of training features from which the vocabulary is learned."""
        return compute_sample_size(
            self.coder.get_sample_size(),
            pca=self.projection.pca,
            samples_words=self.coder.samples_words,
        )

    def list_plugin_digests(self) -> list[str]:
        """Return a digest of each stage that is a user-defined function."""
        digests = self.extractor.get_plugin_digest(), self.coder.get_plugin_digest()
        return [digest for digest in digests if digest]

    def estimate_word_bin_count(self) -> int:
        """Estimate the histogram's length without constellations, before anything is learned."""
        bins_per_word = self.coder.count_bins_per_word(self.appearance_dimension)
        return self.cell_count * self.coder.words * bins_per_word

    def estimate_bin_count(self, class_count: int) -> int:
        """Estimate the histogram's length, constellations and objects included."""
        constellation_count = self.constellation_learner.estimate_bin_count(class_count)
        object_count = self.object_learner.estimate_bin_count(class_count)
        return self.estimate_word_bin_count() + constellation_count + object_count
