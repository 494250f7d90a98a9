"""A learned object as a star chart, and the stars of that chart in other images."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
lazy from scipy.sparse.csgraph import minimum_spanning_tree

from vizbow.array_types import Bools, Floats, Ints, Pixels
from vizbow.data.collection import Item
from vizbow.features.keypoints import RADIUS_PER_SIZE
from vizbow.inspection.posed_images import Subject, select_class_items, warp_image
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.trace import EncodingTrace, trace_image, trace_pixels
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.parallel import map_parallel
lazy from vizbow.constellations.objects.detection import Detection, detect_objects
lazy from vizbow.constellations.objects.learned import LearnedObjects
lazy from vizbow.constellations.objects.mean_image import MEAN_IMAGE_FRAME
lazy from vizbow.constellations.objects.model import ObjectModel
lazy from vizbow.constellations.objects.parts import Parts
lazy from vizbow.geometry.similarity import Similarity

STAR_COUNT = 8
_CONTRAST_SIGMA = 4
"""In pixels of the mean image."""
_MAX_SEARCHED_IMAGES = 8
_PATCH_COUNT, _PATCH_SIDE = 2, 48
# These lengths are in the object's frame, where the object is about 1 across.
_MIN_STAR_RADIUS, _MAX_STAR_RADIUS = 0.022, 0.13
_MIN_STAR_DISTANCE = 0.115
_MIN_PATCH_RADIUS = 0.075
_SITE_RADIUS, _SITE_OCTAVES = 0.6, 0.75
"""The tolerances of `is_same_site`: in keypoint sizes, and in octaves of size."""


class StarChart(NamedTuple):
    """One constellation. Its k stars are its strongest parts that lie well apart."""

    mean_pixels: Pixels
    parts: Floats
    """(m, 3): x, y and keypoint size of every part in `mean_pixels`, strongest first."""
    stars: Ints
    """(k,): rows of `parts`, from left to right."""
    links: Ints
    """(k − 1, 2): the shortest tree that joins the stars, as indices into `stars`."""
    supports: Floats
    """(k,): the fraction of the training instances that have each star."""
    patches: list[list[Pixels]]
    """For each star, its upright patch in some instances, or else in the mean image."""
    instance_count: int


class Sighting(NamedTuple):
    """One detected object, with the stars of its chart."""

    corners: Floats
    stars: Floats
    """(k, 2): the matched keypoint of each star, or its predicted position if it is missing."""
    is_matched: Bools
    links: Ints
    size: float
    """Pixels per unit of the object's frame."""
    matched_count: int
    """The number of matched parts, stars or not."""
    is_charted_view: bool


class ImageSightings(NamedTuple):
    """The objects of one class that are present in `pixels`, best first."""

    pixels: Pixels
    sightings: list[Sighting]


@dataclass(frozen=True)
class ObjectCatalogue:
    """The objects of `encoder`, which was fitted to `training_items` if those are known."""

    encoder: Encoder
    classes: tuple[str, ...]
    training_items: Sequence[Item] = ()

    @property
    def objects(self) -> LearnedObjects:
        if self.encoder.objects is None:
            raise ValueError("encoder.objects is None.")
        return self.encoder.objects

    @property
    def model(self) -> ObjectModel:
        return self.objects.model

    def get_stability(self, label: str) -> float:
        """Return the fraction of the class's training images that are found when held out."""
        return float(self.model.stabilities[self.classes.index(label)])

    def get_stable_views(self, label: str) -> list[int]:
        """Return the class's constellations, main view first, or none if it is not stable."""
        index = self.classes.index(label)
        return self.model.get_constellation_indices(index) if self.model.is_stable[index] else []

    def trace_item(self, item: Item) -> EncodingTrace:
        return trace_image(self.encoder, item, memoise=True)

    def find_objects(self, item: Item, label: str) -> list[Detection]:
        """Return the objects of class `label` that are present in `item`, best first."""
        class_index = self.classes.index(label)
        detections = self.trace_item(item).detections
        return [each for each in detections if each.present and each.class_index == class_index]

    def create_subjects(self, items: Sequence[Item], label: str) -> list[Subject]:
        """Return `items`, each with the outline of its best object of class `label`."""

        def create_subject(item: Item) -> Subject:
            corners = next((each.corners for each in self.find_objects(item, label)), None)
            return Subject(item, self.trace_item(item).pixels, corners)

        return list(map_parallel(create_subject, items, "Finding objects"))

    def create_chart(self, index: int) -> StarChart:
        """Return the chart of the constellation at `index`."""
        return self.load_cached(("star chart", index), lambda: self._compute_chart(index))

    def match_pixels(self, pixels: Pixels, index: int) -> ImageSightings:
        """Detect the class of constellation `index` in (height, width, 3) `pixels`, as they are."""
        keypoints = trace_pixels(self.encoder, pixels).object_keypoints
        class_indices = [int(self.model.class_indices[index])]
        sightings = []
        for detection in detect_objects(self.model, keypoints, class_indices=class_indices):
            if not detection.present:
                continue
            chart = self.create_chart(detection.constellation_index)
            poses = self.model.get_parts(detection.constellation_index).poses
            is_at_star = is_same_site(poses[chart.stars, None], poses[detection.part_indices])
            matches = (is_at_star * detection.evidence).argmax(axis=1)
            is_matched = is_at_star.any(axis=1)
            positions = np.where(
                is_matched[:, None],
                keypoints.poses[detection.keypoint_indices[matches], :2],
                detection.transform.transform_points(poses[chart.stars]),
            )
            sightings.append(
                Sighting(
                    detection.corners,
                    positions,
                    is_matched,
                    chart.links,
                    detection.transform.scale,
                    len(detection.part_indices),
                    detection.constellation_index == index,
                )
            )
        return ImageSightings(pixels, sightings)

    def load_cached[Result](self, name: object, compute: Callable[[], Result]) -> Result:
        """Return `compute()`, which is cached for this encoder under the JSON value `name`."""
        key = compute_cache_key(name, self.encoder.key)
        return self.encoder.caches.image_cache.get_or_compute(key, compute)

    def _compute_chart(self, index: int) -> StarChart:
        parts, mean_pixels = self.model.get_parts(index), self.objects.mean_images[index]
        poses = parts.poses / np.array([1, 1, RADIUS_PER_SIZE, 1])
        stars = select_stars(parts, mean_pixels, self.model.outline_sizes[index])
        distances = np.linalg.norm(poses[stars, None, :2] - poses[stars, :2], axis=2)
        sources = list(islice(self._find_instances(index), _PATCH_COUNT))
        sources = sources or [(mean_pixels, MEAN_IMAGE_FRAME)]
        return StarChart(
            mean_pixels,
            MEAN_IMAGE_FRAME.transform_poses(poses)[:, :3],
            stars,
            np.transpose(minimum_spanning_tree(distances).nonzero()),
            parts.supports[stars],
            [[_crop_part(*source, pose) for source in sources] for pose in poses[stars]],
            len(self.model.get_instances(index)),
        )

    def _find_instances(self, index: int) -> Iterator[tuple[Pixels, Similarity]]:
        """Yield training images in which constellation `index` is detected, with its pose."""
        label = self.classes[self.model.class_indices[index]]
        for item in select_class_items(self.training_items, label, _MAX_SEARCHED_IMAGES):
            for detection in self.find_objects(item, label)[:1]:
                if detection.constellation_index == index:
                    yield self.trace_item(item).pixels, detection.transform


