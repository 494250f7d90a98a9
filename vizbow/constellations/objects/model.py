"""The learned model, as flat arrays."""

from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.constellations.objects.appearance import AppearanceSpace
from vizbow.constellations.objects.frame import change_frame, estimate_outline
from vizbow.constellations.objects.parts import Parts
from vizbow.geometry.similarity import Similarity


@dataclass(frozen=True)
class ObjectModel:
    """V constellations, one for each view of each of C classes, with P parts and I instances.

    Every field is a NumPy array, so `np.savez(file, **vars(model))` stores a model and
    `ObjectModel(**np.load(file))` loads it. Constellations are sorted by class, then view. A class
    with fewer than two images that have keypoints has none.

    A constellation's frame is upright, centred on the outline, and about one unit across.
    """

    space_mean: Floats
    space_projection: Floats
    space_mirror_signs: Floats
    space_inversion_signs: Floats
    space_word_embeddings: Floats
    """The `space_` fields are those of `AppearanceSpace`."""

    part_offsets: Ints
    """(V + 1,) the range of each constellation's parts, which are sorted strongest first."""
    part_poses: Floats
    part_deviations: Floats
    part_supports: Floats
    part_templates: Floats
    part_words: Ints
    part_min_cosines: Floats
    part_slopes: Floats
    part_weights: Floats
    part_strengths: Floats
    """The other `part_` fields are those of `Parts`, concatenated."""

    class_indices: Ints
    """(V,)."""
    outline_sizes: Floats
    """(V, 2) the width and height of the outline, in the frame."""
    reference_scales: Floats
    """(V,) pixels per unit of the frame in the median training instance, where `scale` is 1."""
    null_locations: Floats
    null_scales: Floats
    """(V,) the Gumbel distribution of the best raw score in an image without the object."""

    instance_offsets: Ints
    """(V + 1,) the range of each constellation's instances, which are sorted best first."""
    instance_images: Ints
    """(I,) indices into the training images."""
    instance_transforms: Floats
    """(I, 5) the fields of the `Similarity` from the frame to the image's pixels."""

    stabilities: Floats
    """(C,) the fraction of the class's training images in which it is found when held out."""
    is_stable: Bools
    """(C,) whether the class has a stable arrangement. If not, it is never `present`."""
    threshold: Floats
    """() the score from which a detection is `present`."""

    @property
    def class_count(self) -> int:
        return len(self.stabilities)

    @property
    def constellation_count(self) -> int:
        return len(self.class_indices)

    def get_space(self) -> AppearanceSpace:
        """Return the space of the parts' templates."""
        return AppearanceSpace(*(getattr(self, f"space_{f.name}") for f in fields(AppearanceSpace)))

    def get_constellation_indices(self, class_index: int) -> list[int]:
        """Return the constellations of a class, main view first."""
        return np.flatnonzero(self.class_indices == class_index).tolist()

    def get_parts(self, constellation_index: int) -> Parts:
        """Return a constellation's parts, strongest first."""
        rows = slice(*self.part_offsets[constellation_index : constellation_index + 2])
        return Parts(*(getattr(self, f"part_{field.name}")[rows] for field in fields(Parts)))

    def get_outline(self, constellation_index: int) -> Floats:
        """Return the (4, 2) corners in the frame, clockwise from the top left."""
        signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        return signs * self.outline_sizes[constellation_index] / 2

    def get_instances(self, constellation_index: int) -> list[tuple[int, Similarity]]:
        """Return (training image index, transform from the frame to its pixels), best first."""
        rows = slice(*self.instance_offsets[constellation_index : constellation_index + 2])
        return [
            (image_index, Similarity(x, y, scale, angle, bool(mirrored)))
            for image_index, (x, y, scale, angle, mirrored) in zip(
                self.instance_images[rows].tolist(),
                self.instance_transforms[rows].tolist(),
                strict=True,
            )
        ]

    def rotate_constellation(self, constellation_index: int, angle: float) -> ObjectModel:
        """Return a model in which one constellation is turned clockwise by `angle` radians.

        Training photos at uniformly random angles do not say which way is up; this sets it.
        """
        parts, signs = self.get_parts(constellation_index), self.space_mirror_signs
        rotation = Similarity(angle=-angle)
        (x, y), size = estimate_outline(change_frame(parts, rotation, signs))
        frame = rotation.compose(Similarity(float(x), float(y)))
        poses, sizes = self.part_poses.copy(), self.outline_sizes.copy()
        transforms = self.instance_transforms.copy()
        span = slice(constellation_index, constellation_index + 2)
        poses[slice(*self.part_offsets[span])] = change_frame(parts, frame, signs).poses
        sizes[constellation_index] = size
        transforms[slice(*self.instance_offsets[span])] = [
            astuple(t.compose(frame)) for _, t in self.get_instances(constellation_index)
        ]
        return replace(self, part_poses=poses, outline_sizes=sizes, instance_transforms=transforms)
