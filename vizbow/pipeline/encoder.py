"""One fitted channel: everything that maps an image to a histogram."""

from dataclasses import dataclass, field

from vizbow.constellations.base import BinModel
from vizbow.constellations.model import Constellations
from vizbow.encoding.base import Coder
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.keys import compute_component_key
from vizbow.pipeline.scaling import ImageScaling
from vizbow.recipe.schema import Channel
from vizbow.recipe.stages import ChannelStages
from vizbow.runtime.cache import compute_cache_key
lazy from vizbow.constellations.objects.learned import LearnedObjects


@dataclass(frozen=True)
class Encoder:
    """A channel's fitted stages. `trace_image` and `compute_histograms` apply it to images."""

    channel: Channel
    stages: ChannelStages
    """Like `channel.stages`, with the projection, the coder and the weighting fitted."""
    scaling: ImageScaling
    vocabulary_key: str
    """Identifies the fitted projection and words. It must change whenever they do."""
    constellations: Constellations | None = None
    constellations_key: str = ""
    """Identifies `bin_model`."""
    weighting_key: str = ""
    caches: Caches = field(default=DEFAULT_CACHES, repr=False)
    objects: LearnedObjects | None = None

    @property
    def bin_model(self) -> BinModel | None:
        """The source of the bins after the words': constellations or objects, never both."""
        return self.constellations if self.objects is None else self.objects

    @property
    def coder(self) -> Coder:
        return self.stages.coder

    @property
    def word_count(self) -> int:
        """The number of learned words, which is below the setting if features were scarce."""
        return self.coder.word_count

    @property
    def bins_per_word(self) -> int:
        return self.coder.count_bins_per_word(self.coder.word_vectors.shape[1])

    @property
    def word_bin_count(self) -> int:
        """The number of bins before those of `bin_model`."""
        return self.stages.cell_count * self.word_count * self.bins_per_word

    @property
    def bin_count(self) -> int:
        return self.word_bin_count + (0 if self.bin_model is None else len(self.bin_model))

    @property
    def codes_key(self) -> str:
        """Identifies an image's codes, together with the image."""
        coder_key = compute_component_key(self.coder, "words", "codes")
        # A plugin can change after the words were fitted or saved.
        return compute_cache_key(self.vocabulary_key, coder_key, self.stages.list_plugin_digests())

    @property
    def pooling_key(self) -> str:
        """Identifies an image's unweighted histogram, together with the image."""
        stages = self.stages
        return compute_cache_key(
            self.codes_key,
            compute_component_key(stages.coder),
            compute_component_key(stages.saliency),
            [(pyramid.cues, pyramid.levels) for pyramid in stages.pyramids],
            [stages.mirror, stages.geometry, self.constellations_key],
        )

    @property
    def key(self) -> str:
        """Identifies an image's final histogram, together with the image."""
        return compute_cache_key(self.pooling_key, self.weighting_key)
