"""Synthetic keypoints: rigid objects at known poses, among random clutter."""

import numpy as np
import pytest

from vizbow.constellations.objects.appearance import (
    INVERSION_PERMUTATION,
    MIRROR_PERMUTATION,
    normalise_rows,
)
from vizbow.constellations.objects.keypoints import ImageKeypoints
from vizbow.constellations.objects.learning import learn_object_model
from vizbow.geometry.similarity import Similarity


class SceneGenerator:
    """Three objects of 40 keypoints, each 200 × 120 px at scale 1 and centred on its origin."""

    def __init__(self):
        rng = np.random.default_rng(0)
        # Real descriptors have a low intrinsic dimension, without which words are meaningless.
        # Like theirs, this distribution is symmetric under mirroring and contrast inversion.
        basis = rng.normal(size=(5, 128))
        basis = np.concatenate([basis, basis[:, INVERSION_PERMUTATION]])
        self.basis = np.concatenate([basis, basis[:, MIRROR_PERMUTATION]])
        self.centres = self.sample_descriptors(rng, 64)
        limits = [-100, -60, 10, 0], [100, 60, 24, 2 * np.pi]
        self.objects = [
            (rng.uniform(*limits, (40, 4)), self.sample_descriptors(rng, 40)) for _ in range(3)
        ]

    def sample_descriptors(self, rng, count):
        return normalise_rows(rng.normal(size=(count, 20)) @ self.basis)

    def create_scene(self, rng, instances=(), side=400, visible_fraction=0.85):
        """`instances` holds (object index, transform) pairs."""
        poses = [rng.uniform([0, 0, 6, 0], [side, side, 30, 2 * np.pi], (150, 4))]
        descriptors = [self.sample_descriptors(rng, 150)]
        for index, transform in instances:
            visible = rng.random(40) < visible_fraction
            points, values = (array[visible] for array in self.objects[index])
            points = points + rng.normal(0, [2, 2, 0.7, 0.08], points.shape)
            values = normalise_rows(values + 0.4 * self.sample_descriptors(rng, len(values)))
            poses.append(transform.transform_poses(points))
            descriptors.append(values[:, MIRROR_PERMUTATION] if transform.mirrored else values)
        values = np.concatenate(descriptors)
        words = np.argsort(-values @ self.centres.T, axis=1)[:, :2]
        return ImageKeypoints(np.concatenate(poses).astype(np.float32), values, words, side, side)

    def create_photos(self, rng, index, count):
        """Two thirds are upright; the others have any angle, and half of those are mirrored."""
        transforms = [
            Similarity(
                *rng.uniform([130, 130, 0.8], [270, 270, 1.2]),
                angle=rng.uniform(0, 6) if number % 3 == 2 else 0,
                mirrored=number % 6 == 5,
            )
            for number in range(count)
        ]
        return [self.create_scene(rng, [(index, t)]) for t in transforms], transforms


@pytest.fixture(scope="session")
def generator():
    return SceneGenerator()


@pytest.fixture(scope="session")
def training_set(generator):
    """Images, labels and true poses. Classes 0 and 1 are objects, and class 2 is clutter."""
    rng = np.random.default_rng(1)
    first, first_poses = generator.create_photos(rng, 0, 12)
    second, second_poses = generator.create_photos(rng, 1, 12)
    clutter = [generator.create_scene(rng) for _ in range(12)]
    return first + second + clutter, np.repeat([0, 1, 2], 12), first_poses + second_poses


@pytest.fixture(scope="session")
def model(generator, training_set):
    return learn_object_model(*training_set[:2], generator.centres)
