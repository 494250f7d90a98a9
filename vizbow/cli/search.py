"""`vizbow index` and `vizbow search`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import click

from vizbow.cli.models import map_images
from vizbow.cli.output import print_labelled, print_left_out, print_message, show_progress
from vizbow.data.loader import open_collection
from vizbow.data.summary import summarize_collection
from vizbow.errors import InputError
from vizbow.image_index import check_index_path, search_item
from vizbow.jobs.policy import check_memory
from vizbow.retrieval.extraction import Region
from vizbow.retrieval.indexing import estimate_index_cost
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.query import check_box
from vizbow.retrieval.updating import update_index
from vizbow.storage.index_format import load_index, save_index


def index_images(data: str, output_path: Path) -> None:
    """Create the index at `output_path`, or update it with the images of `data`."""
    check_index_path(output_path)
    version = _get_version(output_path)
    index = load_index(output_path) if version else None
    with show_progress():
        collection = open_collection(data)
    print_left_out(summarize_collection(collection, None, 0, 0))
    check_memory(estimate_index_cost(len(collection.items)))
    with show_progress():
        update = update_index(index, collection)
    updated = update.index_after
    if _get_version(output_path) != version:
        raise InputError(f"Another process has written {output_path}. Run this command again.")
    if index is None or updated.images != index.images:
        save_index(updated, output_path)
    print_labelled("Note", update.notes)
    if blank_count := int((updated.feature_counts == 0).sum()):
        print_labelled("Note", [f"Images with no keypoints cannot be found: {blank_count:,}."])
    print_message(
        f"{click.format_filename(output_path)} holds {len(updated):,} "
        f"image{'s' * (len(updated) != 1)}: {update.added_count:,} added, "
        f"{update.refreshed_count:,} refreshed, {update.removed_count:,} removed."
    )


def search_images(
    index_path: Path, image_paths: Sequence[str], box: str | None, top: int, as_json: bool
) -> int:
    """Print each image's results, and return the exit status."""
    region = None if box is None else check_box(cast(Region, box.split(",")))
    index, options = load_index(index_path), SearchOptions()
    index.prepare_search()
    outcomes = map_images(lambda item: search_item(index, item, region, top, options), image_paths)
    records: list[dict[str, Any]] = [
        {"path": path, "error": str(outcome)}
        if isinstance(outcome, InputError)
        else {"path": path, "results": outcome}
        for path, outcome in zip(image_paths, outcomes, strict=True)
    ]
    if as_json:
        click.echo(json.dumps(records))
    else:
        for record in records:
            for result in record.get("results", ()):
                paths = map(click.format_filename, (record["path"], result["path"]))
                click.echo("\t".join([*paths, f"{result['score']:.4f}\t{result['inlier_count']}"]))
    return int(any("error" in record for record in records))


def _get_version(path: Path) -> tuple[int, int] | None:
    """Return a value that changes when `path` is replaced, or None if it is absent or empty."""
    if not path.exists() or not (status := path.stat()).st_size:
        return None
    return status.st_ino, status.st_mtime_ns