def select_stars(parts: Parts, mean_pixels: Pixels, outline_size: Floats) -> Ints:
    """Return up to `STAR_COUNT` rows of `parts`, from left to right.

    A part is ranked by the strength of its whole site, times the contrast of the mean image around
    it: a blur there means that the instances differ. Each star suppresses its neighbours. Parts
    outside the outline, or of an illegible size, come last.
    """
    poses, sizes = parts.poses, parts.poses[:, 2] / RADIUS_PER_SIZE
    site_strengths = is_same_site(poses[:, None], poses) @ parts.strengths
    grey = cv2.cvtColor(mean_pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = np.abs(grey - cv2.GaussianBlur(grey, (0, 0), _CONTRAST_SIGMA))
    x, y = MEAN_IMAGE_FRAME.transform_points(poses).clip(0, len(grey) - 1).astype(int).T
    contrasts = cv2.GaussianBlur(detail, (0, 0), _CONTRAST_SIGMA)[y, x]
    is_inside = (np.abs(poses[:, :2]) <= outline_size / 2).all(axis=1)
    is_legible = (sizes >= _MIN_STAR_RADIUS) & (sizes <= _MAX_STAR_RADIUS)
    scores = site_strengths * parts.supports * contrasts
    candidates = np.lexsort((-scores, ~(is_inside & is_legible)))
    stars: list[int] = []
    while len(candidates) and len(stars) < STAR_COUNT:
        stars.append(candidates[0])
        distances = np.linalg.norm(poses[candidates, :2] - poses[stars[-1], :2], axis=1)
        candidates = candidates[distances >= _MIN_STAR_DISTANCE]
    return np.array(sorted(stars, key=lambda row: poses[row, 0]), int)


def is_same_site(first: Floats, second: Floats) -> Bools:
    """Return whether parts with these (..., 4) poses mark the same blob, at whatever angle.

    A round blob such as an eye yields a part for each of its angles, of which only one can match.
    """
    distances = np.linalg.norm(first[..., :2] - second[..., :2], axis=-1)
    is_near = distances <= _SITE_RADIUS * first[..., 2] / RADIUS_PER_SIZE
    return np.asarray(is_near & (np.abs(np.log2(first[..., 2] / second[..., 2])) <= _SITE_OCTAVES))


def _crop_part(pixels: Pixels, transform: Similarity, pose: Floats) -> Pixels:
    """Return the patch at `pose`, given the `transform` from the object's frame to `pixels`."""
    x, y, radius, _ = pose.tolist()
    half_side = _PATCH_SIDE / 2
    view = Similarity(half_side, half_side, half_side / max(1.3 * radius, _MIN_PATCH_RADIUS))
    to_patch = view.compose(Similarity(-x, -y)).compose(transform.invert())
    return warp_image(pixels, to_patch, _PATCH_SIDE)
