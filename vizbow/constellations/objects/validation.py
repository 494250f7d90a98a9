"""Validation of an object model's stored arrays. The kernels do not check their indices."""

from typing import NamedTuple

import numpy as np

from vizbow.constellations.objects.appearance import EMBEDDING_DIMENSION, WORDS_PER_PART
from vizbow.constellations.objects.mean_image import MEAN_IMAGE_SIDE
from vizbow.features.sift_layout import SIFT_DIMENSION
from vizbow.limits import MAX_WORDS
from vizbow.vocabulary.stored_arrays import StoredArrays

# Within these bounds, logarithms and products stay finite in float32.
_TINY, _HUGE = 1e-6, 1e6
_FLOAT_TYPES, _INDEX_TYPES = (np.float32, np.float64), (np.int32, np.int64)


class _ArraySpec(NamedTuple):
    shape: tuple[int | str, ...]
    """A string names a length on which all arrays must agree."""
    minimum: float = -_HUGE
    maximum: float = _HUGE
    dtypes: tuple[type, ...] = _FLOAT_TYPES


_SPECS = frozendict(
    space_mean=_ArraySpec((SIFT_DIMENSION,)),
    space_projection=_ArraySpec((SIFT_DIMENSION, EMBEDDING_DIMENSION), -1e7, 1e7),
    space_mirror_signs=_ArraySpec((EMBEDDING_DIMENSION,), -1, 1),
    space_inversion_signs=_ArraySpec((EMBEDDING_DIMENSION,), -1, 1),
    space_word_embeddings=_ArraySpec(("words", EMBEDDING_DIMENSION), -2, 2),
    part_offsets=_ArraySpec(("offsets",), 0, np.inf, _INDEX_TYPES),
    part_poses=_ArraySpec(("parts", 4)),
    part_deviations=_ArraySpec(("parts", 3), _TINY),
    part_supports=_ArraySpec(("parts",), _TINY),
    part_templates=_ArraySpec(("parts", EMBEDDING_DIMENSION), -2, 2),
    part_words=_ArraySpec(("parts", 2, "lookups"), 0, MAX_WORDS, _INDEX_TYPES),
    part_min_cosines=_ArraySpec(("parts",), -2, 2),
    part_slopes=_ArraySpec(("parts",), 0),
    part_weights=_ArraySpec(("parts",), _TINY, 1),
    part_strengths=_ArraySpec(("parts",)),
    class_indices=_ArraySpec(("views",), 0, np.inf, _INDEX_TYPES),
    outline_sizes=_ArraySpec(("views", 2), 0),
    reference_scales=_ArraySpec(("views",), _TINY),
    null_locations=_ArraySpec(("views",)),
    null_scales=_ArraySpec(("views",), _TINY),
    instance_offsets=_ArraySpec(("offsets",), 0, np.inf, _INDEX_TYPES),
    instance_images=_ArraySpec(("instances",), 0, np.inf, _INDEX_TYPES),
    instance_transforms=_ArraySpec(("instances", 5)),
    stabilities=_ArraySpec(("classes",), 0, 1),
    is_stable=_ArraySpec(("classes",), 0, 1, (np.bool_,)),
    threshold=_ArraySpec(()),
    mean_images=_ArraySpec(("views", MEAN_IMAGE_SIDE, MEAN_IMAGE_SIDE, 3), 0, 255, (np.uint8,)),
    full_size_scales=_ArraySpec(("views",), _TINY),
)


def check_object_arrays(arrays: StoredArrays) -> None:
    """Raise ValueError unless `arrays` are a consistent result of `LearnedObjects.get_arrays`."""
    lengths: dict[str, int] = {}
    for name, spec in _SPECS.items():
        if name not in arrays:
            raise ValueError(f"The array {name!r} is missing.")
        array = arrays[name]
        expected_shape = tuple(
            lengths.setdefault(axis, length) if isinstance(axis, str) else axis
            for axis, length in zip(spec.shape, array.shape, strict=False)
        )
        has_shape = array.ndim == len(spec.shape) and array.shape == expected_shape
        if not has_shape or array.dtype not in spec.dtypes:
            raise ValueError(f"The array {name!r} cannot be {array.dtype} of shape {array.shape}.")
        if not ((spec.minimum <= array) & (array <= spec.maximum)).all():
            raise ValueError(f"{name} has a value outside [{spec.minimum:g}, {spec.maximum:g}].")
    for name, total in ("part_offsets", "parts"), ("instance_offsets", "instances"):
        offsets = arrays[name]
        has_length = len(offsets) == lengths["views"] + 1
        is_complete = has_length and offsets[0] == 0 and offsets[-1] == lengths[total]
        if not is_complete or (np.diff(offsets) < 1).any():
            raise ValueError(f"{name} does not divide the {total} among the constellations.")
    for name, limit in ("part_words", "words"), ("class_indices", "classes"):
        if (arrays[name] >= lengths[limit]).any():
            raise ValueError(f"{name} has an index outside the {lengths[limit]} {limit}.")
    if lengths["lookups"] > WORDS_PER_PART:
        raise ValueError(f"part_words has more than {WORDS_PER_PART} words for each part.")
    if (arrays["part_poses"][:, 2] < _TINY).any():
        raise ValueError("part_poses has a radius that is not positive.")
    if (np.abs(arrays["part_poses"][:, 3] - np.pi) > np.pi + 1e-3).any():
        raise ValueError("part_poses has an angle outside [0, 2π].")
