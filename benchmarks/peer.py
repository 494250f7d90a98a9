"""The baseline pipelines, from the fastest public parts: VLFeat, blocked BLAS and scikit-learn.

`python -m benchmarks.peer scc|fisher DIRECTORY` prints the accuracy on a directory with train/ and
test/. Images are distributed over all cores, with one BLAS thread each.
"""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import process_cpu_count
from pathlib import Path

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.vlfeat import extract_vlfeat_features
from vizbow.array_types import Floats, Ints
from vizbow.features.grid import PAPER_STEPS

WORD_COUNT, ALPHA, GAUSSIAN_COUNT = 4000, 0.764, 256
_FINE_STEPS = frozendict({8: 3, 12: 5, 16: 5, 24: 6, 32: 7})
"""The integer steps that give as many features as `grid=fine` on Scene-15."""
_SOFT_BLOCK_SIZE, _FISHER_BLOCK_SIZE, _CHI2_BLOCK_SIZE = 128, 1024, 50


def _map_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    with threadpool_limits(1), ThreadPoolExecutor(process_cpu_count()) as pool:
        return list(pool.map(function, items))


def _extract_features(path: Path, steps: Mapping[int, int]) -> tuple[Floats, Floats]:
    """Return the (n, 128) descriptors, and their (n, 2) positions in [0, 1]."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    features = extract_vlfeat_features(grey, steps)
    positions = np.column_stack([features.x / features.width, features.y / features.height])
    return features.descriptors, positions


def _draw_sample(
    load_vectors: Callable[[Path], Floats], paths: Sequence[Path], image_count: int, size: int
) -> Floats:
    def sample_image(index: int) -> Floats:
        vectors = load_vectors(paths[index])
        rows = np.random.default_rng(index).permutation(len(vectors))
        return vectors[rows[: size // image_count]]

    generator = np.random.default_rng(0)
    indices = generator.permutation(len(paths))[:image_count].tolist()
    return generator.permutation(np.vstack(_map_parallel(sample_image, indices)))


def _apply_softmax(logits: Floats) -> Floats:
    """Overwrite each row of `logits` with its softmax."""
    logits -= logits.max(axis=1, keepdims=True)
    # Without the lower bound, denormal numbers would slow the products that follow.
    np.exp(np.maximum(logits, -50, out=logits), out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits


def run_scc_pipeline(
    training_paths: Sequence[Path], labels: Ints, test_paths: Sequence[Path]
) -> tuple[Floats, float]:
    """Run soft assignment to sampled words with coded position, the χ² kernel and kernel ridge.

    Returns the (test images, classes) scores and the mean number of features per image.
    """

    def load_vectors(path: Path) -> Floats:
        descriptors, positions = _extract_features(path, PAPER_STEPS)
        return np.hstack([(1 - ALPHA) ** 0.5 * descriptors, ALPHA**0.5 / 2 * positions])

    sample = _draw_sample(load_vectors, training_paths, 256, 8192)
    words, held_out = sample[:WORD_COUNT], sample[-512:]
    half_squared_norms = np.vecdot(words, words) / 2
    logits = held_out @ words.T - half_squared_norms
    sigma = min(
        np.geomspace(0.03, 0.15, 15).tolist(),
        key=lambda width: np.sum((_apply_softmax(logits / width**2) @ words - held_out) ** 2),
    )
    scaled_words, offsets = np.ascontiguousarray(words.T / sigma**2), half_squared_norms / sigma**2

    def compute_histogram(path: Path) -> tuple[Floats, int]:
        vectors, sums = load_vectors(path), np.zeros(WORD_COUNT, np.float32)
        for start in range(0, len(vectors), _SOFT_BLOCK_SIZE):
            block = vectors[start : start + _SOFT_BLOCK_SIZE] @ scaled_words
            block -= offsets
            block -= block.max(axis=1, keepdims=True)
            np.exp(np.maximum(block, -50, out=block), out=block)
            sums += (1 / block.sum(axis=1)) @ block
        return sums / len(vectors), len(vectors)

    results = _map_parallel(compute_histogram, [*training_paths, *test_paths])
    histograms, feature_counts = map(np.array, zip(*results, strict=True))
    training_count, image_count = len(training_paths), len(histograms)
    distances = np.zeros((image_count, training_count), np.float32)

    def fill_block(start: int) -> None:
        # The block of training images is symmetric, so only its lower triangle is computed.
        limit = training_count if start < training_count else image_count
        stop = min(start + _CHI2_BLOCK_SIZE, limit)
        references = histograms[: min(stop, training_count)]
        distances[start:stop, :stop] = -additive_chi2_kernel(histograms[start:stop], references)

    training_starts = range(0, training_count, _CHI2_BLOCK_SIZE)
    test_starts = range(training_count, image_count, _CHI2_BLOCK_SIZE)
    _map_parallel(fill_block, [*training_starts, *test_starts])
    training_distances = distances[:training_count]
    training_distances[:] = np.maximum(training_distances, training_distances.T)
    kernel = np.exp(-distances / training_distances.mean())
    targets = np.eye(labels.max() + 1)[labels]
    ridge = KernelRidge(0.1, kernel="precomputed")
    ridge.fit(kernel[:training_count], targets - targets.mean(0))
    return ridge.predict(kernel[training_count:]), float(feature_counts.mean())


def run_fisher_pipeline(
    training_paths: Sequence[Path], labels: Ints, test_paths: Sequence[Path]
) -> tuple[Floats, float]:
    """Run VLFeat's recipe: RootSIFT, PCA to 80, position, 256 Gaussians and a linear SVM.

    Returns the (test images, classes) scores and the mean number of features per image.
    """

    def load_root_sift(path: Path) -> Floats:
        descriptors, positions = _extract_features(path, _FINE_STEPS)
        descriptors /= descriptors.sum(axis=1, keepdims=True) + 1e-9
        return np.hstack([np.sqrt(descriptors), positions - 0.5])

    sample = _draw_sample(load_root_sift, training_paths, 500, 65_536)
    pca = PCA(80, svd_solver="covariance_eigh").fit(sample[:, :128])
    axes, centre = pca.components_.T.copy(), pca.mean_ @ pca.components_.T

    def project_vectors(vectors: Floats) -> Floats:
        return np.hstack([vectors[:, :128] @ axes - centre, vectors[:, 128:]])

    mixture = GaussianMixture(
        GAUSSIAN_COUNT,
        covariance_type="diag",
        init_params="random_from_data",
        reg_covar=1e-4,
        max_iter=15,
        random_state=0,
    ).fit(project_vectors(sample))
    priors, means, variances = mixture.weights_[:, None], mixture.means_, mixture.covariances_
    constants = np.log(priors[:, 0]) - np.sum(np.log(variances) + means**2 / variances, 1) / 2
    weights = np.vstack([(means / variances).T, -0.5 / variances.T, constants]).astype(np.float32)

    def compute_fisher_vector(path: Path) -> tuple[Floats, int]:
        vectors = project_vectors(load_root_sift(path))
        powers = np.hstack([vectors, vectors * vectors, np.ones((len(vectors), 1), np.float32)])
        moments = np.zeros((GAUSSIAN_COUNT, powers.shape[1]), np.float32)
        for start in range(0, len(vectors), _FISHER_BLOCK_SIZE):
            block = powers[start : start + _FISHER_BLOCK_SIZE]
            moments += _apply_softmax(block @ weights).T @ block
        first, second, zeroth = np.split(moments, [82, 164], axis=1)
        mean_gradient = (first - zeroth * means) / np.sqrt(variances * priors)
        variance_gradient = (second - 2 * means * first + zeroth * means**2) / variances - zeroth
        gradient = np.hstack([mean_gradient, variance_gradient / np.sqrt(2 * priors)]).ravel()
        gradient = np.copysign(np.sqrt(np.abs(gradient)), gradient)
        return (gradient / np.linalg.norm(gradient)).astype(np.float32), len(vectors)

    results = _map_parallel(compute_fisher_vector, [*training_paths, *test_paths])
    fisher_vectors, feature_counts = map(np.array, zip(*results, strict=True))
    training_vectors, test_vectors = np.split(fisher_vectors, [len(training_paths)])
    training_kernel = training_vectors @ training_vectors.T
    test_kernel = test_vectors @ training_vectors.T

    def score_class(class_index: int) -> Floats:
        svm = SVC(C=10, kernel="precomputed").fit(training_kernel, labels == class_index)
        return svm.decision_function(test_kernel)

    scores = _map_parallel(score_class, range(labels.max() + 1))
    return np.column_stack(scores), float(feature_counts.mean())


def main(pipeline_name: str, directory: Path) -> None:
    """Train and score the peer `pipeline_name` on the train and test parts of `directory`."""
    cv2.setNumThreads(0)
    training_paths, test_paths = (
        sorted(directory.glob(f"{split}/*/*.jpg")) for split in ("train", "test")
    )
    classes = sorted({path.parent.name for path in training_paths})
    training_labels, test_labels = (
        np.searchsorted(classes, [path.parent.name for path in paths])
        for paths in (training_paths, test_paths)
    )
    run_pipeline = {"scc": run_scc_pipeline, "fisher": run_fisher_pipeline}[pipeline_name]
    scores, mean_feature_count = run_pipeline(training_paths, training_labels, test_paths)
    accuracy = balanced_accuracy_score(test_labels, scores.argmax(axis=1))
    print(json.dumps({"accuracy": accuracy, "features": mean_feature_count}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
