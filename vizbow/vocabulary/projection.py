"""The map from raw descriptors to appearance vectors, and the learned colour cue."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.decomposition import PCA

from vizbow.array_types import EMPTY_ARRAY, Floats
from vizbow.components import Component
from vizbow.vocabulary.cues import Cue, compute_geometric_cues
from vizbow.vocabulary.stored_arrays import StoredArrays, read_array
lazy from vizbow.features.base import Features
lazy from vizbow.vocabulary.root_sift import apply_root_sift

_COLOUR_COMPONENT_COUNT = 10
_QUANTILE_LEVELS = np.linspace(0, 1, 65)


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """A fitted principal component analysis."""

    mean: Floats
    """(D,)"""
    axes: Floats
    """(components, D)"""


@dataclass(frozen=True, eq=False)
class ColourAxes(PrincipalAxes):
    """The principal components of the colour histograms."""

    quantiles: Floats
    """Of the first component, so that the cells of a colour pyramid are equally populated."""


@dataclass(frozen=True)
class Projection(Component):
    """RootSIFT, appended colours and PCA, in that order. Each is optional."""

    title: ClassVar[str] = "Projection"
    settings: ClassVar[tuple[str, ...]] = ("root", "pca")

    root: bool = False
    pca: int = 0
    colour_weight: float = 0.0
    """The extractor's factor on the colours that are appended to a descriptor. 0 appends none."""
    has_colour_cue: bool = False
    """Whether the colour cue is coded or pooled, and must therefore be learned."""
    colour_pca: ColourAxes | None = field(default=None, repr=False)
    appearance_pca: PrincipalAxes | None = field(default=None, repr=False)

    def fit(self, descriptors: Floats, colours: Floats | None) -> Self:
        """Return a copy fitted to (n, D) training `descriptors` and their (n, 20) `colours`."""
        colour_pca = None
        if colours is not None and self.has_colour_cue:
            mean, axes = _fit_pca(colours, _COLOUR_COMPONENT_COUNT)
            quantiles = np.quantile((colours - mean) @ axes[0], _QUANTILE_LEVELS)
            colour_pca = ColourAxes(mean, axes, quantiles.astype(np.float32))
        fitted = replace(self, colour_pca=colour_pca, appearance_pca=None)
        if not self.pca:
            return fitted
        appearance = fitted.project_descriptors(descriptors, colours)
        return replace(fitted, appearance_pca=PrincipalAxes(*_fit_pca(appearance, self.pca)))

    def project_descriptors(self, descriptors: Floats, colours: Floats | None) -> Floats:
        """Return the (n, D′) appearance vectors, which Koniusz and Mikolajczyk call x."""
        appearance = apply_root_sift(descriptors) if self.root else descriptors
        if self.colour_weight and colours is not None:
            if self.colour_pca:
                # Section 3: the first component is the cue, and the others replace the histogram.
                colours = (colours - self.colour_pca.mean) @ self.colour_pca.axes[1:].T
            appearance = np.hstack([appearance, self.colour_weight * colours])
        if self.appearance_pca:
            appearance = appearance @ self.appearance_pca.axes.T
            appearance -= self.appearance_pca.axes @ self.appearance_pca.mean
        return np.ascontiguousarray(appearance, np.float32)

    def compute_cues(self, features: Features) -> dict[Cue, Floats]:
        """Return every cue that is available for `features`, each of shape (n,)."""
        cues = compute_geometric_cues(features)
        if features.colours is not None and self.colour_pca:
            cues["colour"] = self.compute_colour_cue(features.colours)
        return cues

    def compute_colour_cue(self, colours: Floats) -> Floats:
        """Return the training quantile of the first component of each of the (n, 20) `colours`."""
        if self.colour_pca is None:
            raise ValueError("The projection was not fitted with has_colour_cue=True.")
        component = (colours - self.colour_pca.mean) @ self.colour_pca.axes[0]
        return np.interp(component, self.colour_pca.quantiles, _QUANTILE_LEVELS).astype(np.float32)

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the learned arrays under their stored names. Those of an unused PCA are empty."""
        colour, appearance = self.colour_pca, self.appearance_pca
        return {
            "colour_mean": colour.mean if colour else EMPTY_ARRAY,
            "colour_axes": colour.axes if colour else EMPTY_ARRAY,
            "colour_quantiles": colour.quantiles if colour else EMPTY_ARRAY,
            "mean": appearance.mean if appearance else EMPTY_ARRAY,
            "axes": appearance.axes if appearance else EMPTY_ARRAY,
        }

    def with_arrays(self, arrays: StoredArrays) -> Self:
        """Return a fitted copy from the result of `get_arrays`. Raise ValueError if invalid."""
        colour_pca = appearance_pca = None
        if self.has_colour_cue:
            axes = read_array(arrays, "colour_axes", (None, None))
            mean = read_array(arrays, "colour_mean", axes.shape[1:])
            quantiles = read_array(arrays, "colour_quantiles", _QUANTILE_LEVELS.shape)
            colour_pca = ColourAxes(mean, axes, quantiles)
        if self.pca:
            axes = read_array(arrays, "axes", (None, None))
            appearance_pca = PrincipalAxes(read_array(arrays, "mean", axes.shape[1:]), axes)
        return replace(self, colour_pca=colour_pca, appearance_pca=appearance_pca)


def _fit_pca(vectors: Floats, component_count: int) -> tuple[Floats, Floats]:
    """Return the mean and at most `component_count` principal axes of the (n, D) `vectors`."""
    vector_count, dimension = vectors.shape
    if vector_count < 2:
        return vectors[0], np.eye(min(component_count, dimension), dimension, dtype=np.float32)
    pca = PCA(min(component_count, vector_count, dimension), svd_solver="covariance_eigh")
    # For constant data the explained variance ratio, which is unused, is 0/0.
    with np.errstate(invalid="ignore"):
        pca.fit(vectors)
    return pca.mean_.astype(np.float32), np.ascontiguousarray(pca.components_, np.float32)
