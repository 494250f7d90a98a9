"""The formulas of coding, pooling and distances, evaluated on a trace."""

from collections.abc import Sequence

from vizbow.components import Formula
from vizbow.encoding.coordinate_coding import CoordinateCoding
from vizbow.inspection.budget import get_bounded_codes
from vizbow.inspection.codes import create_reference_coders
from vizbow.inspection.histograms import compute_scaled_distance
from vizbow.pipeline.trace import EncodingTrace

_DISTANCE_TEX = frozendict(
    chi2=r"\sum_i \frac{(\hat a_i - \hat b_i)^2}{\hat a_i + \hat b_i}",
    euclidean=r"\lVert a - b \rVert^2",
)


def create_word_formulas(trace: EncodingTrace, index: int) -> list[Formula]:
    """Return the coding of feature `index`: by the trace's coder, then soft and sparse."""
    channel, vector = trace.encoder.channel, trace.vectors[index]
    references = create_reference_coders(trace, channel.sigma_scale, channel.beta)
    formulas: dict[str, Formula] = {}
    for coder in (trace.encoder.coder, references.soft, references.sparse):
        formula = coder.create_coding_formula(vector)
        formulas.setdefault(formula.title, formula)
    return list(formulas.values())


def create_histogram_formulas(traces: Sequence[EncodingTrace], word: int) -> list[Formula]:
    """Return coordinate coding, the pooling of `word` in the first trace, and its distances."""
    trace, coder = traces[0], traces[0].encoder.coder
    coding = trace.encoder.stages.coordinate_coding
    alpha = coding.alpha if coding.coded else 0
    distances = [
        compute_scaled_distance(trace.histogram, other.histogram, coder.metric)
        for other in traces[1:]
    ]
    values = r", \quad ".join(f"d_{n} = {value:.3f}" for n, value in enumerate(distances, 1))
    return [
        Formula(
            "Coordinate coding (equation 6)",
            [
                r"(1 - \alpha) \lVert x - m \rVert^2 + \alpha \lVert x' - m' \rVert^2",
                rf"{1 - alpha:.3g}\, \lVert x - m \rVert^2 + {alpha:.3g}\, \lVert x' - m' \rVert^2",
            ],
            CoordinateCoding.augment_vectors,
            "x is the descriptor and x′ the coded cues. The fractions on the slider are the "
            "paper's settings a of equation 2, which stand at α = a² / (a² + (1 − a)²).",
        ),
        coder.pooling.create_formula(get_bounded_codes(trace), word),
        Formula(
            "The distance",
            [rf"d(a, b) = \tfrac12 {_DISTANCE_TEX[coder.metric]}", values],
            compute_scaled_distance,
        ),
    ]
