from tests.support.coded_images import create_image
from vizbow.retrieval.inverted_index import build_inverted_index


def test_postings_are_sorted_and_omit_small_features_and_unknown_words():
    first = create_image([(1, 0, 4, 0), (2, 0, 1, 0), (3, 0, 8, 0)], [2, 0, 0], [0.5, 1, 0.25])
    second = create_image([(4, 0, 4, 0), (5, 0, 4, 0)], [0, 7])
    index = build_inverted_index([first, create_image([], []), second], 3, max_keypoints=2)
    assert index.starts.tolist() == [0, 2, 2, 3]
    assert index.get_words().tolist() == [0, 0, 2]
    assert index.images.tolist() == [0, 2, 0]
    assert index.features.tolist() == [2, 0, 0]
    assert index.weights.tolist() == [0.25, 1, 0.5]
    assert index.poses[:, 0].tolist() == [3, 4, 1]
    assert index.feature_counts.tolist() == [2, 0, 2]
