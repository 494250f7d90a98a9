"""Tables on the page, and downloads of figures, tables and recipes."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from vizbow.data.collection import Collection
from vizbow.data.edit_files import find_edit_file_name
from vizbow.errors import InputError
from vizbow.evaluation.run import Setup
from vizbow.evaluation.shell_quoting import join_command
from vizbow.evaluation.snippets import build_evaluate_arguments, format_python_snippet
from vizbow.evaluation.tables import Table
from vizbow.plots.matplotlib_export import MIME_TYPES, ExportablePanel, render_figure
from vizbow.plots.spec.tables import render_csv, render_html
from vizbow.storage.label_export import (
    ARCHIVE_FILE_NAME,
    TABLE_FILE_NAME,
    can_export_labels,
    render_label_archive,
    render_label_table,
)
from vizbow.storage.recipe_format import serialize_recipe
from vizbow.ui.canvas.component import read_stylesheet
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view

_TABLE_STYLE = read_stylesheet("table")
_MENU_WIDTH = 460


def show_table(table: Table, title: str, marked_row: int | None = None) -> None:
    """Show `table` as HTML, with the row at index `marked_row` highlighted."""
    st.html(f"<style>{_TABLE_STYLE}</style>{render_html(table, title, marked_row)}")


def show_download_button(
    label: str, create_content: Callable[[], bytes], file_name: str, mime_type: str, **options: Any
) -> None:
    """Show a button that calls `create_content` only when it is clicked."""
    defaults = {"key": f"download-{file_name}", "icon": ":material/download:", "size": "small"}
    options = defaults | options
    st.download_button(label, create_content, file_name, mime_type, on_click="ignore", **options)


def show_export_menu(
    name: str,
    figures: Mapping[str, Sequence[ExportablePanel]] = frozendict(),
    tables: Mapping[str, Callable[[], Table]] = frozendict(),
    setups: Mapping[str, Setup] = frozendict(),
    build_command: Callable[[Setup, str], Sequence[str]] | None = None,
    multi_label: bool = False,
) -> None:
    """Offer each figure in every format, each table as CSV, and the command for each setup.

    Parameters
    ----------
    figures, tables, setups
        By title. A figure and a table with one title share a row. Titles are rendered as Markdown
        and name the files, so they must not be user-supplied text.
    build_command
        Maps a setup and the name of its recipe file to the arguments that repeat it. The default
        is an evaluation.
    multi_label
        Whether images have several labels, which the Python snippet cannot express.
    """
    if view.is_presenting():
        return
    # Its many buttons would slow every rerun, so they are created only while it is open.
    menu = st.popover(
        "Export", icon=":material/download:", key=f"export-{name}", size="small", on_change="rerun"
    )
    if not menu.open:
        return
    with menu:
        for title in dict.fromkeys([*figures, *tables]):
            stem = _format_file_stem(title)
            with _create_row(title):
                for suffix, mime_type in MIME_TYPES.items() if title in figures else ():
                    render = partial(render_figure, figures[title], suffix)
                    show_download_button(suffix.upper(), render, f"{stem}.{suffix}", mime_type)
                if title in tables:
                    render = partial(_render_table, tables[title])
                    show_download_button("CSV", render, f"{stem}.csv", "text/csv")
        for title, setup in setups.items():
            file_name = f"{_format_file_stem(title)}.recipe.json"
            with _create_row(f"Repeat {title}"):
                render = partial(serialize_recipe, setup.recipe)
                key = f"{name}-{file_name}"
                show_download_button("Recipe", render, file_name, "application/json", key=key)
            redacted = get_workspace().redact_setup(setup)
            if find_edit_file_name(setup.source) and get_workspace().is_visitor:
                redacted = _offer_edited_images(setup, redacted, key)
            has_python_form = not (build_command or multi_label or setup.vocabulary_from)
            python = format_python_snippet(redacted, file_name) if has_python_form else None
            arguments = (build_command or build_evaluate_arguments)(redacted, file_name)
            show_command(arguments, python)


def show_label_downloads(collection: Collection, key: str) -> None:
    """Offer the label table of `collection`, alone and with its images."""
    is_owner = not get_workspace().is_visitor
    with st.container(horizontal=True, gap="xsmall"):
        show_download_button(
            "Labels as CSV",
            lambda: render_label_table(collection, absolute_paths=is_owner),
            TABLE_FILE_NAME,
            "text/csv",
            key=f"{key}-labels",
        )
        show_download_button(
            "With the images, as ZIP",
            lambda: render_label_archive(collection),
            ARCHIVE_FILE_NAME,
            "application/zip",
            key=f"{key}-images",
        )


def show_command(arguments: Sequence[str], python: str | None = None) -> None:
    """Show a command, quoted for the shells of the browser's computer, and its Python form."""
    user_agent = st.context.headers.get("User-Agent")
    is_windows = "Windows" in user_agent if user_agent else sys.platform == "win32"
    snippets = {"Command line": join_command(arguments, "powershell" if is_windows else "posix")}
    if is_windows and (cmd_line := join_command(arguments, "cmd")) != snippets["Command line"]:
        snippets = {"PowerShell": snippets["Command line"], "Command Prompt": cmd_line}
    if python is not None:
        snippets["Python"] = python
    tabs = st.tabs(list(snippets), width=_MENU_WIDTH) if len(snippets) > 1 else [st.container()]
    for tab, (title, text) in zip(tabs, snippets.items(), strict=True):
        language = "python" if title == "Python" else None
        tab.code(text, language=language, wrap_lines=True, width=_MENU_WIDTH)


def _offer_edited_images(setup: Setup, redacted: Setup, key: str) -> Setup:
    """A visitor cannot reach the edit file, so return `redacted` on an archive of its images."""
    with suppress(InputError):
        collection = get_workspace().open_collection(setup.source, setup.seed, setup.fold)
        if can_export_labels(collection):
            st.caption(f"The command needs `{ARCHIVE_FILE_NAME}`, with the labels of this run.")
            show_label_downloads(collection, key)
            return redacted.model_copy(update={"source": ARCHIVE_FILE_NAME, "fold": 0})
    st.caption("The command needs the file of your edits, which only this server has.")
    return redacted


def _create_row(title: str) -> st.delta_generator.DeltaGenerator:
    row = st.container(
        horizontal=True, vertical_alignment="center", gap="xsmall", width=_MENU_WIDTH
    )
    row.markdown(title, width="stretch")
    return row


def _render_table(create_table: Callable[[], Table]) -> bytes:
    return render_csv(create_table())


def _format_file_stem(title: str) -> str:
    return "-".join(title.lower().replace("−", "minus").split())
