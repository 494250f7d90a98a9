"""Groups runs by their collection, whatever its name or the route by which it was opened."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from vizbow.data.collection import Collection
from vizbow.data.downloads import DOWNLOADS, find_download
from vizbow.data.loader import BUILT_IN_DESCRIPTIONS
from vizbow.evaluation.run import DIGEST_LENGTH, Run
from vizbow.storage.uploads import UPLOAD_PREFIX
from vizbow.storage.workspace import Workspace


@dataclass(frozen=True)
class RunGroup:
    """The runs on one collection."""

    runs: list[Run]
    is_current: bool
    """Whether they are on the `current` collection of `group_runs`."""


def group_runs(
    runs: Sequence[Run], workspace: Workspace, current: Collection
) -> dict[str, RunGroup]:
    """Partition `runs` by collection.

    Two runs are in one group if they have the same normalised source or the same images. A run is
    also in the group of `current` if that collection contains its test images.

    Returns
    -------
    dict
        The groups by their distinct, present-day titles. The order of `runs` is preserved.
    """
    sources = {current.source, *(run.setup.source for run in runs)}
    normalized = {source: workspace.normalize_source(source) for source in sources}
    saved_names = {
        workspace.normalize_source(source): name
        for name, source in reversed(workspace.get_saved_sources().items())
    }
    current_digests = {item.digest[:DIGEST_LENGTH] for item in current.items}
    current_key = _get_source_key(normalized[current.source], current.name)

    def list_keys(run: Run) -> Iterator[Hashable]:
        yield _get_source_key(normalized[run.setup.source], run.collection)
        test_digests = frozenset(image.digest for image in run.test)
        yield run.training_digest, run.images, test_digests, frozenset(run.classes)
        has_same_shape = (run.images, {*run.classes}) == (len(current.items), {*current.classes})
        if has_same_shape and test_digests <= current_digests:
            yield current_key

    # Union-find over the keys, in which each run joins all of its own.
    parents: dict[Hashable, Hashable] = {}

    def find_root(key: Hashable) -> Hashable:
        while (parent := parents.setdefault(key, key)) != key:
            key = parent
        return key

    first_keys = []
    for run in runs:
        first_key, *other_keys = list_keys(run)
        first_keys.append(first_key)
        for key in other_keys:
            parents[find_root(key)] = find_root(first_key)
    members: dict[Hashable, list[Run]] = {}
    for run, key in zip(runs, first_keys, strict=True):
        members.setdefault(find_root(key), []).append(run)

    groups: dict[str, RunGroup] = {}
    for root, group in members.items():
        is_current = root == find_root(current_key)
        group_sources = [normalized[current.source]] * is_current
        group_sources += [normalized[run.setup.source] for run in group]
        base_title = next(
            (
                saved_names.get(source) or workspace.get_upload_name(source)
                for source in group_sources
                if source in saved_names or source.startswith(UPLOAD_PREFIX)
            ),
            current.name if is_current else group[0].collection,
        )
        title, number = base_title, 1
        while title in groups:
            number += 1
            title = f"{base_title} ({number})"
        groups[title] = RunGroup(group, is_current)
    return groups


def _get_source_key(source: str, collection_name: str) -> str:
    """Reference runs and visitors' run files have no full source, and are known by name only."""
    for name, download in DOWNLOADS.items():
        if source == str(find_download(name)):
            return f"name:{download.title}"
    is_complete = (
        source in BUILT_IN_DESCRIPTIONS
        or source.startswith(UPLOAD_PREFIX)
        or PureWindowsPath(source).root
    )
    return source if is_complete else f"name:{collection_name}"
