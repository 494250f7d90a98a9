"""An encoder at another α, within the few milliseconds that a dragged slider allows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from vizbow.components import Cost
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.cost import estimate_encoder_cost, estimate_vocabulary_cost
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.vocabulary import compute_vocabulary_key, draw_sample, fit_coder
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.schema import Recipe
from vizbow.runtime.cache import compute_cache_key

_DEFAULT_CODED_CUES = "x", "y"
_NEUTRAL_ALPHA = 0.5
# Rescaled words keep both parts non-zero, so that a mixture's variances stay positive.
_ALPHA_MARGIN = 1e-3


@dataclass(frozen=True)
class AlphaPreview:
    """Derives encoders from `encoder`, the channel of `recipe` fitted to `training`.

    Sampled words are fitted again, which gives the vocabulary of a real fit. Other words are only
    rescaled. Constellations and the weighting always stay as they were learned.
    """

    encoder: Encoder
    training: TrainingSet
    recipe: Recipe
    channel_index: int
    runs_inline: Callable[[Cost], bool]
    """Whether work of this cost may run in the current process."""

    @cached_property
    def is_available(self) -> bool:
        """Whether `create_encoder` needs no fit that `runs_inline` rejects."""
        if self._can_reuse_encoder:
            return True
        recipe = self.create_recipe(_NEUTRAL_ALPHA)
        return self.runs_inline(estimate_encoder_cost(self.training, recipe, self.channel_index))

    def create_recipe(self, alpha: float) -> Recipe:
        """Return `recipe` at `alpha`. A channel without coded cues codes the position."""
        coded = self.recipe.channels[self.channel_index].coded or _DEFAULT_CODED_CUES
        prefix = self.channel_index + 1
        return apply_overrides(self.recipe, {f"{prefix}.alpha": alpha, f"{prefix}.coded": coded})

    def create_encoder(self, alpha: float) -> Encoder:
        """Return the encoder at `alpha`. Raise ValueError unless `is_available`."""
        base, training = self._base_encoder, self.training
        if not self._can_refit_words:
            alpha = min(max(alpha, _ALPHA_MARGIN), 1 - _ALPHA_MARGIN)
        channel = self.create_recipe(alpha).channels[self.channel_index]
        if self._can_refit_words:
            sample = draw_sample(training, channel.stages, base.scaling, base.caches)
            coder = fit_coder(sample, channel.stages, training.seed)
            key = compute_vocabulary_key(training, channel.stages, base.scaling)
        else:
            dimension = base.coder.word_vectors.shape[1]
            squared_scales = base.stages.coordinate_coding.compute_squared_scales(alpha, dimension)
            coder = base.coder.rescale_words(squared_scales)
            key = compute_cache_key(base.vocabulary_key, "rescaled", alpha)
        coding = channel.stages.coordinate_coding
        stages = replace(base.stages, coordinate_coding=coding, coder=coder)
        return replace(base, channel=channel, stages=stages, vocabulary_key=key)

    @cached_property
    def _can_refit_words(self) -> bool:
        stages = self.create_recipe(_NEUTRAL_ALPHA).channels[self.channel_index].stages
        return stages.coder.samples_words and self.runs_inline(
            estimate_vocabulary_cost(self.training, stages, self.encoder.scaling)
        )

    @property
    def _can_reuse_encoder(self) -> bool:
        coding = self.encoder.stages.coordinate_coding
        # At α = 0 or 1, one part of each word is zero and cannot be rescaled.
        return bool(coding.coded) and (self._can_refit_words or 0 < coding.alpha < 1)

    @cached_property
    def _base_encoder(self) -> Encoder:
        if self._can_reuse_encoder:
            return self.encoder
        if not self.is_available:
            raise ValueError("The preview needs a fit whose cost runs_inline rejects.")
        recipe = self.create_recipe(_NEUTRAL_ALPHA)
        return fit_encoder(self.training, recipe, self.channel_index, self.encoder.caches)
