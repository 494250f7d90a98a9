"""The peer of image search: OpenCV's RootSIFT, FAISS's k-means, tf-idf and OpenCV's RANSAC."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import faiss
import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer

from vizbow.array_types import Floats, Ints
from vizbow.retrieval.word_index import build_word_index
from vizbow.runtime.parallel import map_parallel

_SHORTLIST_LENGTH = 100
_MIN_INLIERS = 12


class PeerIndex:
    """An index of `paths`. Its k-means is brief: 10 steps on 10 descriptors a word."""

    def __init__(self, paths: Sequence[Path], keypoint_count: int, word_count: int) -> None:
        def extract_features(path: Path) -> tuple[Floats, Floats]:
            grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            assert grey is not None
            if (scale := 640 / max(grey.shape)) < 1:
                grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            # The default threshold would leave most photos short of `keypoint_count`.
            detector = cv2.SIFT.create(keypoint_count, contrastThreshold=0.01)
            keypoints, values = detector.detectAndCompute(grey, None)
            values = np.asarray(values if keypoints else [], np.float32).reshape(-1, 128)
            points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)
            return points, np.sqrt(values / values.sum(axis=1, keepdims=True).clip(1))

        self.points, descriptors = zip(*map_parallel(extract_features, paths, "SIFT"), strict=True)
        vectors = np.concatenate(descriptors)
        kmeans = faiss.Kmeans(
            128, word_count, niter=10, min_points_per_centroid=1, max_points_per_centroid=10
        )
        kmeans.train(vectors)
        words = kmeans.index.search(vectors, 1)[1][:, 0]
        lengths = [len(points) for points in self.points]
        self.words = np.split(words, np.cumsum(lengths)[:-1])
        images = np.repeat(np.arange(len(paths)), lengths)
        counts = csr_array((np.ones(len(words)), (images, words)), (len(paths), word_count))
        self.histograms = TfidfTransformer().fit_transform(counts)

    def rank_images(self, query: int) -> Ints:
        """Rank all images for the indexed image `query`: verified ones first, then by cosine."""
        scores = (self.histograms @ self.histograms[[query]].T).toarray()[:, 0]
        word_index = build_word_index(self.words[query], self.histograms.shape[1])
        for image in np.argsort(-scores)[:_SHORTLIST_LENGTH]:
            second, first = word_index.find_matches(self.words[image])
            if len(first) >= _MIN_INLIERS:
                source, target = self.points[query][first], self.points[image][second]
                _, inliers = cv2.estimateAffine2D(source, target, ransacReprojThreshold=8)
                mask = np.ravel(inliers) > 0
                count = min(len(np.unique(points[mask], axis=0)) for points in (source, target))
                scores[image] += count if count >= _MIN_INLIERS else 0
        return np.argsort(-scores)
