"""The fitted object stage of a channel: the detector, its mean images and its histogram bins."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from numpy.typing import NDArray

from vizbow.array_types import Floats, Pixels
from vizbow.constellations.base import TracedImage
from vizbow.constellations.objects.detection import Detection
from vizbow.constellations.objects.encoding import compute_keypoint_shares, encode_detections
from vizbow.constellations.objects.model import ObjectModel
from vizbow.constellations.objects.validation import check_object_arrays
from vizbow.vocabulary.stored_arrays import StoredArrays


@dataclass(frozen=True, eq=False)
class LearnedObjects:
    """V constellations of C classes. It appends one bin for each class to a histogram."""

    model: ObjectModel = field(repr=False)
    mean_images: Pixels = field(repr=False)
    """(V, side, side, 3): the means of the aligned training instances, in `MEAN_IMAGE_FRAME`."""
    full_size_scales: Floats
    """(V,): `model.reference_scales` in the pixels of the full-size training images."""

    def __len__(self) -> int:
        return self.class_count

    @property
    def class_count(self) -> int:
        return self.model.class_count

    def compute_bins(self, image: TracedImage, geometry: bool) -> Floats:
        """Return the (C,) bins. Objects are always matched with their `geometry`.

        The bin of a class without a stable arrangement is 0, because its constellation matches
        only the images that it was learned from. An image of such a class must also leave the
        other bins near 0, so their scores then compete with the detection threshold.
        """
        chance_score = 0 if self.model.is_stable.all() else float(self.model.threshold)
        return encode_detections(self._select_stable(image), len(self), chance_score)

    def compute_feature_shares(self, image: TracedImage) -> Floats:
        """Return the (n, C) fraction of each bin that each feature accounts for."""
        return compute_keypoint_shares(self._select_stable(image), len(self), len(image.features))

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the learned arrays under their names in a model file."""
        own_arrays = {"mean_images": self.mean_images, "full_size_scales": self.full_size_scales}
        return vars(self.model) | own_arrays

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Invert `get_arrays`. Raise ValueError if an array is missing or invalid."""
        check_object_arrays(arrays)
        model = ObjectModel(**{each.name: arrays[each.name] for each in fields(ObjectModel)})
        return cls(model, arrays["mean_images"], arrays["full_size_scales"])

    def _select_stable(self, image: TracedImage) -> list[Detection]:
        return [each for each in image.detections if self.model.is_stable[each.class_index]]
