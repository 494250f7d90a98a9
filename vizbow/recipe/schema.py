"""Every setting of the method, declared once with its range, its help text and its stage."""

from functools import lru_cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from vizbow.classifiers.base import Classifier
from vizbow.classifiers.registry import CLASSIFIERS
from vizbow.components import Component, Registry
from vizbow.encoding.registry import CODERS
from vizbow.features.backbones.weights import DEFAULT_BACKBONE
from vizbow.features.registry import EXTRACTORS
from vizbow.limits import MAX_BINS, MAX_SIDE, MAX_WORDS
from vizbow.recipe.stages import ChannelStages
from vizbow.vocabulary.cues import Cue

Stage = Literal["features", "words", "codes", "pooling", "constellations", "weighting", "classify"]
"""The stages in order. A changed setting invalidates its stage and all later ones."""

REGISTRIES: frozendict[str, Registry[Any]] = frozendict(
    {registry.setting: registry for registry in (EXTRACTORS, CODERS, CLASSIFIERS)}
)
"""The registry of each setting that names a component."""
ALLOW_MISSING_PLUGINS = "allow missing plugins"
"""The validation context of a recipe that is only displayed, such as a stored run's."""


def _declare_setting(default: Any, stage: Stage, title: str, help_text: str, **bounds: Any) -> Any:
    return Field(
        default, title=title, description=help_text, json_schema_extra={"stage": stage}, **bounds
    )


def _require_registered(registry: Registry[Any]) -> AfterValidator:
    def check_name(name: str, info: ValidationInfo) -> str:
        may_be_missing = registry.accepts_plugins and info.context == ALLOW_MISSING_PLUGINS
        if name not in registry and not may_be_missing:
            raise ValueError(registry.format_requirement())
        return name

    return AfterValidator(check_name)


def list_constellation_components() -> dict[str, list[str]]:
    """Return the values of `features` and of `coding` that constellations can use."""
    return {
        "features": [name for name, kind in EXTRACTORS.items() if kind.detects_keypoints],
        "coding": [name for name, kind in CODERS.items() if kind().supports_constellations],
    }


def format_choices(setting: str, values: list[str]) -> str:
    """Return alternatives such as "coding=hard or coding=soft"."""
    return " or ".join(f"{setting}={value}" for value in values)


@lru_cache(256)
def _create_stages(channel: Channel, *component_classes: object) -> ChannelStages:
    """`component_classes` are part of the cache key, because a plugin can be redefined."""
    return ChannelStages.from_settings(dict(channel))


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class PyramidSettings(_Settings):
    """A partition of the features into cells. Level n divides each cue into n equal intervals."""

    cues: tuple[Cue, ...] = Field(min_length=1, max_length=3)
    levels: tuple[Annotated[int, Field(ge=1, le=32)], ...] = Field(
        (1, 2, 3), min_length=1, max_length=8
    )

    @model_validator(mode="after")
    def _check_cues(self) -> Self:
        if len(set(self.cues)) < len(self.cues):
            raise ValueError("a pyramid names the same cue twice")
        return self


