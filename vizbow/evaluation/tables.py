"""A table of results, as plain data. `plots.spec.tables` renders it."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Self

from vizbow.evaluation.record import Record

FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001
"""A spreadsheet evaluates a cell that starts with one of these."""


class MeanStd(Record):
    """A mean over splits, with the sample standard deviation if there were several."""

    mean: float
    deviation: float | None

    @classmethod
    def from_values(cls, values: Iterable[float]) -> Self:
        """Summarise one or more `values`."""
        sample = list(values)
        deviation = statistics.stdev(sample) if len(sample) > 1 else None
        return cls(mean=statistics.fmean(sample), deviation=deviation)

    def __str__(self) -> str:
        return f"{self.mean:.1f}" + ("" if self.deviation is None else f" ± {self.deviation:.1f}")


class AnnotatedValue(Record):
    """A formatted value with secondary text, such as its confidence interval."""

    value: str
    annotation: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.annotation})" if self.annotation else self.value


type Cell = str | int | float | MeanStd | AnnotatedValue | None


class Table(Record):
    """Rows of cells under column headings. The first cell of a row labels it."""

    title: str = ""
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
