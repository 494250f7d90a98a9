"""Counts and lists of examples in notes and error messages."""

from collections.abc import Sequence

_EXAMPLE_COUNT = 5


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_examples(
    examples: Sequence[str], separator: str = "; ", limit: int = _EXAMPLE_COUNT
) -> str:
    """Join the first `limit` examples, and count the others."""
    remainder = [f"and {len(examples) - limit:,} more"] if len(examples) > limit else []
    return separator.join([*examples[:limit], *remainder])