class Channel(_Settings):
    """The settings of the stages from an image to one histogram."""

    features: Annotated[str, _require_registered(EXTRACTORS)] = _declare_setting(
        "sift",
        "features",
        "Features",
        "On a grid: grey or opponent-colour SIFT, histograms of curvature, or colour statistics. "
        "Otherwise pairs of regions, or SIFT at its own keypoints, or at fainter and larger ones "
        "for objects. Or the patches of a pretrained network.",
    )
    grid: Literal["paper", "fine"] = _declare_setting(
        "paper",
        "features",
        "Grid",
        "The paper's four scales, or a finer grid that starts from smaller patches.",
    )
    patches: int = _declare_setting(
        16_000,
        "features",
        "Patches",
        "About how many patches the fine grid takes from an image.",
        ge=100,
        le=50_000,
    )
    patch_size: float = _declare_setting(
        0.0,
        "features",
        "Patch size",
        "The width of the fine grid's smallest patches, as a share of the image's size. "
        "0 makes them 16 pixels wide in every image.",
        ge=0,
        le=0.5,
    )
    joint_planes: bool = _declare_setting(
        False,
        "features",
        "Normalise planes together",
        "Opponent SIFT keeps how strong its colour edges are beside those of intensity.",
    )
    rotation_normalised: bool = _declare_setting(
        False,
        "features",
        "Turn with the patch",
        "Describe each grid patch in the frame of its dominant angle, so rotation is ignored.",
    )
    backbone: str = _declare_setting(
        DEFAULT_BACKBONE,
        "features",
        "Backbone",
        "A DINOv2, ViT or ResNet model: its name on the Hugging Face hub, or a local directory.",
        min_length=1,
        max_length=1000,
    )
    backbone_side: int = _declare_setting(
        224,
        "features",
        "Network input",
        "The image is resized to a square of this side. A larger one has more patches.",
        ge=64,
        le=896,
    )
    backbone_output: Literal["patches", "pooled"] = _declare_setting(
        "patches",
        "features",
        "Network output",
        "A descriptor for each patch, or the network's one pooled descriptor of the image.",
    )

    root: bool = _declare_setting(
        False,
        "words",
        "RootSIFT",
        "Take the square root of each descriptor, so that strong edges count for less.",
    )
    pca: int = _declare_setting(
        0,
        "words",
        "PCA dimensions",
        "Keep this many principal components of the descriptor. 0 keeps it as it is.",
        ge=0,
        le=384,
    )
    words: int = _declare_setting(
        1000, "words", "Words", "The size of the vocabulary.", ge=2, le=MAX_WORDS
    )
    vocabulary: Literal["sampled", "k-means"] = _declare_setting(
        "sampled",
        "words",
        "Vocabulary",
        "Words are training descriptors picked at random, or the centres of k-means.",
    )
    coding: Annotated[str, _require_registered(CODERS)] = _declare_setting(
        "soft",
        "words",
        "Coding",
        "How a feature is expressed in words: as weights on the near ones, as a reconstruction "
        "from a few, or as its residual from them.",
    )
    coded: tuple[Cue, ...] = _declare_setting(
        (), "words", "Coded cues", "Cues appended to the descriptor, with weight α."
    )
    alpha: float = _declare_setting(
        0.764,
        "words",
        "α",
        "The share of the squared distance that the coded cues get. The descriptor gets 1 − α.",
        ge=0,
        le=1,
    )
    wrap_angles: bool = _declare_setting(
        True,
        "words",
        "Angles wrap",
        "Code an angle as a point on a circle. The paper appends the raw number.",
    )
    sigma: Literal["fitted", "equation-4", "cluster-radius"] = _declare_setting(
        "fitted",
        "words",
        "σ",
        "How the width of soft assignment is found: by least reconstruction error, by "
        "equation 4 from the plain descriptors' width, or as the mean cluster radius.",
    )

    sigma_scale: float = _declare_setting(
        1.0,
        "codes",
        "σ multiplier",
        "Above 1 votes spread wider; below 1 they sharpen.",
        ge=0.05,
        le=10,
    )
    neighbours: int = _declare_setting(
        0,
        "codes",
        "Nearest words",
        "A code uses this many nearest words. 0 leaves the number to the coding.",
        ge=0,
        le=256,
    )
    beta: float = _declare_setting(
        0.3,
        "codes",
        "β",
        "The L1 penalty of a sparse code. Higher uses fewer words.",
        ge=0.02,
        le=2,
    )

    pyramids: tuple[PyramidSettings, ...] = _declare_setting(
        (),
        "pooling",
        "Pyramids",
        "Pooled cues: each cell gets a histogram of its own.",
        max_length=4,
    )
    mirror: bool = _declare_setting(
        False,
        "pooling",
        "Mirror",
        "Average the histogram with the mirror image's, so that left and right are ignored.",
    )
    favour_contrast: float = _declare_setting(
        0.0,
        "pooling",
        "Favour contrast",
        "Weight each feature's residual by the local contrast to this power.",
        ge=0,
        le=4,
    )
    favour_foreground: float = _declare_setting(
        0.0,
        "pooling",
        "Favour the foreground",
        "Weight each feature's residual by how much its colour belongs to the centre of the image "
        "and not to the border, to this power.",
        ge=0,
        le=8,
    )
    intra_normalisation: float = _declare_setting(
        0.0,
        "pooling",
        "Intra-normalisation",
        "Divide each word's residuals by their norm to this power. At 1 all words count equally.",
        ge=0,
        le=1,
    )

    constellations: int = _declare_setting(
        0,
        "constellations",
        "Constellations a class",
        "Learned arrangements of words, appended to the histogram as extra words.",
        ge=0,
        le=2000,
    )
    parts: int = _declare_setting(
        2, "constellations", "Parts", "Pairs, or triples grown from pairs.", ge=2, le=3
    )
    selection: Literal["frequent", "distinctive"] = _declare_setting(
        "frequent",
        "constellations",
        "Selection",
        "Keep a class's most frequent constellations, as the paper does, or those that best "
        "tell it from the other classes.",
    )
    geometry: bool = _declare_setting(
        True,
        "constellations",
        "Check geometry",
        "Off is a control: the same words must occur together, in any arrangement.",
    )
    constellation_keypoints: int = _declare_setting(
        400,
        "constellations",
        "Keypoints that take part",
        "Only this many keypoints of an image, the largest, can be parts of a constellation.",
        ge=3,
        le=4000,
    )
    objects: int = _declare_setting(
        0,
        "constellations",
        "Object views a class",
        "Grow up to this many constellations of many parts for each class, one for each view of "
        "its object. 0 learns no objects.",
        ge=0,
        le=4,
    )
    object_parts: int = _declare_setting(
        800,
        "constellations",
        "Parts of an object",
        "The most parts that one view has. Fewer match faster, and miss more objects.",
        ge=8,
        le=2000,
    )
    false_positive_rate: float = _declare_setting(
        0.03,
        "constellations",
        "False positive rate",
        "The detection threshold aims to report an object in this share of the images that have "
        "none.",
        ge=0.0001,
        le=0.5,
    )

    stop_list: float = _declare_setting(
        0.0,
        "weighting",
        "Stop list",
        "Drop this share of the words, the most frequent ones.",
        ge=0,
        le=0.5,
    )
    tf_idf: bool = _declare_setting(
        False, "weighting", "tf-idf", "Weigh each bin by how rare it is in the training images."
    )
    power: float = _declare_setting(
        1.0,
        "weighting",
        "Power",
        "Raise each bin to this power. 0.5 stops a repeated pattern from dominating.",
        ge=0.1,
        le=1,
    )
    constellation_weight: float = _declare_setting(
        0.0,
        "weighting",
        "Constellation weight",
        "The constellations' share of the histogram. 0 appends their raw counts, as the paper "
        "does.",
        ge=0,
        le=1,
    )
    constellation_contrast: bool = _declare_setting(
        False,
        "weighting",
        "Constellation contrast",
        "Measure each constellation against its mean in the training images, so that one which "
        "is common everywhere does not drown the rare ones.",
    )

    weight: float = _declare_setting(
        1.0,
        "classify",
        "Channel weight",
        "This channel's weight in the average of the kernels.",
        gt=0,
        le=100,
    )

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if len(set(self.coded)) < len(self.coded):
            raise ValueError("the same cue is coded twice")
        if self.missing_plugins:
            return self
        for setting, names in list_constellation_components().items():
            if self.constellations and getattr(self, setting) not in names:
                raise ValueError(f"constellations need {format_choices(setting, names)}")
        if self.stages.extractor.is_global and not self.stages.coder.pooling.needs_vectors:
            names = [name for name, kind in CODERS.items() if kind().pooling.needs_vectors]
            raise ValueError(
                f"one pooled descriptor needs {format_choices('coding', names)}, as in the preset "
                "dinov2-pooled"
            )
        if self.objects and (requirements := self.list_object_requirements()):
            raise ValueError(f"objects need {', and '.join(requirements)}")
        if (bin_count := self.stages.estimate_word_bin_count()) > MAX_BINS:
            raise ValueError(
                f"the histogram would have {bin_count:,} bins, and the limit is {MAX_BINS:,}; "
                "use fewer words or levels"
            )
        return self

    def list_object_requirements(self) -> list[str]:
        """Return the assignments that this channel lacks for learning objects.

        Parts are compared in plain RootSIFT, and are matched to mirror images already.
        """
        requirements = [
            format_choices(setting, names)
            for setting, names in list_constellation_components().items()
            if getattr(self, setting) not in names
        ]
        is_violated = {
            "root=true": not self.root,
            "pca=0": self.pca,
            "no coded cues": self.coded,
            "mirror=false": self.mirror,
            "constellations=0": self.constellations,
        }
        return requirements + [text for text, violated in is_violated.items() if violated]

    @property
    def stages(self) -> ChannelStages:
        """The unfitted components that these settings configure."""
        return _create_stages(self, EXTRACTORS.get(self.features), CODERS.get(self.coding))

    @property
    def missing_plugins(self) -> list[str]:
        """Assignments such as "features=mine" that name no registered component."""
        names = {EXTRACTORS.setting: self.features, CODERS.setting: self.coding}
        return [f"{key}={name}" for key, name in names.items() if name not in REGISTRIES[key]]


