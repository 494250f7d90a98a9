"""The learned parameters of a vocabulary, and their stored form."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import EMPTY_ARRAY, Floats
from vizbow.limits import MAX_WORDS
from vizbow.vocabulary.gmm import Mixture
from vizbow.vocabulary.stored_arrays import StoredArrays, read_array


@dataclass(frozen=True, eq=False)
class Codebook:
    """The words, and whatever else a coder learned with them."""

    words: Floats
    """(K, D), where D includes the coded cues."""
    sigma: float = 0.0
    """The bandwidth of soft assignment before `sigma_scale`, or 0 if none was fitted."""
    mixture: Mixture | None = None
    """The Gaussian mixture whose means are `words`, if one was fitted."""

    def rescale_dimensions(self, squared_scales: Floats) -> Codebook:
        """Return the codebook for vectors that are multiplied by √`squared_scales`, (D,)."""
        words = self.words * np.sqrt(squared_scales)
        if self.mixture is None:
            return replace(self, words=words)
        mixture = Mixture(self.mixture.priors, words, self.mixture.variances * squared_scales)
        return replace(self, words=words, mixture=mixture)

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays to store. Those of an absent mixture are empty."""
        return {
            "words": self.words,
            "sigma": np.array(self.sigma, np.float64),
            "priors": self.mixture.priors if self.mixture else EMPTY_ARRAY,
            "variances": self.mixture.variances if self.mixture else EMPTY_ARRAY,
        }

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Codebook:
        """Restore the result of `get_arrays`. Raise ValueError if it is invalid."""
        words = read_array(arrays, "words", (None, None))
        if len(words) > MAX_WORDS:
            raise ValueError(f"The codebook has {len(words)} words; the limit is {MAX_WORDS}.")
        sigma = float(read_array(arrays, "sigma", (), np.float64))
        if sigma < 0:
            raise ValueError(f"sigma is {sigma}, but must not be negative.")
        if not np.size(arrays.get("priors", EMPTY_ARRAY)):
            return cls(words, sigma)
        priors = read_array(arrays, "priors", words.shape[:1])
        variances = read_array(arrays, "variances", words.shape)
        if priors.min() <= 0 or variances.min() <= 0:
            raise ValueError("The mixture's priors and variances must be positive.")
        return cls(words, sigma, Mixture(priors, words, variances))


EMPTY_CODEBOOK = Codebook(np.zeros((0, 0), np.float32))
"""The codebook of a coder that is not fitted."""
