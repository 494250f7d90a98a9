"""One feature's hard, soft and sparse codes, over the words of any coder."""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.encoding.hard import HardCoder
from vizbow.encoding.soft import SoftCoder
from vizbow.encoding.sparse import SparseCoder
from vizbow.inspection.occurrences import Occurrences
from vizbow.pipeline.trace import EncodingTrace
from vizbow.vocabulary.codebook import Codebook
lazy from vizbow.vocabulary.bandwidth import fit_sigma
lazy from vizbow.vocabulary.neighbours import find_nearest_words

_EXCERPT_LENGTH = 7
_PATCH_SIZE = 48
_SIGMA_SAMPLE_SIZE = 512
_MIN_SOFT_WEIGHT = 0.01


class ReferenceCoders(NamedTuple):
    """The three coders of Koniusz and Mikolajczyk, over the same words."""

    hard: HardCoder
    soft: SoftCoder
    sparse: SparseCoder


class CodeExcerpt(NamedTuple):
    """A few entries of one code, nearest word first."""

    words: Ints
    weights: Floats
    patches: list[Pixels]
    """The most typical training patch of each word."""
    active_count: int
    """The number of words that the whole code uses: for a soft code, those above 1%."""


class CodeComparison(NamedTuple):
    """One feature under each of the `ReferenceCoders`."""

    hard: CodeExcerpt
    soft: CodeExcerpt
    sparse: CodeExcerpt
    sigma: float
    beta: float


def estimate_sigma(trace: EncodingTrace) -> float:
    """Return the codebook's σ or, if the coder learned none, one that is fitted to this image."""
    coder = trace.encoder.coder
    return coder.codebook.sigma or fit_sigma(trace.vectors[:_SIGMA_SAMPLE_SIZE], coder.word_vectors)


def create_reference_coders(
    trace: EncodingTrace, sigma_scale: float, beta: float
) -> ReferenceCoders:
    """Return fitted hard, soft and sparse coders over the words of the trace's coder."""
    codebook = Codebook(trace.encoder.coder.word_vectors, estimate_sigma(trace))
    neighbours = trace.encoder.channel.neighbours
    return ReferenceCoders(
        HardCoder(codebook=codebook),
        SoftCoder(codebook=codebook, sigma_scale=sigma_scale, neighbours=neighbours),
        SparseCoder(codebook=codebook, beta=beta),
    )


def compare_codes(
    trace: EncodingTrace, index: int, sigma_scale: float, beta: float, occurrences: Occurrences
) -> CodeComparison:
    """Encode feature `index` with each reference coder."""
    coders = create_reference_coders(trace, sigma_scale, beta)
    vector, word_vectors = trace.vectors[[index]], coders.hard.word_vectors
    hard, soft, sparse = (
        coder.encode_vectors(vector).to_dense(len(word_vectors))[0] for coder in coders
    )
    nearest_words = find_nearest_words(vector, word_vectors, _EXCERPT_LENGTH)[0][0]
    # A sparse code also uses distant words, which supply what the near ones lack.
    active_words = np.argsort(-np.abs(sparse))[: np.count_nonzero(sparse)]
    sparse_words = np.array(list(dict.fromkeys([*active_words, *nearest_words]))[:_EXCERPT_LENGTH])
    sparse_words = sparse_words[np.argsort(((word_vectors[sparse_words] - vector) ** 2).sum(1))]

    def create_excerpt(code: Floats, words: Ints, min_weight: float = 0) -> CodeExcerpt:
        patches = [occurrences.crop_typical_patch(word, _PATCH_SIZE) for word in words.tolist()]
        return CodeExcerpt(words, code[words], patches, int((np.abs(code) > min_weight).sum()))

    return CodeComparison(
        create_excerpt(hard, nearest_words),
        create_excerpt(soft, nearest_words, _MIN_SOFT_WEIGHT),
        create_excerpt(sparse, sparse_words),
        coders.soft.bandwidth,
        beta,
    )
