"""The audit of a collection: near-duplicates, doubtful labels, blank images and outliers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.components import Cost
from vizbow.data.collection import Collection, Item, create_label_matrix, get_classes
from vizbow.data.formatting import format_count, format_examples
from vizbow.evaluation.experiment import Experiment
from vizbow.inspection.copies import group_copies
from vizbow.inspection.image_arrays import ImageArrays, encode_digests
from vizbow.inspection.kernel_vectors import (
    MAX_REFERENCES,
    compute_kernel_vectors,
    estimate_kernel_vectors_cost,
    list_distinct_items,
)
from vizbow.inspection.label_check import MIN_CLASS_PICTURES, check_labels
from vizbow.inspection.thumbnails import THUMBNAIL_SIDE
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.cost import chain_costs
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.progress import map_progress
lazy from vizbow.retrieval.indexing import estimate_index_cost

AUDIT_PRESET = "audit"
_MAX_BLANK_DEVIATION = 3.0
"""In grey levels, for each colour channel."""
_MAX_BLANK_RANGE = 40
_MIN_OUTLIER_PICTURES = 10
_OUTLIER_NEIGHBOUR_COUNT = 3
_MIN_OUTLIER_DEVIATIONS = 3.0
_MAD_TO_DEVIATION = 1.4826
_VERIFICATION_SECONDS_PER_IMAGE = 0.02
_SCORING_SECONDS_PER_PAIR = 3e-6
_MAX_NAMES_IN_NOTE = 5


@dataclass(frozen=True, eq=False)
class ImageAudit(ImageArrays):
    """The slow part of an audit, which does not depend on labels."""

    vectors: Floats
    """(n, d), from `compute_kernel_vectors`."""
    groups: Ints
    """(n,), equal for copies of one picture."""
    is_blank: Bools
    is_outlier: Bools


class LabelIssue(NamedTuple):
    """One image's label, against its cross-validated scores."""

    item: Item
    suggested_classes: tuple[str, ...]
    margin: float
    """The label's score minus the best other score. The label is doubtful if this is negative."""


class AuditReport(NamedTuple):
    """The findings of an audit."""

    near_duplicates: list[list[Item]]
    """In each group, the largest image is first."""
    label_ranking: list[LabelIssue]
    """Every label that can be checked, by ascending margin."""
    blank_items: list[Item]
    outliers: list[Item]
    notes: list[str]

    @property
    def doubtful_labels(self) -> list[LabelIssue]:
        return [issue for issue in self.label_ranking if issue.margin < 0]


def audit_images(experiment: Experiment, caches: Caches = DEFAULT_CACHES) -> ImageAudit:
    """Return the audit of `experiment.collection.items`, in their order."""
    items = list_distinct_items(experiment.collection.items)
    with map_progress(0, 0.03):
        is_blank = np.array(list(map_parallel(_is_blank, items, "Reading images")))
    if is_blank.all():  # No words can be learned, and only identical pixels are copies.
        groups: Ints = np.unique([item.fingerprint for item in items], return_inverse=True)[1]
        vectors: Floats = np.zeros((len(items), 1), np.float32)
    else:
        with map_progress(0.03, 0.35):
            groups = group_copies(items)
        with map_progress(0.35, 1):
            vectors = compute_kernel_vectors(experiment, caches)
    is_outlier = np.zeros(len(items), bool)
    is_outlier[~is_blank] = find_outliers(vectors[~is_blank], groups[~is_blank])
    audit = ImageAudit(encode_digests(items), vectors, groups, is_blank, is_outlier)
    return audit.select_items(experiment.collection.items)


def estimate_audit_cost(experiment: Experiment) -> Cost:
    """Estimate the cost of `audit_images`."""
    image_count = len(experiment.collection.items)
    search_seconds = _VERIFICATION_SECONDS_PER_IMAGE + _SCORING_SECONDS_PER_PAIR * image_count
    searching, indexing = Cost(search_seconds * image_count), estimate_index_cost(image_count)
    return chain_costs([indexing, searching, estimate_kernel_vectors_cost(experiment)])


