"""Coordinate coding: appending weighted cues to each appearance vector."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from vizbow.array_types import Floats
from vizbow.components import Component
from vizbow.vocabulary.cues import CYCLIC_CUES, Cue, Cues
from vizbow.vocabulary.projection import Projection
lazy from vizbow.features.base import Features

# Features are projected in blocks, so that the intermediate arrays stay in the CPU cache.
_BLOCK_SIZE = 2048


@dataclass(frozen=True)
class CoordinateCoding(Component):
    """Gives the `coded` cues the fraction `alpha` of the squared distance between vectors."""

    title: ClassVar[str] = "Coordinate coding"
    settings: ClassVar[tuple[str, ...]] = ("coded", "alpha", "wrap_angles")

    coded: tuple[Cue, ...] = ()
    alpha: float = 0.764
    wrap_angles: bool = True

    def find_inactive_settings(self) -> dict[str, str]:
        inactive_settings = {}
        if not self.coded:
            inactive_settings["alpha"] = "coded=x,y"
        if CYCLIC_CUES.isdisjoint(self.coded):
            inactive_settings["wrap_angles"] = "coded=angle"
        return inactive_settings

    @property
    def cue_dimension(self) -> int:
        """d, the number of appended columns."""
        return sum(2 if self._is_wrapped(cue) else 1 for cue in self.coded)

    def _is_wrapped(self, cue: Cue) -> bool:
        return self.wrap_angles and cue in CYCLIC_CUES

    def compute_coordinates(self, cues: Cues) -> Floats:
        """Return x′ of shape (n, d): the coded cues, divided by their number.

        A wrapped angle is a point on a circle of diameter 1, so that opposite angles are as far
        apart as the extremes of any other cue.
        """
        columns: list[Floats] = []
        for cue in self.coded:
            if self._is_wrapped(cue):
                radians = 2 * np.pi * cues[cue]
                columns += [np.cos(radians) / 2, np.sin(radians) / 2]
            else:
                columns.append(cues[cue])
        return np.stack(columns, axis=1) / len(self.coded)

    def augment_vectors(self, appearance: Floats, cues: Cues) -> Floats:
        """Return [√(1 − α) x, √α x′], which follows equation 6 of Koniusz and Mikolajczyk.

        `appearance` holds x and is (n, D). The result is (n, D + d), or x if no cue is coded.
        """
        if not self.coded:
            return appearance
        alpha, dimension = self.alpha, appearance.shape[1]
        vectors = np.empty((len(appearance), dimension + self.cue_dimension), np.float32)
        np.multiply(appearance, (1 - alpha) ** 0.5, out=vectors[:, :dimension])
        np.multiply(self.compute_coordinates(cues), alpha**0.5, out=vectors[:, dimension:])
        return vectors

    def create_vectors(
        self, features: Features, projection: Projection
    ) -> tuple[Floats, dict[Cue, Floats]]:
        """Project and augment `features`. Return the (n, D + d) vectors and all the cues."""
        cues = projection.compute_cues(features)

        def create_block(rows: slice) -> Floats:
            colours = None if features.colours is None else features.colours[rows]
            appearance = projection.project_descriptors(features.descriptors[rows], colours)
            return self.augment_vectors(appearance, {cue: cues[cue][rows] for cue in self.coded})

        first_block = create_block(slice(_BLOCK_SIZE))
        vectors = np.empty((len(features), first_block.shape[1]), np.float32)
        vectors[:_BLOCK_SIZE] = first_block
        for start in range(_BLOCK_SIZE, len(features), _BLOCK_SIZE):
            rows = slice(start, start + _BLOCK_SIZE)
            vectors[rows] = create_block(rows)
        return vectors, cues

    def compute_squared_scales(self, new_alpha: float, dimension: int) -> Floats:
        """Return the squared factors that convert vectors from `alpha` to `new_alpha`.

        `dimension` is D + d, the length of the result. `alpha` must be strictly between 0 and 1.
        """
        squared_scales = np.full(dimension, new_alpha / self.alpha, np.float32)
        squared_scales[: dimension - self.cue_dimension] = (1 - new_alpha) / (1 - self.alpha)
        return squared_scales
