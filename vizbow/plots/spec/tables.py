"""Rendering of a `Table` as CSV, HTML or Markdown."""

import csv
import html
import io
from collections.abc import Sequence

from vizbow.evaluation.tables import FORMULA_PREFIXES, AnnotatedValue, Cell, Table


def render_csv(table: Table) -> bytes:
    """Return UTF-8 with a byte-order mark, which Excel needs. Only text cells are quoted.

    Text that a spreadsheet would evaluate as a formula gets an apostrophe as its prefix.
    """
    buffer = io.StringIO()
    rows = ([_escape_csv_cell(cell) for cell in row] for row in (table.columns, *table.rows))
    csv.writer(buffer, quoting=csv.QUOTE_STRINGS).writerows(rows)
    return buffer.getvalue().encode("utf-8-sig")


def render_html(table: Table, title: str, selected_row: int | None = None) -> str:
    """Return a scrollable, focusable table whose first column holds row headers.

    Parameters
    ----------
    title
        The accessible name.
    selected_row
        The index of a row to highlight.
    """
    is_numeric = [
        any(isinstance(row[index], int | float) for row in table.rows)
        for index in range(len(table.columns))
    ]

    def render_row(cells: Sequence[Cell], tags: Sequence[str], is_selected: bool = False) -> str:
        elements = (
            f"<{tag}{' class=number' * is_number}>{_render_html_cell(cell)}</{tag}>"
            for cell, tag, is_number in zip(cells, tags, is_numeric, strict=True)
        )
        return f"<tr{' class=selected' * is_selected}>{''.join(elements)}</tr>"

    body_tags = ["th"] + ["td"] * (len(table.columns) - 1)
    body = (
        render_row(row, body_tags, index == selected_row) for index, row in enumerate(table.rows)
    )
    return (
        f'<div class="data-table" role="region" tabindex="0" aria-label="{html.escape(title)}">'
        f"<table><thead>{render_row(table.columns, ['th'] * len(body_tags))}</thead>"
        f"<tbody>{''.join(body)}</tbody></table></div>"
    )


def render_markdown(table: Table) -> str:
    """Return the title as a heading, a pipe table and the note, for a terminal or a file."""
    rows = [table.columns, ("---",) * len(table.columns), *table.rows]
    body = "\n".join(f"| {' | '.join(map(_render_markdown_cell, row))} |" for row in rows)
    return "\n\n".join(filter(None, [table.title and f"### {table.title}", body, table.note]))


def convert_to_percent(fraction: float | None) -> float | None:
    """Return `100 * fraction` to four decimals, or None for None."""
    return None if fraction is None else round(100 * float(fraction), 4)


def _escape_csv_cell(cell: Cell) -> str | float | None:
    if cell is None or isinstance(cell, int | float):
        return cell
    text = str(cell)
    return f"'{text}" if text.lstrip().startswith(FORMULA_PREFIXES) else text


def _format_cell(cell: Cell, float_format: str) -> str:
    if isinstance(cell, int | float):
        return format(cell, "," if isinstance(cell, int) else float_format)
    return "" if cell is None else str(cell)


def _render_html_cell(cell: Cell) -> str:
    if isinstance(cell, AnnotatedValue):
        return f"{html.escape(cell.value)} <small>{html.escape(cell.annotation)}</small>"
    return html.escape(_format_cell(cell, ",.1f"))


def _render_markdown_cell(cell: Cell) -> str:
    return _format_cell(cell, ".4g").replace("|", "\\|")