def create_report(audit: ImageAudit, collection: Collection) -> AuditReport:
    """Check the labels of `collection`, whose items are the rows of `audit`, and list findings."""
    items, classes = collection.items, collection.classes
    labels = create_label_matrix(items, classes)
    labels[audit.is_blank] = 0
    check = check_labels(audit.vectors, labels, audit.groups, collection.multi_label)
    ranking = [
        LabelIssue(items[row], tuple(compress(classes, check.suggestions[row])), float(margin))
        for row in np.argsort(check.margins, kind="stable")
        if not np.isnan(margin := check.margins[row])
    ]
    report = AuditReport(
        _list_duplicate_groups(items, audit.groups),
        ranking,
        list(compress(items, audit.is_blank)),
        list(compress(items, audit.is_outlier)),
        [],
    )
    return report._replace(notes=_list_notes(report, collection))


def find_neighbours(audit: ImageAudit, row: int, count: int) -> list[int]:
    """Return the rows of the `count` images most similar to that of `row`, without its copies."""
    ranking = np.argsort(-(audit.vectors @ audit.vectors[row]), kind="stable")
    is_candidate = (audit.groups != audit.groups[row]) & ~audit.is_blank
    return list(map(int, ranking[is_candidate[ranking]][:count]))


def find_outliers(vectors: Floats, groups: Ints) -> Bools:
    """Return which of the (n, d) `vectors` are far less similar to their neighbours than usual."""
    if len(np.unique(groups[:MAX_REFERENCES])) < _MIN_OUTLIER_PICTURES:
        return np.zeros(len(vectors), bool)
    similarities = vectors @ vectors[:MAX_REFERENCES].T
    similarities[groups[:, None] == groups[:MAX_REFERENCES]] = -np.inf
    similarities.partition(-_OUTLIER_NEIGHBOUR_COUNT, axis=1)
    scores = np.log(similarities[:, -_OUTLIER_NEIGHBOUR_COUNT:].mean(axis=1).clip(1e-6))
    deficits = np.median(scores) - scores
    deviation = max(_MAD_TO_DEVIATION * float(np.median(np.abs(deficits))), 0.01)
    is_outlier: Bools = deficits > _MIN_OUTLIER_DEVIATIONS * deviation
    return is_outlier


def _is_blank(item: Item) -> bool:
    """The range keeps a small subject on a plain background from counting as blank."""
    pixels = item.read(THUMBNAIL_SIDE).reshape(-1, 3)
    is_uniform = pixels.std(axis=0).max() < _MAX_BLANK_DEVIATION
    return bool(is_uniform and np.ptp(pixels, axis=0).max() < _MAX_BLANK_RANGE)


def _list_duplicate_groups(items: Sequence[Item], groups: Ints) -> list[list[Item]]:
    """Several boxes in one file are one picture, and not copies of it."""
    files_by_group: dict[int, dict[object, Item]] = defaultdict(dict)
    for item, group in zip(items, groups.tolist(), strict=True):
        files_by_group[group].setdefault(item.path if item.box else item.name, item)
    return [
        sorted(files.values(), key=lambda item: -item.size[0] * item.size[1])
        for files in files_by_group.values()
        if len(files) > 1
    ]


def _list_notes(report: AuditReport, collection: Collection) -> list[str]:
    def describe_items(items: Sequence[Item]) -> str:
        return format_examples([item.name for item in items], ", ", _MAX_NAMES_IN_NOTE)

    notes = []
    if report.blank_items:
        notes.append(f"Blank: {describe_items(report.blank_items)}.")
    if report.outliers:
        notes.append(f"Unlike all other images: {describe_items(report.outliers)}.")
    for description, get_value in (
        ("different labels", lambda item: tuple(get_classes(item)) or None),
        ("images in different parts of the given split", lambda item: item.part),
    ):
        groups = report.near_duplicates
        if count := sum(len(set(map(get_value, group)) - {None}) > 1 for group in groups):
            notes.append(f"{format_count(count, 'group')} of near-duplicates with {description}.")
    checked = {name for issue in report.label_ranking for name in get_classes(issue.item)}
    if not collection.classes:
        notes.append("The images have no labels, so none were checked.")
    elif not report.label_ranking:
        notes.append(
            "No labels were checked. That needs two classes of at least "
            f"{MIN_CLASS_PICTURES} different images each."
        )
    elif unchecked := [name for name in collection.classes if name not in checked]:
        notes.append(
            f"Classes with fewer than {MIN_CLASS_PICTURES} different images were not checked: "
            f"{format_examples(unchecked, ', ', _MAX_NAMES_IN_NOTE)}."
        )
    return notes
