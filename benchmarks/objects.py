"""Accuracy and speed of the preset `objects`: `python -m benchmarks.objects DATA BACKGROUNDS`.

DATA has a directory for each class. The first 30 photos of a class train, as they are. The others
are pasted over images from BACKGROUNDS. Accuracies come from `ImageClassifier.predict` and
`detect`. Times are CPU times on one thread.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.clutter_scenes import (
    SCENE_SIDE,
    TruePose,
    cover_third,
    paste_photo,
    resize_background,
)
from vizbow import ImageClassifier
from vizbow.array_types import Pixels
from vizbow.constellations.objects.detection import detect_objects
from vizbow.data.collection import Item
from vizbow.data.image_io import read_image
from vizbow.pipeline.detection import ObjectDetection, get_object_encoder
from vizbow.pipeline.trace import trace_image

TRAINING_COUNT = 30
SCALES = 0.3, 0.5, 2, 3
CONDITIONS = "clutter", "covered", "backgrounds", "mirrored", "scales", "several", "learning"

type Scene = tuple[Pixels, list[tuple[int, TruePose]]]
"""An image, and the class index and pose of each object in it."""


@dataclass(frozen=True)
class SceneFactory:
    """Builds the scenes of each condition from test photos and backgrounds."""

    photos: list[tuple[int, Path]]
    backgrounds: list[Path]
    rng: np.random.Generator

    def sample_background(self, side: int = SCENE_SIDE) -> Pixels:
        path = self.backgrounds[self.rng.integers(len(self.backgrounds))]
        return resize_background(read_image(path), side)

    def create_single(
        self, index: int, scale: float = 1, mirrored: bool = False, covered: bool = False
    ) -> Scene:
        label, path = self.photos[index]
        photo = np.ascontiguousarray(read_image(path)[:, :: -1 if mirrored else 1])
        if covered:
            photo = cover_third(photo, self.sample_background(), self.rng)
        scene = self.sample_background(max(SCENE_SIDE, round(400 * scale)))
        return scene, [(label, paste_photo(scene, photo, self.rng, scale))]

    def create_several(self, _: int) -> Scene:
        scene, objects = self.sample_background(800), []
        for centre in (210, 210), (590, 210), (400, 590):
            label, path = self.photos[self.rng.integers(len(self.photos))]
            objects.append((label, paste_photo(scene, read_image(path), self.rng, 1, centre)))
        return scene, objects

    def create_empty(self, index: int) -> Scene:
        return resize_background(read_image(self.backgrounds[index])), []


def is_correct(detection: ObjectDetection, label: int, pose: TruePose) -> bool:
    """Test the class and pose of `detection`."""
    return detection.label == label and pose.is_close(detection.x, detection.y, detection.angle)


def evaluate_scenes(
    classifier: ImageClassifier, name: str, create_scene: Callable[[int], Scene], indices: range
) -> None:
    """Print the figures of one condition, with those of each class in brackets."""
    encoder, learned = get_object_encoder(classifier.model_)
    rows, reports, seconds = [], [], 0.0
    for index in indices:
        scene, objects = create_scene(index)
        (detections,) = classifier.detect([scene])
        present = [detection for detection in detections if detection.present]
        reports.append(any(not any(is_correct(d, *o) for o in objects) for d in present))
        for label, pose in objects:
            best = [detection for detection in detections if detection.label == label][:1]
            right_pose = any(is_correct(detection, label, pose) for detection in best)
            found = any(is_correct(detection, label, pose) for detection in present)
            right_classes = classifier.predict([scene])[0] == label, detections[0].label == label
            rows.append((label, found, right_pose, *right_classes))
        keypoints = trace_image(encoder, Item.from_pixels(scene)).object_keypoints
        start = time.process_time()
        detect_objects(learned.model, keypoints)
        seconds += time.process_time() - start

    print(f"{name}: {len(indices)} scenes")
    titles = "present, right pose", "right pose", "right class, predict", "right class, detect"
    table = np.array(rows).reshape(-1, 1 + len(titles))
    for column, title in enumerate(titles, 1):
        if len(rows) == len(indices) or (rows and column == 1):
            by_class = (table[table[:, 0] == c, column].mean() for c in np.unique(table[:, 0]))
            listing = " ".join(f"{value:.0%}" for value in by_class)
            print(f"  {title}: {table[:, column].mean():.1%} ({listing})")
    print(f"  scenes with a false report: {np.mean(reports):.1%}")
    print(f"  matching: {1e3 * seconds / len(indices) / len(learned):.1f} ms a class", flush=True)


def time_learning(classifier: ImageClassifier, training: Sequence[tuple[int, Path]]) -> None:
    """Print the time to learn the objects again from extracted keypoints and fitted words."""
    encoder, learned = get_object_encoder(classifier.model_)
    images = [trace_image(encoder, Item.from_file(path)).object_keypoints for _, path in training]
    labels, learner = np.array([label for label, _ in training]), encoder.stages.object_learner
    start = time.process_time()
    learner.fit(images, labels, len(learned), encoder.coder.word_vectors, classifier.seed_)
    print(f"learning: {(time.process_time() - start) / len(learned):.2f} s a class")


def run_benchmark(
    data: Path, backgrounds: Path, conditions: Sequence[str], stride: int, seed: int
) -> None:
    """Train on `data`, and print the figures of `conditions`."""
    directories = sorted(path for path in data.iterdir() if path.is_dir())
    paths = [sorted(directory.iterdir()) for directory in directories]
    training = [(c, path) for c, files in enumerate(paths) for path in files[:TRAINING_COUNT]]
    test = [(c, path) for c, files in enumerate(paths) for path in files[TRAINING_COUNT:]]
    labels, training_paths = zip(*training, strict=True)
    start = time.process_time()
    classifier = ImageClassifier("objects", seed=seed, n_jobs=1).fit(training_paths, labels)
    print(
        f"fit, from files to classifier: {(time.process_time() - start) / len(paths):.2f} s a class"
    )
    model = get_object_encoder(classifier.model_)[1].model
    for label, directory in enumerate(directories):
        view_count = len(model.get_constellation_indices(label))
        print(f"  {directory.name}: stability {model.stabilities[label]:.0%}, {view_count} views")

    background_paths = sorted(backgrounds.iterdir())
    for condition in conditions:
        rng = np.random.default_rng([seed, CONDITIONS.index(condition)])
        factory = SceneFactory(test, background_paths, rng)
        single, indices = factory.create_single, range(0, len(test), stride)
        variants: list[tuple[str, Callable[[int], Scene]]]
        match condition:
            case "backgrounds":
                variants = [(condition, factory.create_empty)]
                indices = range(0, len(background_paths), stride)
            case "learning":
                variants = []
                time_learning(classifier, training)
            case "several":
                variants, indices = [(condition, factory.create_several)], indices[::3]
            case "scales":
                variants = [(f"scale {scale}", partial(single, scale=scale)) for scale in SCALES]
            case _:
                flags = {"mirrored": condition == "mirrored", "covered": condition == "covered"}
                variants = [(condition, partial(single, **flags))]
        for name, create_scene in variants:
            evaluate_scenes(classifier, name, create_scene, indices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("backgrounds", type=Path)
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    parser.add_argument("--stride", type=int, default=1, help="use every n-th test image")
    parser.add_argument("--seed", type=int, default=0)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        run_benchmark(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
