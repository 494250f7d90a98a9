import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.support.vectors import create_descriptors
from vizbow.encoding.vlad import VladCoder
from vizbow.vocabulary.codebook import Codebook
from vizbow.vocabulary.kmeans import fit_kmeans


@pytest.mark.parametrize(("power", "intra_normalisation"), [(1, 0), (0.5, 0), (0.5, 1)])
@pytest.mark.parametrize("word_count", [1, 8, 400])
def test_histogram_matches_the_plain_formula(word_count, power, intra_normalisation):
    vectors, words = create_descriptors(700, 12, 1), create_descriptors(word_count, 12)
    rng = np.random.default_rng(0)
    saliency, cells = rng.random(700, np.float32), rng.integers(2, size=700)
    expected = np.zeros((2, word_count, 12))
    for x, weight, cell, word in zip(
        vectors, saliency, cells, cdist(vectors, words).argmin(axis=1), strict=True
    ):
        expected[cell, word] += weight * (x - words[word])
    expected = np.sign(expected) * abs(expected) ** power
    norms = np.linalg.norm(expected, axis=2, keepdims=True)
    expected /= np.where(norms > 0, norms, 1) ** intra_normalisation
    expected /= np.linalg.norm(expected, axis=(1, 2), keepdims=True) * 2**0.5

    coder = VladCoder(
        codebook=Codebook(words), power=power, intra_normalisation=intra_normalisation
    )
    codes = coder.encode_vectors(vectors).scale_rows(saliency)
    actual = coder.pooling.pool_codes(vectors, codes, cells[None], 2)
    np.testing.assert_allclose(actual, expected.ravel(), atol=2e-5)


def test_words_are_clustered_whatever_the_vocabulary_setting():
    settings = {"words": 6, "vocabulary": "sampled", "power": 1, "intra_normalisation": 0}
    vectors = create_descriptors(200, 12)
    coder = VladCoder.from_settings(settings).fit(vectors, seed=3)
    assert np.array_equal(coder.word_vectors, fit_kmeans(vectors, 6, seed=3))
