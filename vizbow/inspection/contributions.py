"""The words and constellations that contribute most to a score, and their training patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.data.collection import Item
from vizbow.inspection.budget import MAX_POSTINGS, get_bounded_codes
from vizbow.inspection.constellation_crops import InstanceCrop, crop_instance
from vizbow.inspection.constellations import ConstellationCatalogue
from vizbow.inspection.features import get_poses
from vizbow.inspection.matches import find_bounded_matches, get_constellations
from vizbow.inspection.occurrences import estimate_occurrence_bytes, find_occurrences
from vizbow.inspection.words import find_word_votes
from vizbow.pipeline.model import Model
from vizbow.pipeline.trace import EncodingTrace, trace_image
from vizbow.pipeline.training_set import TrainingSet
lazy from vizbow.constellations.objects.mean_image import align_instance

type ContributionKind = Literal["word", "constellation", "object"]

_CONTRIBUTIONS_PER_SIGN = 4
_MAX_POSES = frozendict(word=12, constellation=4)
_MAX_OBJECT_PARTS = 20
_PATCH_SIZE = 64, 64
_MIN_RELATIVE_WEIGHT = 0.2
_PART_OUTLINE_RGB = 255, 225, 77


@dataclass(frozen=True)
class WordContribution:
    """The part of a score that is attributed to one word, constellation or class's object."""

    channel_index: int
    kind: ContributionKind
    index: int
    amount: float
    """Its contribution to the first class's score, minus that to the second's, if there is one."""
    poses: Floats
    """(m, parts, 4): x, y, radius and angle of its strongest occurrences. A word has one part."""


class _Candidate(NamedTuple):
    amount: float
    channel_index: int
    kind: ContributionKind
    word_or_constellation: int


def select_contributions(
    traces: Sequence[EncodingTrace], amounts: Sequence[Floats]
) -> tuple[WordContribution, ...]:
    """Return the largest positive contributions, followed by the largest negative ones.

    Parameters
    ----------
    traces, amounts
        For each channel, the image's trace and the (K + constellations,) contributions.
    """
    candidates = []
    for channel_index, (trace, values) in enumerate(zip(traces, amounts, strict=True)):
        word_count = trace.encoder.word_count
        candidates += _list_extremes(values[:word_count], channel_index, "word")
        kind: ContributionKind = "constellation" if trace.encoder.objects is None else "object"
        candidates += _list_extremes(values[word_count:], channel_index, kind)
    selected = []
    for sign in (1, -1):
        ranking = sorted(
            (candidate for candidate in candidates if sign * candidate.amount > 0), reverse=sign > 0
        )
        # Constellations are numerous and individually small, so half of the slots are theirs.
        reserved = [candidate for candidate in ranking if candidate.kind == "constellation"]
        priority = dict.fromkeys(reserved[: _CONTRIBUTIONS_PER_SIGN // 2] + ranking)
        selected += sorted(list(priority)[:_CONTRIBUTIONS_PER_SIGN], reverse=sign > 0)
    return tuple(
        WordContribution(channel, kind, index, amount, _find_poses(traces[channel], kind, index))
        for amount, channel, kind, index in selected
    )


def crop_training_patches(
    model: Model, training: TrainingSet, contribution: WordContribution, count: int
) -> list[tuple[Item, Pixels]]:
    """Return up to `count` (64, 64, 3) training examples, the most typical first.

    The parts of a constellation are outlined.
    """
    encoder = model.encoders[contribution.channel_index]
    if contribution.kind == "word":
        return find_occurrences(encoder, training).crop_patches(contribution.index, count)
    if contribution.kind == "object":
        return _crop_object_instances(model, training, contribution, count)
    catalogue = ConstellationCatalogue(encoder, training)
    instances = catalogue.find_instances(contribution.index)[:count]
    return [
        (instance.item, _outline_parts(crop_instance(catalogue, instance)))
        for instance in instances
    ]


def estimate_patch_bytes(
    model: Model, training: TrainingSet, contribution: WordContribution
) -> float:
    """Return the peak memory of the pass over training images in `crop_training_patches`."""
    encoder = model.encoders[contribution.channel_index]
    if contribution.kind == "word":
        return estimate_occurrence_bytes(encoder, training)
    if contribution.kind == "object":
        return 0
    return ConstellationCatalogue(encoder, training).scan_bytes


def _crop_object_instances(
    model: Model, training: TrainingSet, contribution: WordContribution, count: int
) -> list[tuple[Item, Pixels]]:
    encoder = model.encoders[contribution.channel_index]
    assert encoder.objects is not None
    object_model, crops = encoder.objects.model, []
    fitted_indices = np.delete(np.arange(len(training.items)), list(model.featureless_indices))
    main_view = object_model.get_constellation_indices(contribution.index)[0]
    for index, transform in object_model.get_instances(main_view)[:count]:
        item = training.items[fitted_indices[index]]
        aligned = align_instance(trace_image(encoder, item).pixels, transform)
        crop = cv2.resize(aligned, _PATCH_SIZE, interpolation=cv2.INTER_AREA)
        crops.append((item, np.asarray(crop, np.uint8)))
    return crops


def _find_object_poses(trace: EncodingTrace, class_index: int) -> Floats:
    """Return the (0 or 1, parts, 4) strongest parts of the class's best present detection."""
    for detection in trace.detections:
        if detection.present and detection.class_index == class_index:
            rows = np.argsort(-detection.evidence)[:_MAX_OBJECT_PARTS]
            return get_poses(trace.features, detection.keypoint_indices[rows][None])
    return np.empty((0, 1, 4), np.float32)


def _list_extremes(amounts: Floats, channel_index: int, kind: ContributionKind) -> list[_Candidate]:
    order = np.argsort(amounts)
    indices = np.union1d(order[:_CONTRIBUTIONS_PER_SIGN], order[-_CONTRIBUTIONS_PER_SIGN:]).tolist()
    return [_Candidate(float(amounts[index]), channel_index, kind, index) for index in indices]


def _find_poses(trace: EncodingTrace, kind: ContributionKind, index: int) -> Floats:
    if kind == "object":
        return _find_object_poses(trace, index)
    if kind == "word":
        voters, weights = find_word_votes(get_bounded_codes(trace), index)
        parts = voters[:, None]
    else:
        codes = get_bounded_codes(trace, MAX_POSTINGS)
        matches = find_bounded_matches(trace.encoder, trace.features, codes, np.array([index]))
        part_count = get_constellations(trace.encoder).count_parts(index)
        parts, weights = matches.parts[:, :part_count], matches.weights
    rows = np.argsort(-weights)[: _MAX_POSES[kind]]
    rows = rows[weights[rows] >= _MIN_RELATIVE_WEIGHT * weights.max(initial=0)]
    return get_poses(trace.features, parts[rows])


def _outline_parts(crop: InstanceCrop) -> Pixels:
    pixels = crop.pixels.copy()
    for x, y, radius in crop.poses[:, :3].round().astype(int).tolist():
        cv2.circle(pixels, (x, y), max(radius, 2), _PART_OUTLINE_RGB, 1, cv2.LINE_AA)
    return pixels
