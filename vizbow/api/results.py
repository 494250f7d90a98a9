"""Confusion matrices, detections and search results, which are plain data with a figure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vizbow.api.display import Plottable
from vizbow.array_types import Ints
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.pipeline.model import NO_CLASS
lazy from vizbow.pipeline.detection import ObjectDetection
lazy from vizbow.plots.confusion import create_confusion_panel
lazy from vizbow.plots.matplotlib_export import ExportablePanel
lazy from vizbow.plots.result_scenes import create_detection_scene, create_ranking_scenes


@dataclass(frozen=True, eq=False)
class ConfusionMatrix(Plottable):
    """Counts of images by true and predicted class. `np.asarray` gives `counts`."""

    counts: Ints
    """(classes, classes), with a row for each true class. Images without features are omitted."""
    classes: NDArray[Any]

    @classmethod
    def _from_predictions(
        cls, classes: NDArray[Any], labels: Sequence[Any], predicted: Ints
    ) -> Self:
        """Count the true `labels` against the (images,) `predicted` class indices."""
        indices = {label: index for index, label in enumerate(classes.tolist())}
        if unknown := [label for label in labels if label not in indices]:
            raise InputError(f"The label {unknown[0]!r} is not among the model's classes.")
        rows, has_class = np.array([indices[label] for label in labels], int), predicted != NO_CLASS
        counts = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(counts, (rows[has_class], predicted[has_class]), 1)
        return cls(counts, classes.copy())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.counts, dtype, copy=copy)

    def _create_panels(self) -> Sequence[ExportablePanel]:
        title = f"{self.counts.trace():,} of {self.counts.sum():,} images correct"
        return [create_confusion_panel(self.counts, list(map(str, self.classes)), title)]


class Detections(list["ObjectDetection"], Plottable):
    """One image's detections, best first. The figure shows those that are `present`."""

    def __init__(
        self, detections: Iterable[ObjectDetection], item: Item, classes: Sequence[str]
    ) -> None:
        super().__init__(detections)
        self._item, self._classes = item, classes

    def _create_panels(self) -> Sequence[ExportablePanel]:
        return [create_detection_scene(self._item, self, self._classes)]


class SearchResults(list[dict[str, Any]], Plottable):
    """The records of a search, best first. The figure shows the query and the first results."""

    def __init__(
        self,
        records: Iterable[dict[str, Any]],
        query: Item,
        box: Sequence[float] | None,
        items: Sequence[Item],
    ) -> None:
        super().__init__(records)
        self._query, self._box = query, box
        self._items = {record["path"]: item for record, item in zip(self, items, strict=True)}

    def _create_panels(self) -> Sequence[ExportablePanel]:
        results = [(self._items[record["path"]], record) for record in self]
        return create_ranking_scenes(self._query, self._box, results)
