"""Indexed matching against an exhaustive search, and learning against feature extraction."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, create_limit_row, create_speedup_row, measure_best_times
from benchmarks.processes import run_evaluate
from vizbow.array_types import Bools, Floats, Ints
from vizbow.constellations.matching import find_matches
from vizbow.constellations.model import Constellations
from vizbow.data.collection import Item
from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.geometry.poses import (
    compute_cell_weight,
    get_feature_poses,
    get_pose,
    have_distinct_positions,
)
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.trace import trace_image
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.retrieval.inverted_index import CodedImage
from vizbow.runtime.jit import kernel
from vizbow.runtime.parallel import map_parallel

# Sampled words give constellations the same workload, and avoid minutes of k-means.
_PRESET_OVERRIDES = {"constellations": {}, "paper-constellations": {"vocabulary": "sampled"}}
_MATCHED_IMAGE_COUNT = 5


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table, measured on Caltech-5 in `data_directory`."""
    collection = open_collection(data_directory / "caltech5")
    split = split_collection(collection)
    training = TrainingSet(split.train, collection.classes)
    extraction_seconds = _time_extraction(training)

    for name, overrides in _PRESET_OVERRIDES.items():
        recipe = apply_overrides(get_preset(name), overrides)
        # Without classes, only the vocabulary is fitted.
        encoder = fit_encoder(TrainingSet(split.train), recipe)
        learn_constellations = partial(
            encoder.stages.constellation_learner.fit,
            _encode_images(encoder, split.train),
            training.labels,
            encoder.word_count,
        )
        (seconds,) = measure_best_times(learn_constellations, rounds=1)
        label = f"`{name}`: learning"
        yield create_speedup_row(label, seconds, extraction_seconds, "Extracting the features", 1)
        test_images = _encode_images(encoder, split.test[:_MATCHED_IMAGE_COUNT])
        yield _measure_matching(name, learn_constellations(), test_images, encoder.word_count)

    options = "--preset paper-constellations --set vocabulary=sampled"
    run = run_evaluate(data_directory / "caltech5", options)
    yield create_limit_row("13,000 words and constellations: memory", run.peak_gigabytes, 2, "GB")


def _time_extraction(training: TrainingSet) -> float:
    recipe = get_preset("constellations")
    images = list(map(training.get_scaling(recipe).read_pixels, training.items))
    start = time.perf_counter()
    list(map_parallel(recipe.channels[0].stages.extractor.extract_features, images, ""))
    return time.perf_counter() - start


def _encode_images(encoder: Encoder, items: Sequence[Item]) -> list[CodedImage]:
    def encode_image(item: Item) -> CodedImage:
        trace = trace_image(encoder, item, use_stored_codes=True)
        return trace.features, trace.codes

    return list(map_parallel(encode_image, items, "Encoding images"))


def _measure_matching(
    name: str, constellations: Constellations, images: list[CodedImage], word_count: int
) -> Row:
    def match_indexed() -> list[Ints]:
        results = (find_matches(constellations, *image) for image in images)
        return [
            np.column_stack([matches.constellations, matches.parts[:, :2]]) for matches in results
        ]

    def match_exhaustively() -> list[Ints]:
        return [_search_image(constellations, image, word_count) for image in images]

    for actual, expected in zip(match_indexed(), match_exhaustively(), strict=True):
        if sorted(actual.tolist()) != sorted(expected.tolist()):
            raise AssertionError("The indexed and the exhaustive search give different matches.")
    times = measure_best_times(match_indexed, match_exhaustively, rounds=2)
    seconds, baseline_seconds = (total / len(images) for total in times)
    label = f"`{name}`: matching an image"
    return create_speedup_row(label, seconds, baseline_seconds, "Exhaustive search", 20)


def _search_image(constellations: Constellations, image: CodedImage, word_count: int) -> Ints:
    """Return (matches, 3) indices of the constellation, the anchor and the part."""
    features, codes = image
    indices = np.argsort(-features.radius, kind="stable")[: constellations.max_keypoints]
    has_word, poses = codes.to_dense(word_count) > 0, get_feature_poses(features)
    matches = _search_pairs(constellations.words, constellations.cells, indices, has_word, poses)
    return np.array(matches).reshape(-1, 3)


@kernel
def _search_pairs(
    words: Ints, cells: Ints, feature_indices: Ints, has_word: Bools, poses: Floats
) -> list[tuple[int, int, int]]:
    """Test every constellation on every pair. Like the index, test geometry only after words."""
    matches = []
    for i in feature_indices:
        for j in feature_indices:
            anchor, part = get_pose(poses, i), get_pose(poses, j)
            if not have_distinct_positions(anchor, part):
                continue
            for index in range(len(words)):
                has_words = has_word[i, words[index, 0]] and has_word[j, words[index, 1]]
                if has_words and compute_cell_weight(anchor, part, cells[index, 0]) > 0:
                    matches.append((index, i, j))
    return matches
