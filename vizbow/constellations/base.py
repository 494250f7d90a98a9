"""What pairs, triples and objects share: they append bins to a channel's histogram."""

from typing import Any, Protocol

from numpy.typing import NDArray

from vizbow.array_types import Floats
from vizbow.features.base import Features
from vizbow.vocabulary.codes import Codes
lazy from vizbow.constellations.objects.detection import Detection


class TracedImage(Protocol):
    """The lazy results of one image that a `BinModel` may read."""

    @property
    def features(self) -> Features: ...

    @property
    def codes(self) -> Codes: ...

    @property
    def detections(self) -> list[Detection]: ...


class BinModel(Protocol):
    """A model, learned from class labels, whose `len` bins follow those of the words."""

    def __len__(self) -> int: ...

    @property
    def class_count(self) -> int: ...

    def compute_bins(self, image: TracedImage, geometry: bool) -> Floats:
        """Return the (len,) non-negative bins. `geometry` is the setting of that name."""

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the learned arrays under their names in a model file."""
