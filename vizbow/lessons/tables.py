"""The table of a step's measurements."""

from string import ascii_uppercase

from vizbow.evaluation.tables import Cell, Table
from vizbow.lessons.evidence.base import EvidenceResult
from vizbow.lessons.schema import Step


def tabulate_measurements(step: Step, result: EvidenceResult) -> Table:
    """Return a row for each case, with the first measure and those that a check names.

    With several cases, the first column holds their letters and names.
    """
    checked = {term.measure for check in step.parse_checks() for term in (check.left, check.right)}
    measures = {
        name: measure
        for index, (name, measure) in enumerate(step.evidence_type.measures.items())
        if name in checked or index == 0
    }
    columns = ["Case", *(measure.title for measure in measures.values())]
    rows: list[list[Cell]] = []
    for letter, case, values in zip(ascii_uppercase, step.cases, result.measurements, strict=False):
        cells = [
            measure.format_value(values[name]) if name in values else None
            for name, measure in measures.items()
        ]
        rows.append([f"{letter} · {case.name}", *cells])
    start = 0 if len(step.cases) > 1 else 1
    return Table(columns=columns[start:], rows=[row[start:] for row in rows], note=result.note)
