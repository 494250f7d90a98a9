"""Finds items that show the same picture: resized, recompressed or slightly edited copies."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from pydantic import TypeAdapter
lazy from scipy.cluster.hierarchy import DisjointSet

from vizbow.data.candidates import (
    Candidate,
    compute_descriptors,
    compute_similarities,
    find_candidates,
)
from vizbow.data.collection import Item, compute_digest
from vizbow.data.index_files import read_index, write_index
from vizbow.data.signatures import Match, Thumbnail, compare_thumbnails, compute_signature
from vizbow.runtime.progress import report_progress

_MIN_ROOT_SIMILARITY = 0.7
_MAX_PARTIAL_GROUPS = 8
_MIN_STORED_COUNT = 100
_PROGRESS_INTERVAL = 1000


def find_near_duplicates(queries: Sequence[Item], references: Sequence[Item]) -> list[int | None]:
    """Find a copy of each query among the references.

    Parameters
    ----------
    queries, references : sequence of Item
        An item with a box is compared by its whole image.

    Returns
    -------
    list of int or None
        For each query, the index of a reference that shows the same picture.
    """
    exact = {item.fingerprint or item.digest: index for index, item in enumerate(references)}
    matches = [exact.get(item.fingerprint or item.digest) for item in queries]
    query_signatures = {
        index: signature
        for index, item in enumerate(queries)
        if matches[index] is None and (signature := _get_signature(item))
    }
    if not query_signatures:
        return matches
    reference_signatures = {
        index: signature
        for index in exact.values()
        if (signature := _get_signature(references[index]))
    }
    indices = [*query_signatures, *reference_signatures]
    signatures = [*query_signatures.values(), *reference_signatures.values()]
    query_rows, reference_rows = np.split(np.arange(len(indices)), [len(query_signatures)])
    verify_candidate = _create_verifier(signatures)
    for candidate in find_candidates(*compute_descriptors(signatures), query_rows, reference_rows):
        if matches[indices[candidate.query]] is None and verify_candidate(candidate):
            matches[indices[candidate.query]] = indices[candidate.reference]
    return matches


def group_fingerprints(items: Sequence[Item], *, use_disk: bool = True) -> dict[str, str]:
    """Group the items that show the same picture. `use_disk` keeps the result in the disk cache.

    Returns
    -------
    dict of str to str
        Maps each item's fingerprint to the smallest fingerprint in its group. It does not depend
        on the items' names, labels or order.
    """
    signatures = {item.fingerprint: _get_signature(item) for item in items}
    fingerprints = sorted(key for key, signature in signatures.items() if signature)
    groups = {fingerprint: fingerprint for fingerprint in signatures}
    if len(fingerprints) > 1:
        roots = _load_or_cluster(tuple(signatures[key] for key in fingerprints), use_disk)
        groups |= {key: fingerprints[root] for key, root in zip(fingerprints, roots, strict=True)}
    return groups


def _get_signature(item: Item) -> bytes:
    return item.signature if item.pixels is None else compute_signature(item.pixels)


def _create_verifier(signatures: Sequence[bytes]) -> Callable[[Candidate], Match]:
    @lru_cache(maxsize=4096)
    def load_thumbnail(row: int, mirrored: bool) -> Thumbnail:
        return Thumbnail(signatures[row], mirrored)

    def verify_candidate(candidate: Candidate) -> Match:
        return compare_thumbnails(
            load_thumbnail(candidate.query, False),
            load_thumbnail(candidate.reference, candidate.mirrored),
        )

    return verify_candidate


@lru_cache(maxsize=4)
def _load_or_cluster(signatures: tuple[bytes, ...], use_disk: bool) -> tuple[int, ...]:
    if not use_disk or len(signatures) < _MIN_STORED_COUNT:
        return _cluster_signatures(signatures)
    key, adapter = f"groups {compute_digest(b''.join(signatures))}", TypeAdapter(tuple[int, ...])
    roots = read_index(key, adapter)
    if roots is None:
        roots = _cluster_signatures(signatures)
        write_index(key, adapter, roots)
    return roots


def _cluster_signatures(signatures: tuple[bytes, ...]) -> tuple[int, ...]:
    """The smallest index in each signature's group.

    Two rules stop chains of matches from merging distinct pictures. Groups merge only if their
    roots are similar too. Partial matches are dropped if they connect more than
    `_MAX_PARTIAL_GROUPS` groups, which indicates a shared background and not a watermark.
    """
    descriptors, is_graphic = compute_descriptors(signatures)
    rows = np.arange(len(signatures))
    verify_candidate = _create_verifier(signatures)
    groups = DisjointSet(rows.tolist())
    partial_pairs = []
    candidates = find_candidates(descriptors, is_graphic, rows, rows)
    pairs = dict.fromkeys(
        Candidate(min(pair), max(pair), mirrored) for *pair, mirrored in candidates
    )
    for index, candidate in enumerate(pairs, 1):
        if index % _PROGRESS_INTERVAL == 0:
            report_progress("Finding near-duplicates", index, len(pairs))
        first, second = groups[candidate.query], groups[candidate.reference]
        if first == second or not (match := verify_candidate(candidate)):
            continue
        similarity, _ = compute_similarities(descriptors[[first]], descriptors[[second]])
        if match is Match.FULL and similarity.item() >= _MIN_ROOT_SIMILARITY:
            groups.merge(first, second)
        else:
            partial_pairs.append((first, second))
    components = DisjointSet({groups[row] for pair in partial_pairs for row in pair})
    for first, second in partial_pairs:
        components.merge(groups[first], groups[second])
    for component in components.subsets():
        if len(component) <= _MAX_PARTIAL_GROUPS:
            for root in component:
                groups.merge(root, min(component))
    smallest: dict[int, int] = {}
    return tuple(smallest.setdefault(groups[row], row) for row in rows.tolist())
