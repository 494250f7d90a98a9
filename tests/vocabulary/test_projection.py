import numpy as np
import pytest

from vizbow.vocabulary.projection import Projection
from vizbow.vocabulary.root_sift import apply_root_sift


def test_root_sift_is_the_signed_square_root_at_the_original_norm():
    descriptors = np.float32([[9, -16, 0], [0, 0, 0]])
    expected = np.hypot(9, 16) * np.array([[0.6, -0.8, 0], [0, 0, 0]])
    assert apply_root_sift(descriptors) == pytest.approx(expected)


def test_root_sift_turns_dot_products_into_the_hellinger_kernel():
    descriptors = np.random.default_rng(1).random((2, 128), np.float32)
    descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True)
    first, second = apply_root_sift(descriptors)
    distributions = descriptors / descriptors.sum(axis=1, keepdims=True)
    assert first @ second == pytest.approx(np.sqrt(distributions.prod(axis=0)).sum(), rel=1e-5)


def test_pca_centres_the_sample_and_keeps_the_largest_variances():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(5, 5)))[0]
    sample = (7 + rng.normal(size=(4000, 5)) * [1, 4, 0.1, 2, 0.5] @ rotation).astype(np.float32)
    projected = Projection(pca=2).fit(sample, None).project_descriptors(sample, None)
    assert projected.mean(axis=0) == pytest.approx([0, 0], abs=1e-3)
    assert projected.std(axis=0) == pytest.approx([4, 2], rel=0.05)


def test_colour_cue_is_uniformly_distributed():
    colours = np.random.default_rng(1).exponential(size=(3000, 20)).astype(np.float32) ** 3
    projection = Projection(has_colour_cue=True).fit(colours, colours)
    counts, _ = np.histogram(projection.compute_colour_cue(colours), 4, (0, 1))
    assert counts == pytest.approx([750] * 4, abs=10)


def test_stored_arrays_restore_the_projection_and_are_validated():
    descriptors, colours = np.random.default_rng(2).random((2, 50, 20), np.float32)
    unfitted = Projection(root=True, pca=4, colour_weight=0.6, has_colour_cue=True)
    fitted = unfitted.fit(descriptors, colours)
    arrays = fitted.get_arrays()
    assert list(arrays) == ["colour_mean", "colour_axes", "colour_quantiles", "mean", "axes"]
    assert np.array_equal(
        unfitted.with_arrays(arrays).project_descriptors(descriptors, colours),
        fitted.project_descriptors(descriptors, colours),
    )
    for name, array in arrays.items():
        for invalid in array[..., 1:], array * np.nan, array.astype(float):
            with pytest.raises(ValueError, match="The array"):
                unfitted.with_arrays(arrays | {name: invalid})
