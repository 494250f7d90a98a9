"""Messages and progress on standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click
from tqdm import tqdm

from vizbow.data.summary import Summary
from vizbow.runtime.progress import use_reporter

_MAX_PRINTED_REASONS = 20
_BAR_FORMAT = "{desc:<24} {percentage:3.0f}% {bar:30} {elapsed}, {remaining} left"


def print_message(message: str) -> None:
    """Print one line to standard error."""
    click.echo(message, err=True)


def print_labelled(label: str, messages: Iterable[str]) -> None:
    """Print each of `messages` after `label`, aligned with those of other labels."""
    for message in messages:
        print_message(f"{label + ':':<9} {message}")


def print_summary(summary: Summary) -> None:
    """Print how a collection was read and split."""
    print_labelled("Read", [summary.layout])
    print_labelled("Classes", [summary.classes])
    print_labelled("Split", [summary.split])
    print_left_out(summary)
    print_labelled("Note", summary.notes)


def print_left_out(summary: Summary) -> None:
    """Print why files are not in a collection."""
    print_labelled("Left out", summary.left_out[:_MAX_PRINTED_REASONS])
    if (omitted_count := len(summary.left_out) - _MAX_PRINTED_REASONS) > 0:
        print_labelled("Left out", [f"files for {omitted_count:,} more reasons"])


@contextmanager
def show_progress() -> Iterator[None]:
    """Show one bar for all work inside the block. In a log it updates rarely, and ends its line."""
    is_log = not sys.stderr.isatty()
    update_interval = 5 if is_log else 0.1
    with tqdm(
        total=1,
        leave=is_log,
        delay=3 * update_interval,
        mininterval=update_interval,
        miniters=0,
        smoothing=0,
        bar_format=_BAR_FORMAT,
    ) as bar:

        def update_bar(step: str, completed: int, total: int) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(max(min(completed / max(total, 1), 1) - bar.n, 0))

        with use_reporter(update_bar):
            yield
