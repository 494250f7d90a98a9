"""The formulas of a search, with the current values."""

from collections.abc import Iterator, Sequence

from vizbow.components import Formula
from vizbow.geometry.verification import MIN_INLIERS, verify_matches
from vizbow.inspection.ranking import Ranking, RegionSearch
from vizbow.inspection.search import (
    MAX_DISTANCE_RATIO,
    MatchSteps,
    WordPostings,
    compute_match_steps,
)
from vizbow.metrics.classification import compute_average_precision
from vizbow.retrieval.inverted_file import InvertedFile
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.search import SearchResult
from vizbow.retrieval.search_index import SearchIndex

_MAX_TERMS = 5


def create_idf_formula(index: SearchIndex, words: Sequence[WordPostings]) -> Formula:
    """Return the idf of the first and the last of `words`."""
    return Formula(
        "The weight of a word",
        [
            r"\text{idf}_w = \ln \frac{N + 1}{n_w}",
            *(
                rf"\text{{idf}}_{{{word.word}}} = \ln \tfrac{{{len(index) + 1}}}"
                rf"{{{len(word.image_indices)}}} = {word.idf:.2f}"
                for word in (*words[:1], *words[1:][-1:])
            ),
        ],
        vars(SearchIndex)["idf"].func,
        "n of the N images contain the word. These are the query's rarest and commonest words.",
    )


def create_similarity_formula(result: SearchResult, options: SearchOptions) -> Formula:
    """Return the similarity of the query to `result`, in the form that `options` select."""
    domain = r"w \notin \text{stop}" if options.stop_list else "w"
    weight = r"\text{idf}_w^2 \," if options.tf_idf else ""
    term = r"\sigma(u_w)" if options.signatures else r"\text{tf}_{w,Q} \, \text{tf}_{w,D}"
    return Formula(
        "The similarity",
        [
            rf"k(Q, D) = \sum_{{{domain}}} {weight} {term}",
            rf"\frac{{k(Q, D)}}{{\sqrt{{k(Q, Q) \, k(D, D)}}}} = {result.similarity:.4f}",
        ],
        InvertedFile.score_query,
        "Q is the query and D the result. "
        + (
            "u is the agreement, from −1 to 1, of a shared word's two most similar signatures. "
            "σ(u) is u³, or 0 where u is small."
            if options.signatures
            else "tf counts a word's occurrences in an image."
        ),
    )


def create_match_formulas(steps: MatchSteps) -> Iterator[Formula]:
    """Yield the ratio test and the verification, with the number of matches that each keeps."""
    yield Formula(
        "The ratio test",
        [
            rf"d_1 < {MAX_DISTANCE_RATIO} \, d_2",
            rf"{len(steps.ratio_test)} \text{{ of }} {len(steps.nearest)} \text{{ pass}}",
        ],
        compute_match_steps,
        "d₁ and d₂ are a descriptor's distances to its nearest and second nearest neighbours.",
    )
    yield Formula(
        "Verification",
        [
            r"\lVert H(x_i) - x_i' \rVert < \varepsilon",
            rf"{len(steps.verified)} \text{{ of }} {len(steps.shared_words)} \text{{ pass}}",
        ],
        verify_matches,
        f"One homography H must explain at least {MIN_INLIERS} matches, with their scales and "
        "angles.",
    )


def create_precision_formulas(search: RegionSearch, ranking: Ranking) -> Iterator[Formula]:
    """Yield the average precision of `ranking`, if the relevant images are known."""
    if (is_relevant := search.is_relevant) is None:
        return
    ranks = is_relevant[ranking.image_indices].nonzero()[0] + 1
    terms = [rf"\tfrac{{{count}}}{{{rank}}}" for count, rank in enumerate(ranks[:_MAX_TERMS], 1)]
    total = " + ".join(terms + [r"\dots"] * (len(ranks) > _MAX_TERMS))
    value = ranking.compute_average_precision(is_relevant)
    yield Formula(
        "Average precision",
        [
            r"\text{AP} = \frac{1}{R} \sum_{i=1}^{R} \frac{i}{r_i}",
            rf"= \tfrac{{1}}{{{len(ranks)}}} \left({total}\right) = {value:.3f}",
        ],
        compute_average_precision,
        "The R other images of the query's class are at the ranks r.",
    )
