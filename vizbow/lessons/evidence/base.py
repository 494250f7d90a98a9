"""The interface of an evidence type: a preview before the prediction, and a result after it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vizbow.components import Cost, Formula
from vizbow.evaluation.tables import AnnotatedValue
from vizbow.lessons.checks import Measurements
from vizbow.lessons.context import LessonContext
from vizbow.metrics.intervals import Interval
from vizbow.plots.spec.figures import format_number
from vizbow.plots.spec.scene import Panel

BASE_COLOUR, ATTENTION_COLOUR = "#3d92f0", "#f08a24"
"""Blue and orange. The texts of the lessons refer to them by these names."""


class Figure(NamedTuple):
    """Panels in a grid."""

    panels: Sequence[Panel]
    column_widths: Sequence[float] = ()
    """Relative widths. If empty, the panels must be scenes, and form one row."""


@dataclass(frozen=True)
class EvidenceResult:
    """The figures and measurements of one step."""

    figures: Sequence[Figure]
    """Several figures are the frames of an animation."""
    measurements: Measurements
    note: str
    """What was measured, and on which sample."""


class Measure(NamedTuple):
    """The column heading and the number format of a measure."""

    title: str
    format_spec: str = ".2f"

    def format_value(self, value: float | Interval) -> AnnotatedValue:
        """Format `value`, with its interval as the annotation unless that has zero width."""
        if not isinstance(value, Interval):
            return AnnotatedValue(value=format_number(value, self.format_spec))
        estimate, low, high = (format_number(number, self.format_spec) for number in value)
        separator = " to " if value.low < 0 or "+" in self.format_spec else "–"
        interval = "" if low == high else f"{low}{separator}{high}".replace("%", "")
        return AnnotatedValue(value=estimate, annotation=interval)


@dataclass(frozen=True, kw_only=True)
class EvidenceType:
    """What the key `evidence` of a step names. Sequences hold one context per case."""

    create_preview: Callable[[LessonContext], Figure]
    """It fits nothing and does not reveal the answer."""
    compute_result: Callable[[Sequence[LessonContext]], EvidenceResult]
    create_formulas: Callable[[Sequence[LessonContext]], Iterable[Formula]]
    estimate_cost: Callable[[LessonContext], Cost]
    """The cost of one case, excluding its encoder or its run."""
    measures: Mapping[str, Measure]
    page: str
    """The page that explores the same subject."""
    uses_runs: bool = False
    """Whether each case needs an evaluated model, and not only an encoder."""
    uses_recipe: bool = True
    """If False, a case needs neither a model nor an encoder, and it reads `switches` instead."""
    uses_encoder: bool = True
    """If False, a case reads only its recipe's unfitted stages."""
    max_case_count: int = 1
    default_test_count: int = 12
    frame_label: str = ""
    """The label of the animation's slider."""


BIN_COUNT_MEASURE = Measure("Bins", ",.0f")
