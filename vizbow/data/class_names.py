"""The order in which classes are listed."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_DIGIT_RUN = re.compile(r"([0-9]+)")


def sort_class_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct `names` in natural order: 1, 2, 10, and class2 before class10."""
    distinct_names = sorted(set(names))
    if all(map(_NUMBER.fullmatch, distinct_names)):
        return tuple(sorted(distinct_names, key=Decimal))
    return tuple(sorted(distinct_names, key=_pad_digit_runs))


def fold_class_name(name: str) -> str:
    """Return one key for all spellings of a class, such as Cat and cat, or 1 and 1.0."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".")


def _pad_digit_runs(name: str) -> str:
    """Prefix each digit run with its length, so that text order equals numeric order."""
    return _DIGIT_RUN.sub(lambda run: f"{len(digits := run[0].lstrip('0')):06}{digits}", name)
