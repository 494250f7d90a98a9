import numpy as np
import pytest

from tests.support.vectors import compute_soft_weights
from vizbow.encoding.partial_sums import compute_partial_sums, pool_partial_sums, pool_whole_image
from vizbow.encoding.pooling import MaxPooling, MeanPooling
from vizbow.encoding.pyramid import Pyramid, assign_cells, count_cells
from vizbow.encoding.soft import SoftCoder
from vizbow.vocabulary.codebook import Codebook
from vizbow.vocabulary.codes import Codes

WORD_COUNT = 7


def create_cues(rng, count):
    return {cue: rng.random(count, np.float32) for cue in ("x", "y", "angle", "colour")}


def pool_with_loops(weights, cues, pyramids, reduce_rows):
    histogram = []
    for pyramid in pyramids:
        for level in pyramid.levels:
            for cell in np.ndindex(*[level] * len(pyramid.cues)):
                mask = np.ones(len(weights), bool)
                for cue, index in zip(reversed(pyramid.cues), cell, strict=True):
                    mask &= (index / level <= cues[cue]) & (cues[cue] < (index + 1) / level)
                histogram.append(reduce_rows(weights[mask]))
    return np.concatenate(histogram)


@pytest.mark.parametrize(
    "pyramids",
    [
        [Pyramid(("x", "y"), (1, 2, 3))],
        [Pyramid(("y",), (2, 5))],
        [Pyramid(("angle",), (1, 3, 6)), Pyramid(("x", "y"), (2,))],
        [Pyramid(("x", "y", "colour"), (2,))],
    ],
)
@pytest.mark.parametrize(
    ("pooling", "reduce_rows"),
    [
        (MeanPooling(WORD_COUNT), lambda rows: rows.sum(axis=0) / 60),
        (MaxPooling(WORD_COUNT), lambda rows: np.abs(rows).max(axis=0, initial=0)),
    ],
)
def test_pooling_matches_a_loop_over_cells(pyramids, pooling, reduce_rows):
    rng = np.random.default_rng(2)
    cues = create_cues(rng, 60)
    indices = np.array([rng.permutation(WORD_COUNT)[:3] for _ in range(60)])
    codes = Codes.from_neighbours(indices, rng.standard_normal((60, 3), np.float32))
    actual = pooling.pool_codes(None, codes, assign_cells(cues, pyramids), count_cells(pyramids))
    expected = pool_with_loops(codes.to_dense(WORD_COUNT), cues, pyramids, reduce_rows)
    assert actual == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("pooling", "expected"), [(MeanPooling, [3, 9]), (MaxPooling, [2, 10])])
def test_attributions_follow_the_contributions(pooling, expected):
    codes = Codes.from_neighbours(np.array([[0], [0]]), np.float32([[1], [-7]]))
    # Word 1 has no entries and cell 1 has no features, so their 4 is divided equally.
    word_attributions = np.float32([[8, 2], [2, 0]])
    actual = pooling(2).attribute_bins(None, codes, np.zeros((1, 2), int), word_attributions)
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cue_names", "summed_levels", "pooled_levels"),
    [
        ([("x", "y")], [(1, 2)], [(1, 2, 3)]),
        ([("x", "y")], [(1, 2)], [(4,)]),
        ([("x", "y", "colour")], [(5,)], [(2, 5)]),
        ([("angle",), ("y",)], [(1,), (7,)], [(1, 3, 6, 9, 12), (2, 7)]),
    ],
)
def test_partial_sums_give_equation_1_at_any_common_level(cue_names, summed_levels, pooled_levels):
    rng, sigma = np.random.default_rng(3), 0.3
    vectors, words = rng.random((200, 16), np.float32), rng.random((WORD_COUNT, 16), np.float32)
    cues, coder = create_cues(rng, 200), SoftCoder(codebook=Codebook(words, sigma))
    pyramids = list(map(Pyramid, cue_names, summed_levels, strict=True))
    sums = compute_partial_sums(vectors, cues, coder, pyramids)

    weights = compute_soft_weights(vectors, words, sigma)
    pyramids = list(map(Pyramid, cue_names, pooled_levels, strict=True))
    expected = pool_with_loops(weights, cues, pyramids, lambda rows: rows.sum(axis=0) / 200)
    assert np.abs(pool_partial_sums(sums, pyramids) - expected).sum() < 0.002 * expected.sum()
    assert pool_whole_image(vectors, coder) == pytest.approx(weights.mean(axis=0), abs=1e-3)


def test_cue_of_exactly_one_is_in_the_last_cell():
    assert assign_cells({"x": np.float32([0, 1])}, [Pyramid(("x",), (3,))]).tolist() == [[0, 2]]
