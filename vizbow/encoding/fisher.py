"""Fisher vectors: the gradient of an image's log-likelihood under a Gaussian mixture."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.components import Formula
from vizbow.encoding.base import MAX_SAMPLE_SIZE
from vizbow.encoding.residual import ResidualCoder
from vizbow.vocabulary.codebook import Codebook
from vizbow.vocabulary.codes import Codes
from vizbow.vocabulary.gmm import Mixture, fit_mixture
from vizbow.vocabulary.stored_arrays import StoredArrays
lazy from vizbow.vocabulary.posteriors import compute_moments, compute_posteriors


def compute_fisher_vector(vectors: Floats, codes: Codes, mixture: Mixture) -> Floats:
    """Return the gradients for the means and the standard deviations, before normalisation.

    Parameters
    ----------
    vectors, codes
        The (n, D) vectors x and their (n, K) posteriors γ.

    Returns
    -------
    Floats
        (K, 2D). With z = (x − μ_k) / σ_k, row k holds the means over the vectors of γ_k z / √π_k
        and of γ_k (z² − 1) / √(2π_k).
    """
    counts, first_moments, second_moments = compute_moments(vectors, codes, mixture.means)
    mean_gradients = first_moments / np.sqrt(mixture.variances)
    deviation_gradients = (second_moments / mixture.variances - counts) / 2**0.5
    scale = max(len(vectors), 1) * np.sqrt(mixture.priors)[:, None]
    return np.hstack([mean_gradients, deviation_gradients]) / scale


@dataclass(frozen=True)
class FisherCoder(ResidualCoder):
    """The words are the components of a Gaussian mixture, and the codes are their posteriors."""

    title: ClassVar[str] = "Fisher vector"
    is_scale_invariant: ClassVar[bool] = True
    seconds_per_word: ClassVar[float] = 2e-8
    # 5 Lloyd steps, and 16 EM steps that each take as long as 10.
    fit_pass_count: ClassVar[int] = 165

    @property
    def mixture(self) -> Mixture:
        if self.codebook.mixture is None:
            raise ValueError("The codebook has no Gaussian mixture.")
        return self.codebook.mixture

    def count_bins_per_word(self, vector_dimension: int) -> int:
        return 2 * vector_dimension

    def get_sample_size(self) -> int:
        return min(max(250 * self.words, 32_000), MAX_SAMPLE_SIZE)

    def _fit_codebook(self, vectors: Floats, word_count: int, seed: int) -> Codebook:
        mixture = fit_mixture(vectors, word_count, seed)
        return Codebook(mixture.means, mixture=mixture)

    def with_arrays(self, arrays: StoredArrays) -> Self:
        fitted = super().with_arrays(arrays)
        if fitted.codebook.mixture is None:
            raise ValueError("The array 'priors' is empty, but a Fisher vector needs a mixture.")
        return fitted

    def encode_vectors(self, vectors: Floats) -> Codes:
        return compute_posteriors(vectors, self.mixture)

    def aggregate_residuals(self, vectors: Floats, codes: Codes) -> Floats:
        return compute_fisher_vector(vectors, codes, self.mixture)

    def assign_words(self, vectors: Floats) -> tuple[Ints, Floats]:
        words = self.encode_vectors(vectors).find_strongest_words()
        return words, ((vectors - self.word_vectors[words]) ** 2).sum(axis=1)

    def estimate_code_length(self, dimension: int) -> float:
        return min(self.words, 12)

    def create_coding_formula(self, vector: Floats) -> Formula:
        codes = self.encode_vectors(vector[None])
        (word,) = codes.find_strongest_words()
        lines = [
            r"p_k = \frac{\pi_k \, \mathcal{N}(x; \mu_k, \sigma_k^2)}"
            r"{\sum_j \pi_j \, \mathcal{N}(x; \mu_j, \sigma_j^2)}",
            rf"\pi_{{{word}}} = {self.mixture.priors[word]:.4f},"
            rf" \quad p_{{{word}}} = {codes.weights.max():.2f}",
        ]
        return Formula("The posterior", lines, compute_posteriors)

    def create_aggregation_formula(self, codes: Codes, word: int) -> Formula:
        total = codes.get_word_weights(word).sum()
        lines = [
            r"\frac{1}{N \sqrt{\pi_k}} \sum_n p_{nk} \left[ z_{nk},\,"
            r" \frac{z_{nk}^2 - 1}{\sqrt 2} \right], \; z_{nk} = \frac{x_n - \mu_k}{\sigma_k}",
            rf"N = {max(codes.feature_count, 1)}, \quad \sum_n p_{{n,{word}}} = {total:.1f}",
        ]
        return Formula("The Fisher vector", lines, compute_fisher_vector)
