"""The loops of `pooling` over the CSR arrays `starts`, `words` and `weights` of `Codes`."""

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import kernel


@kernel
def accumulate_sums(
    starts: Ints, words: Ints, weights: Floats, cells: Ints, histogram: Floats
) -> None:
    """Add each weight to the (cells, K) `histogram`, at each level of the (levels, n) `cells`."""
    for level in range(len(cells)):
        for i in range(len(starts) - 1):
            bins = histogram[cells[level, i]]
            for j in range(starts[i], starts[i + 1]):
                bins[words[j]] += weights[j]


@kernel
def accumulate_maxima(
    starts: Ints, words: Ints, weights: Floats, cells: Ints, histogram: Floats
) -> None:
    """Like `accumulate_sums`, but keep the largest |weight| of each bin."""
    for level in range(len(cells)):
        for i in range(len(starts) - 1):
            bins = histogram[cells[level, i]]
            for j in range(starts[i], starts[i + 1]):
                bins[words[j]] = max(bins[words[j]], abs(weights[j]))


@kernel
def distribute_attributions(
    starts: Ints,
    words: Ints,
    weights: Floats,
    cells: Ints,
    word_attributions: Floats,
    bin_totals: Floats,
    attributions: Floats,
) -> None:
    """Add one level's weights to `bin_totals`, then each feature's fraction to `attributions`.

    `cells` and `attributions` are (n,). `word_attributions` and `bin_totals` are (cells, K).
    """
    for i in range(len(cells)):
        for j in range(starts[i], starts[i + 1]):
            bin_totals[cells[i], words[j]] += weights[j]
    for i in range(len(cells)):
        cell, attribution = cells[i], 0.0
        for j in range(starts[i], starts[i + 1]):
            k = words[j]
            attribution += (
                weights[j] * word_attributions[cell, k] / max(bin_totals[cell, k], 1e-300)
            )
        attributions[i] += attribution
