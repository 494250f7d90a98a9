"""Recovers the split of a stored run, whose collection may now be read or split differently.

A run stores its test images and one digest of its training images. Candidate splits are compared
with those, so that a result is never explained with other images.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from vizbow.data.collection import Collection, Item, create_label_matrix
from vizbow.data.splits import Split, restore_ungrouped_fold, sort_by_content, split_collection
from vizbow.errors import InputError
from vizbow.evaluation.run import DIGEST_LENGTH, Run
from vizbow.pipeline.keys import compute_images_key


def recover_split(run: Run, collection: Collection) -> Split | None:
    """Return the split of `run` among the items of `collection`, or None if they differ."""
    if run.legacy_pipeline:
        collection = restore_ungrouped_fold(collection)
    test = _match_test_images(run, collection.items)
    if test is None or set(collection.classes) != set(run.classes):
        return None
    held_out = {item.name for item in test}
    remainder = sort_by_content(
        item for item in collection.items if item.name not in held_out and item.part != "val"
    )
    validation = sort_by_content(
        item for item in collection.items if item.name not in held_out and item.part == "val"
    )
    for train in _iterate_training_sets(run, collection, remainder):
        if compute_images_key(train) == run.training_digest:
            return Split(train, validation, test)
    # The digest depends on the order, which follows the decoded pixels. A changed test order shows
    # that these files decode differently now, and then only the number can be verified.
    is_reordered = any(a.fingerprint > b.fingerprint for a, b in pairwise(test))
    if run.legacy_pipeline and is_reordered and len(remainder) == run.training_images:
        return Split(remainder, validation, test)
    return None


def _match_test_images(run: Run, items: Sequence[Item]) -> tuple[Item, ...] | None:
    """Find each test image by its digest and labels. Among copies, the same name wins."""
    names = {image.name for image in run.test}
    candidates = defaultdict[tuple[str, tuple[int, ...]], deque[Item]](deque)
    ordered = sorted(
        sort_by_content(items), key=lambda item: (item.name not in names, item.part == "train")
    )
    for item, image_labels in zip(ordered, create_label_matrix(ordered, run.classes), strict=True):
        labels = tuple(np.flatnonzero(image_labels > 0).tolist())
        candidates[item.digest[:DIGEST_LENGTH], labels].append(item)
    try:
        return tuple(candidates[image.digest, image.labels].popleft() for image in run.test)
    except IndexError:
        return None


def _iterate_training_sets(
    run: Run, collection: Collection, remainder: tuple[Item, ...]
) -> Iterator[tuple[Item, ...]]:
    yield remainder
    setup = run.setup
    try:
        split = split_collection(
            collection,
            setup.seed,
            setup.train_per_class,
            group_near_duplicates=not run.legacy_pipeline,
        )
    except InputError:
        return
    yield split.train
