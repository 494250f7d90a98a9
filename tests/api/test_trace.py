import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.exceptions import NotFittedError

from tests.support.training import create_small_recipe
from vizbow import BagOfWords, InputError, extract_dense_sift, read_image


def test_each_stage_follows_from_the_previous_one(split, classifier):
    image = split[1][0]
    trace, pixels = classifier.trace_image(image), read_image(image, 96)
    keypoints, descriptors = extract_dense_sift(pixels)
    assert np.array_equal(trace.descriptors, descriptors)
    scale = np.divide(image.size, pixels.shape[1::-1])
    assert trace.keypoints == pytest.approx(keypoints * [*scale, scale.mean(), 1], rel=1e-3)

    distances = cdist(trace.vectors, classifier.vocabulary_, "sqeuclidean")
    assert trace.codes == pytest.approx(softmax(-distances / 2 / trace.sigma**2, axis=1), abs=0.01)
    assert np.array_equal(trace.sparse_codes.toarray(), trace.codes)

    column, row = (2 * keypoints[:, :2] // pixels.shape[1::-1]).T
    assert trace.cells.T.tolist() == [[0] * len(row), (1 + column + 2 * row).tolist()]
    sums = [trace.codes[(trace.cells == cell).any(axis=1)].sum(axis=0) for cell in range(5)]
    assert trace.histogram == pytest.approx(np.ravel(sums) / len(row), abs=2e-3)


def test_changing_a_result_does_not_change_the_model_or_its_cache(split, classifier):
    expected = classifier.decision_function(split[1][:1])
    trace = classifier.trace_image(split[1][0])
    for array in trace.descriptors, trace.vectors, trace.histogram, classifier.vocabulary_:
        array[:] = 0
    assert np.array_equal(classifier.decision_function(split[1][:1]), expected)


def test_channels_concatenate_to_the_transform(split):
    channels = [create_small_recipe(words=count).channels[0] for count in (8, 12)]
    recipe = create_small_recipe().model_copy(update={"channels": tuple(channels)})
    transformer, image = BagOfWords(recipe=recipe).fit(split[0]), split[1][0]
    histograms = [transformer.trace_image(image, channel).histogram for channel in (0, 1)]
    assert np.hstack(histograms) == pytest.approx(transformer.transform([image])[0], abs=1e-6)
    assert [words.shape for words in transformer.vocabularies_] == [(8, 130), (12, 130)]
    assert transformer.get_feature_names_out()[[7, 8]].tolist() == [
        "channel0_word7",
        "channel1_word0",
    ]
    with pytest.raises(InputError, match="channel is 2"):
        transformer.trace_image(image, 2)


def test_angles_are_clockwise_degrees():
    brighter_downwards = np.tile(np.arange(64, dtype=np.uint8)[:, None] * 3, (1, 64))
    keypoints, _ = extract_dense_sift(brighter_downwards, rotation_normalised=True)
    assert keypoints[:, 3] == pytest.approx(90, abs=1)


def test_patches_sets_the_density_and_is_validated(split):
    assert len(extract_dense_sift(split[0][0], patches=2000)[0]) == pytest.approx(2000, rel=0.3)
    with pytest.raises(InputError, match="patches"):
        extract_dense_sift(split[0][0], patches=0)


def test_blank_image_has_empty_arrays_and_a_figure(classifier):
    trace = classifier.trace_image(np.zeros((80, 80, 3), np.uint8))
    assert (trace.keypoints.shape, trace.codes.shape, trace.cells.shape) == (
        (0, 4),
        (0, 24),
        (0, 2),
    )
    assert trace._repr_png_().startswith(b"\x89PNG")


def test_unfitted_estimator_has_no_trace_or_vocabulary(split):
    assert not hasattr(BagOfWords(), "vocabulary_")
    with pytest.raises(NotFittedError):
        BagOfWords().trace_image(split[0][0])
