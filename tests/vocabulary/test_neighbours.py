import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.support.vectors import CODEBOOK_SHAPES, create_descriptors
from vizbow.vocabulary.neighbours import assign_hard, find_nearest_words


@pytest.mark.parametrize(("word_count", "dimension"), CODEBOOK_SHAPES)
@pytest.mark.parametrize("count", [1, 15, 256])
def test_nearest_words_are_exact(word_count, dimension, count):
    vectors = create_descriptors(101, dimension, 1) - 0.1
    words = create_descriptors(word_count, dimension) - 0.1
    indices, distances = find_nearest_words(vectors, words, count)
    expected = cdist(vectors, words, "sqeuclidean")
    np.testing.assert_allclose(distances, np.sort(expected)[:, :count], rtol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(expected, indices, 1), rtol=1e-5)
    assert all(len(set(row)) == len(row) for row in indices)


def test_words_within_the_quantisation_error_are_distinguished():
    words = create_descriptors(1, 130) + create_descriptors(200, 130, 1) * np.float32(1e-4)
    assert assign_hard(words, words).words.tolist() == list(range(200))


def test_ties_go_to_the_lowest_index():
    words = np.tile(create_descriptors(3, 9), (40, 1))
    assert find_nearest_words(words[1:2], words, 3)[0].tolist() == [[1, 4, 7]]


def test_generic_cpu_target_finds_the_same_words(tmp_path):
    vectors, words = create_descriptors(60, 131, 1), create_descriptors(77, 131)
    np.savez(tmp_path / "input.npz", vectors=vectors, words=words)
    script = (
        "import sys, numpy; from vizbow.vocabulary.neighbours import find_nearest_words;"
        "print(find_nearest_words(**numpy.load(sys.argv[1]), count=3)[0].tolist())"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "input.npz"],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)},
        text=True,
        timeout=300,
    )
    assert output.strip() == str(cdist(vectors, words).argsort()[:, :3].tolist())
