"""The parameters of a reproduction."""

from collections.abc import Mapping
from typing import Literal

from vizbow.evaluation.record import Record


class ReproductionRequest(Record):
    """The arguments of `vizbow reproduce`."""

    study: Literal["flowers", "voc", "scenes", "constellations"]
    data: str
    vocabulary_from: str | None = None
    splits: int | None = None
    """The number of splits, or None for the study's default."""
    only: str | None = None
    """A substring that selects tables or rows by name."""
    changes: Mapping[str, str] = {}
    """Overrides of every recipe."""
