"""The values of the controls, from which a step's evidence is computed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Literal

from vizbow.array_types import Pixels
from vizbow.data.collection import Collection, Item
from vizbow.data.splits import Split
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import Run, Setup
from vizbow.features.base import Features
from vizbow.inspection.thumbnails import group_by_class
from vizbow.jobs.fitted import fit_encoder_inline
from vizbow.jobs.policy import check_server_cost
from vizbow.metrics.intervals import Interval, compute_mean_interval
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.trace import EncodingTrace, trace_image
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.working_image import WorkingImage
from vizbow.recipe.schema import Channel, Recipe
from vizbow.retrieval.options import SearchOptions
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.parallel import map_parallel

Counterpart = Literal["another-class", "shuffled", "turned", "grey"]
"""The image with whose histogram that of the selected image is compared."""


class FeaturelessImageError(InputError):
    """The selected image has no features to show."""

    def __init__(self, item: Item) -> None:
        super().__init__(f"{item.name} is too small or too plain to have features.")


@dataclass(frozen=True)
class LessonContext:
    """The app's controls, optionally with the overrides of one case.

    Reading `encoder` or `trace` bypasses the cost limits, which `runner.compute_evidence` checks.
    """

    collection: Collection = field(repr=False)
    split: Split = field(repr=False)
    item: Item
    recipe: Recipe
    seed: int = 0
    channel_index: int = 0
    case_name: str = ""
    seed_offset: int = 0
    """Added to `seed` for the fit, but not for the collection or its split."""
    max_test_count: int = 0
    counterpart: Counterpart = "another-class"
    search_options: SearchOptions = field(default_factory=SearchOptions)
    job_encoder: Encoder | None = field(default=None, repr=False)
    """The encoder, if a job has fitted it."""
    job_run: Run | None = field(default=None, repr=False)
    """The run on all test images, if a job has computed it."""

    @cached_property
    def key(self) -> str:
        """A hash of everything that the evidence depends on."""
        return compute_cache_key(
            [self.collection.digest, self.training_set.images_key, self.item.name],
            self.recipe.model_dump(mode="json"),
            self.recipe.list_plugin_digests(),
            self.recipe.list_weights_digests(),
            [self.training_set.seed, self.channel_index],
            [self.case_name, self.max_test_count, self.counterpart, repr(self.search_options)],
        )

    @cached_property
    def experiment(self) -> Experiment:
        """The experiment on the whole split."""
        seed = self.seed + self.seed_offset
        setup = Setup(source=self.collection.source, recipe=self.recipe, seed=seed, fold=0)
        return Experiment(setup, self.collection, self.split)

    @property
    def training_set(self) -> TrainingSet:
        return self.experiment.training_set

    @property
    def channel(self) -> Channel:
        return self.recipe.channels[self.channel_index]

    @property
    def scaling(self) -> ImageScaling:
        return self.training_set.get_scaling(self.recipe)

    @property
    def pixels(self) -> Pixels:
        """The selected image, of shape (height, width, 3), at its working size."""
        return self.read_pixels(self.item)

    @cached_property
    def encoder(self) -> Encoder:
        return self.job_encoder or fit_encoder_inline(
            self.training_set, self.recipe, self.channel_index
        )

    @cached_property
    def trace(self) -> EncodingTrace:
        """The trace of the selected image. Raises FeaturelessImageError if it has no features."""
        trace = trace_image(self.encoder, self.item, memoise=True)
        if not len(trace.features):
            raise FeaturelessImageError(self.item)
        return trace

    @cached_property
    def test_items(self) -> tuple[Item, ...]:
        """At most `max_test_count` test images, taken from the classes in round-robin order."""
        if not self.split.test:
            raise InputError("No image is left to test on: a class needs two different images.")
        interleaved = chain.from_iterable(zip_longest(*group_by_class(self.split.test).values()))
        return tuple(islice(dict.fromkeys(filter(None, interleaved)), self.max_test_count))

    @property
    def sample_note(self) -> str:
        """The sentence that states the sample behind the measurements."""
        return f"{len(self.test_items)} test images, 95% intervals."

    def read_pixels(self, item: Item) -> Pixels:
        """Return `item` as an array of shape (height, width, 3), at its working size."""
        return WorkingImage(item, self.scaling).pixels

    def extract_features(self, *, angles: bool = False) -> Features:
        """Return the selected image's features. Raise InputError if the server may not do so."""
        stages = self.channel.stages
        size = self.scaling.compute_size(self.item.size)
        check_server_cost(stages.extractor.estimate_cost(*size))
        return WorkingImage(self.item, self.scaling).extract_features(stages, angles=angles)

    def compute_test_means(
        self, measure_image: Callable[[Item], dict[str, float]]
    ) -> dict[str, Interval]:
        """Average each value of `measure_image` over the test images. Empty results are skipped."""
        _ = self.encoder  # Fit on all cores, and not inside one worker thread.
        results = list(filter(None, map_parallel(measure_image, self.test_items, "Measuring")))
        if not results:
            raise InputError("The test images have no features to measure.")
        return {
            name: compute_mean_interval([result[name] for result in results]) for name in results[0]
        }
