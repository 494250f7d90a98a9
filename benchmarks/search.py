"""Image search on `landmarks`: accuracy and indexing against the peer, and queries at scale.

`landmarks` holds `images/` and `relevance.csv`, whose columns are path, landmark and relevance.
"""

import csv
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, create_limit_row, create_speedup_row, format_duration
from benchmarks.search_peer import PeerIndex
from vizbow.data.collection import Item
from vizbow.data.loader import open_collection
from vizbow.retrieval.extraction import MAX_FEATURES
from vizbow.retrieval.indexing import build_index
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.query import create_query
from vizbow.retrieval.search import search_index
from vizbow.retrieval.search_index import SearchIndex, assemble_index
from vizbow.storage.index_format import save_index

type Relevance = dict[str, dict[str, list[int]]]
"""For each landmark, the indices of its `relevant` and its `ignored` images."""

_PARTIAL_METHODS = {
    "tf-idf": SearchOptions(signatures=False, verification=False),
    "with signatures": SearchOptions(verification=False),
    "with verification": SearchOptions(expansion=False),
}
# A child inherits its parent's peak memory, so a small process starts the measured one.
_MEASURE_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss * 1024 / 1e9, usage.ru_utime + usage.ru_stime)
"""


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table. Times are CPU times."""
    directory = data_directory / "landmarks"
    paths = sorted((directory / "images").iterdir())
    build_index([Item.from_file(paths[0])])  # Compiles the kernels.
    start = time.process_time()
    items = open_collection(directory / "images").items
    index = build_index(items)
    index.prepare_search()
    middle = time.process_time()
    peer = PeerIndex(paths, MAX_FEATURES, index.vocabulary.word_count)
    seconds = middle - start, time.process_time() - middle
    yield create_speedup_row(f"Indexing {len(items):,} photos", *seconds, "OpenCV and FAISS", 3)

    relevance = read_relevance(directory, items)
    yield from measure_accuracy(index, items, relevance, peer)
    queries = [items[i] for groups in relevance.values() for i in groups["relevant"][:4]]
    yield from measure_scale(index, queries)


def read_relevance(directory: Path, items: Sequence[Item]) -> Relevance:
    """Read `relevance.csv`."""
    positions = {f"images/{item.name}": position for position, item in enumerate(items)}
    relevance: Relevance = defaultdict(lambda: defaultdict(list))
    with (directory / "relevance.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            relevance[row["landmark"]][row["relevance"]].append(positions[row["path"]])
    return relevance


def measure_accuracy(
    index: SearchIndex, items: Sequence[Item], relevance: Relevance, peer: PeerIndex
) -> Iterator[Row]:
    """Yield the mean AP after each step, and that of each landmark."""

    def rank_images(options: SearchOptions, position: int) -> list[int]:
        results = search_index(
            index, create_query(index, items[position]), options, None, [position]
        )
        return [result.image_index for result in results]

    for label, options in _PARTIAL_METHODS.items():
        text = f"{_compute_mean_aps(partial(rank_images, options), relevance).mean():.3f}"
        yield Row(f"Search, mean AP: {label}", text, "", text)
    mean_aps = _compute_mean_aps(partial(rank_images, SearchOptions()), relevance)
    peer_aps = _compute_mean_aps(peer.rank_images, relevance)
    for landmark, mean_ap, peer_ap in zip(relevance, mean_aps, peer_aps, strict=True):
        yield Row(f"With expansion: {landmark}", f"{mean_ap:.3f}", f"{peer_ap:.3f}", "")
    ratio = (1 - mean_aps.mean()) / (1 - peer_aps.mean())
    yield Row(
        "With expansion: all landmarks",
        f"{mean_aps.mean():.3f}",
        f"{peer_aps.mean():.3f}",
        f"{ratio:.2f} of the misses",
        "0.85, and 0.5 of the misses",
        bool(mean_aps.mean() >= 0.85 and ratio <= 0.5),
    )


def measure_scale(index: SearchIndex, queries: Sequence[Item]) -> Iterator[Row]:
    """Yield the median and the longest time of a box query, and the command's peak memory."""
    for image_count, limit in (1000, 0.3), (20_000, 1):
        large_index = _add_distractors(index, image_count)
        times = []
        for item in queries[0], *queries:
            width, height = item.size
            start = time.process_time()
            box = width / 4, height / 4, 3 * width / 4, 3 * height / 4
            search_index(large_index, create_query(large_index, item, box))
            times.append(time.process_time() - start)
        label = f"A box query among {image_count:,} images"
        yield create_limit_row(f"{label}: median", float(np.median(times[1:])), limit, "s")
        yield create_limit_row(f"{label}: longest", max(times[1:]), limit, "s")
    with tempfile.TemporaryDirectory() as directory:
        save_index(large_index, path := Path(directory) / "large.index")
        del large_index
        command = [sys.executable, "-m", "vizbow", "search", str(path), str(queries[0].path)]
        output = subprocess.check_output([sys.executable, "-c", _MEASURE_CHILD, *command])
    gigabytes, seconds = map(float, output.splitlines()[-1].split())
    yield create_limit_row("`vizbow search` among them: memory", gigabytes, 3, "GB")
    text = format_duration(seconds)
    yield Row("The same, from start to exit", text, "", text)


def _compute_mean_aps(rank: Callable[[int], Iterable[int]], relevance: Relevance) -> np.ndarray:
    """Each relevant image is a query. It and the ignored images are left out of its ranking."""

    def compute_ap(query: int, relevant: list[int], ignored: list[int]) -> float:
        ranking = [image for image in rank(query) if image != query and image not in ignored]
        ranks = np.flatnonzero(np.isin(ranking, relevant)) + 1
        return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))

    return np.array(
        [
            np.mean([compute_ap(i, group["relevant"], group["ignored"]) for i in group["relevant"]])
            for group in relevance.values()
        ]
    )


def _add_distractors(index: SearchIndex, image_count: int) -> SearchIndex:
    """Append copies of the images with shuffled keypoints and signatures, but the same words."""
    generator = np.random.default_rng(0)
    images = list(index.images)
    features = [index.get_packed_features(position) for position in range(len(index))]
    for position in range(len(index), image_count):
        original = features[position % len(index)]
        shuffled = original.select(generator.permutation(len(original.words)))
        features.append(shuffled._replace(words=original.words))
        images.append(replace(images[position % len(index)], name=str(position)))
    return assemble_index(images, features, index.vocabulary, index.training_count)
