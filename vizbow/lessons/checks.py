"""The conditions under which a step's claim holds, such as `B.gain.low > 0`."""

import math
import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from vizbow.metrics.intervals import Interval

type Measurements = Sequence[Mapping[str, float | Interval]]
"""For each case, the value of each measure by name."""

_OPERATORS: Mapping[str, Callable[[float, float], bool]] = frozendict(
    {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": math.isclose}
)
_NUMBER_PATTERN = r"-?(?:\d+(?:\.\d+)?|\.\d+)"
_MEASURE_PATTERN = re.compile(
    rf"(?:(?P<factor>{_NUMBER_PATTERN})\s*\*\s*)?"
    r"(?P<case>[A-Z])\.(?P<measure>[a-z]+)(?:\.(?P<statistic>low|high|width))?"
)


class Term(NamedTuple):
    """`factor` times a statistic of a case's measure, or `factor` alone if `measure` is empty."""

    factor: float
    case_index: int = 0
    measure: str = ""
    statistic: str = "value"

    def compute_value(self, measurements: Measurements) -> float:
        """Return the term's value. A missing measure gives NaN, which fails every comparison."""
        if not self.measure:
            return self.factor
        result = measurements[self.case_index].get(self.measure, math.nan)
        value, low, high = result if isinstance(result, Interval) else (result, result, result)
        statistics = {"value": value, "low": low, "high": high, "width": high - low}
        return self.factor * statistics[self.statistic]


class Check(NamedTuple):
    """A parsed comparison of two terms."""

    text: str
    left: Term
    operator: str
    right: Term

    def is_satisfied(self, measurements: Measurements) -> bool:
        """Return whether the comparison is true for `measurements`."""
        return bool(_OPERATORS[self.operator](*self._compute_operands(measurements)))

    def format_values(self, measurements: Measurements) -> str:
        """Return the comparison with each term replaced by its value."""
        left, right = self._compute_operands(measurements)
        return f"{left:.3g} {self.operator} {right:.3g}"

    def _compute_operands(self, measurements: Measurements) -> tuple[float, float]:
        return self.left.compute_value(measurements), self.right.compute_value(measurements)


def parse_check(text: str, case_count: int, measures: Collection[str]) -> Check:
    """Parse a check of a step with `case_count` cases, whose evidence has `measures`.

    Raises
    ------
    ValueError
        Unless `text` compares two terms that name known cases and measures.
    """
    tokens = re.split(f"({'|'.join(_OPERATORS)})", text)
    if len(tokens) != 3:
        raise ValueError(f'the check "{text}" must compare two terms with <, <=, =, >= or >')
    left, right = (_parse_term(token.strip(), text, case_count, measures) for token in tokens[::2])
    if not (left.measure or right.measure):
        raise ValueError(f'the check "{text}" names no measure, so its result is constant')
    return Check(text, left, tokens[1], right)


def _parse_term(token: str, text: str, case_count: int, measures: Collection[str]) -> Term:
    if re.fullmatch(_NUMBER_PATTERN, token):
        return Term(float(token))
    if not (match := _MEASURE_PATTERN.fullmatch(token)):
        raise ValueError(
            f'in the check "{text}", "{token}" is neither a number such as 0.5 nor a measure such '
            f"as A.{next(iter(measures))}"
        )
    if match["case"] not in (letters := ascii_uppercase[:case_count]):
        raise ValueError(
            f'the check "{text}" names case {match["case"]}, but the step has {", ".join(letters)}'
        )
    if match["measure"] not in measures:
        raise ValueError(
            f'the check "{text}" names "{match["measure"]}", but this evidence measures '
            f"{', '.join(measures)}"
        )
    factor, case_index = float(match["factor"] or 1), letters.index(match["case"])
    return Term(factor, case_index, match["measure"], match["statistic"] or "value")
