"""Model and encoder files.

Each component names its own arrays in `get_arrays`. Those of channel i are stored under a prefix:

====================  ===================================================================
Prefix                Arrays
====================  ===================================================================
(none)                header, shares, scales, coefficients, biases; temperature, if calibrated
`i.`                  references
`i.embedding.`        colour_mean, colour_axes, colour_quantiles, mean, axes
`i.codebook.`         words, sigma, priors, variances
`i.constellations.`   words, cells, classes, ranks, occurrence, keypoints; or none
`i.objects.`          those of `constellations/objects/validation.py`; or none
`i.weighting.`        word_factors, constellation_factors, constellation_means; or none
`i.weights.`          digest, revision: of a pretrained backbone; or none
`i.fingerprints.`     features, coding: one for each stage that is a plugin
====================  ===================================================================
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from vizbow.components import PLUGIN_HINT
from vizbow.constellations.model import Constellations
from vizbow.errors import InputError
from vizbow.evaluation.record import Record
from vizbow.limits import MAX_SIDE
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.keys import get_encoding_version
from vizbow.pipeline.labels import LabelType, parse_labels
from vizbow.pipeline.model import Model
from vizbow.pipeline.scaling import ImageScaling
from vizbow.recipe.schema import Channel, Recipe
from vizbow.recipe.validation import format_validation_error
from vizbow.runtime.atomic import open_atomic
from vizbow.runtime.cache import compute_cache_key
from vizbow.storage.array_archive import read_archive, write_archive
from vizbow.storage.envelope import parse_document, serialize_document
from vizbow.storage.model_checks import check_encoder, check_model
from vizbow.storage.plugin_fingerprints import check_fingerprints, compute_fingerprints
from vizbow.storage.weights_revision import check_revision, get_revision_arrays
from vizbow.vocabulary.stored_arrays import StoredArrays
lazy from vizbow.constellations.objects.learned import LearnedObjects

_PREFIXES = frozendict(
    projection="embedding.",
    coder="codebook.",
    constellations="constellations.",
    objects="objects.",
    weighting="weighting.",
    fingerprints="fingerprints.",
    weights="weights.",
)


class _ScalingHeader(Record):
    max_side: int = Field(ge=1, le=MAX_SIDE)
    legacy_pipeline: bool = False
    """True for a model of format version 1, which enlarges no image."""

    @property
    def scaling(self) -> ImageScaling:
        return ImageScaling(self.max_side, self.legacy_pipeline)


class _EncoderHeader(_ScalingHeader):
    channel: Channel


class _ModelHeader(_ScalingHeader):
    recipe: Recipe
    classes: tuple[str, ...] = Field(min_length=1)
    seed: int = Field(default=0, ge=0)
    label_type: LabelType = "str"
    tie_order: tuple[int, ...] = ()

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if len(self.classes) < 2 and not self.recipe.has_objects:
            raise ValueError("a model without objects needs at least 2 classes")
        if len(np.unique(parse_labels(self.classes, self.label_type))) < len(self.classes):
            raise ValueError("a class name occurs twice")
        if self.tie_order and sorted(self.tie_order) != list(range(len(self.classes))):
            raise ValueError("tie_order is not a permutation of the class indices")
        return self


def save_model(model: Model, path: Path) -> None:
    """Write `model` to `path` atomically."""
    with open_atomic(path) as file:
        write_model(model, file)


def write_model(model: Model, file: BinaryIO) -> None:
    """Write `model` to an open binary file."""
    header = _ModelHeader(
        recipe=model.recipe,
        classes=model.classes,
        max_side=model.scaling.max_side,
        legacy_pipeline=model.scaling.is_legacy,
        seed=model.seed,
        label_type=model.label_type,
        tie_order=model.tie_order,
    )
    arrays = model.classifier.get_arrays() if len(model.classes) > 1 else {}
    for index, encoder in enumerate(model.encoders):
        arrays |= _add_prefix(_get_encoder_arrays(encoder), f"{index}.")
    write_archive(file, serialize_document("model", header.model_dump(mode="json")), arrays)


def load_model(source: Path | BinaryIO, caches: Caches = DEFAULT_CACHES) -> Model:
    """Load a file from `save_model`. Its cache keys derive from the content of the file.

    Raises
    ------
    InputError
        If the file is unreadable or inconsistent.
    """
    arrays, digest = read_archive(source)
    with _report_damage():
        header = _ModelHeader.model_validate(parse_document("model", arrays["header"].tobytes()))
        encoders = tuple(
            _build_encoder(
                channel,
                header.scaling,
                _select_prefix(arrays, f"{index}."),
                compute_cache_key(digest, index),
                caches,
            )
            for index, channel in enumerate(header.recipe.channels)
        )
        classifier = header.recipe.create_classifier()
        model = Model(
            header.recipe,
            header.classes,
            encoders,
            classifier.with_arrays(arrays) if len(header.classes) > 1 else classifier,
            key=digest,
            references_key=digest,
            seed=header.seed,
            label_type=header.label_type,
            tie_order=header.tie_order,
        )
        check_model(model)
    return model


def save_encoder(encoder: Encoder, path: Path) -> None:
    """Write one fitted channel to `path` atomically."""
    header = _EncoderHeader(
        channel=encoder.channel,
        max_side=encoder.scaling.max_side,
        legacy_pipeline=encoder.scaling.is_legacy,
    )
    content = serialize_document("encoder", header.model_dump(mode="json"))
    with open_atomic(path) as file:
        write_archive(file, content, _get_encoder_arrays(encoder))


def load_encoder(source: Path | BinaryIO, caches: Caches = DEFAULT_CACHES) -> Encoder:
    """Load a file from `save_encoder`. Raises InputError if it is unreadable or inconsistent."""
    arrays, digest = read_archive(source)
    with _report_damage():
        fields = parse_document("encoder", arrays["header"].tobytes())
        header = _EncoderHeader.model_validate(fields)
        return _build_encoder(header.channel, header.scaling, arrays, digest, caches)


def _get_encoder_arrays(encoder: Encoder) -> StoredArrays:
    stages, constellations = encoder.stages, encoder.constellations
    component_arrays = {
        "projection": stages.projection.get_arrays(),
        "coder": stages.coder.get_arrays(),
        "constellations": {} if constellations is None else constellations.get_arrays(),
        "objects": {} if encoder.objects is None else encoder.objects.get_arrays(),
        "weighting": stages.weighting.get_arrays(),
        "fingerprints": compute_fingerprints(encoder),
        "weights": get_revision_arrays(encoder.channel),
    }
    arrays: dict[str, np.ndarray] = {}
    for component, prefix in _PREFIXES.items():
        arrays |= _add_prefix(component_arrays[component], prefix)
    return arrays


def _build_encoder(
    channel: Channel, scaling: ImageScaling, arrays: StoredArrays, digest: str, caches: Caches
) -> Encoder:
    stored = {name: _select_prefix(arrays, prefix) for name, prefix in _PREFIXES.items()}
    check_revision(channel, stored["weights"])
    stages = replace(
        channel.stages,
        projection=channel.stages.projection.with_arrays(stored["projection"]),
        coder=channel.stages.coder.with_arrays(stored["coder"]),
    )
    constellations = None
    if stored["constellations"]:
        constellations = Constellations.from_arrays(stored["constellations"])
    objects = LearnedObjects.from_arrays(stored["objects"]) if stored["objects"] else None
    key = compute_cache_key(digest, get_encoding_version())
    encoder = Encoder(channel, stages, scaling, key, constellations, key, key, caches, objects)
    if not stages.weighting.is_identity:
        weighting = stages.weighting.with_arrays(
            stored["weighting"], encoder.word_bin_count, encoder.bin_count - encoder.word_bin_count
        )
        encoder = replace(encoder, stages=replace(stages, weighting=weighting))
    check_encoder(encoder)
    check_fingerprints(encoder, stored["fingerprints"])
    return encoder


def _add_prefix(arrays: StoredArrays, prefix: str) -> StoredArrays:
    return {prefix + name: array for name, array in arrays.items()}


def _select_prefix(arrays: StoredArrays, prefix: str) -> StoredArrays:
    return {
        name.removeprefix(prefix): array
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


@contextmanager
def _report_damage() -> Iterator[None]:
    """Convert the errors of validation to InputError."""
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        reason = format_validation_error(error)
        state = "cannot be used" if PLUGIN_HINT in reason else "is damaged"
        raise InputError(f"This model file {state}: {reason}.") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"This model file is damaged: {str(error).rstrip('.')}.") from None