class Recipe(_Settings):
    """One or more channels, and a classifier over the average of their kernels."""

    channels: tuple[Channel, ...] = Field(default=(Channel(),), min_length=1, max_length=8)
    classifier: Annotated[str, _require_registered(CLASSIFIERS)] = _declare_setting(
        "kda",
        "classify",
        "Classifier",
        "Discriminant analysis on the χ² kernel, a linear SVM, linear ridge regression, or the "
        "nearest neighbour by cosine.",
    )
    learn_weights: bool = _declare_setting(
        False,
        "classify",
        "Learn channel weights",
        "Adjust the channels' weights so that each training image is best predicted from the rest.",
    )
    regularisation: float = _declare_setting(
        0.1,
        "classify",
        "Regularisation",
        "Higher fits the training images less closely. It is δ, or the SVM's 1/C.",
        ge=1e-6,
        le=1000,
    )
    max_side: int = _declare_setting(
        0,
        "features",
        "Longest side",
        "Larger images are reduced to this many pixels, and tiny ones are enlarged towards it. "
        "0 learns it from the training images, or is 640 with objects.",
        ge=0,
        le=MAX_SIDE,
    )

    @property
    def has_objects(self) -> bool:
        return any(channel.objects for channel in self.channels)

    @property
    def missing_plugins(self) -> list[str]:
        return sorted({name for channel in self.channels for name in channel.missing_plugins})

    def list_plugin_digests(self) -> list[str]:
        """Return a digest of each user-defined function that the recipe runs."""
        all_stages = [channel.stages for channel in self.channels]
        return [digest for stages in all_stages for digest in stages.list_plugin_digests()]

    def list_weights_digests(self) -> list[str]:
        """Return a digest of each set of pretrained weights that the recipe reads."""
        digests = (channel.stages.extractor.get_weights_digest() for channel in self.channels)
        return [digest for digest in digests if digest]

    def check_weights(self) -> None:
        """Raise InputError if a channel needs pretrained weights that cannot be used here."""
        for channel in self.channels:
            channel.stages.extractor.require_weights()

    def create_classifier(self) -> Classifier:
        """Return the unfitted classifier."""
        return CLASSIFIERS.create_component(dict(self))

    def select_channel(self, channel_index: int) -> Self:
        """Return this recipe with only the channel at `channel_index`."""
        return self.model_copy(update={"channels": (self.channels[channel_index],)})


FIELDS = frozendict(Channel.model_fields | Recipe.model_fields)
"""The declaration of each setting, with its `title`, `description` and bounds."""


def get_stage(setting: str) -> Stage:
    """Return the first stage that `setting` affects."""
    field: Any = FIELDS[setting]
    return field.json_schema_extra["stage"]


def list_choices(setting: str) -> tuple[str, ...]:
    """Return the values of a setting that names one of several, or () for any other setting."""
    if setting in REGISTRIES:
        return tuple(REGISTRIES[setting])
    annotation = FIELDS[setting].annotation
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def get_component_settings(component: Component, *stages: Stage) -> dict[str, Any]:
    """Return the settings that `component` declares: those of `stages`, if any are given."""
    return {
        name: getattr(component, name)
        for name in component.settings
        if not stages or get_stage(name) in stages
    }
