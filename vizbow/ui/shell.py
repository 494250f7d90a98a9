"""What surrounds every page: URL state, the sidebar, the progress bar and error messages."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import streamlit as st

from vizbow.errors import InputError
from vizbow.features.backbones.weights import MissingBackboneError, serves_visitors
from vizbow.jobs.fitted import shrink_caches_for_torch
from vizbow.plots.escaping import escape_markdown
from vizbow.plugins.loading import refresh_plugins
from vizbow.runtime.progress import use_reporter
from vizbow.ui.canvas.component import STATIC_DIRECTORY, read_stylesheet
from vizbow.ui.navigation import PAGES, PageStopped
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import query_params, view
from vizbow.ui.state.parameters import PRESENT
from vizbow.ui.widgets.controls import show_bound
from vizbow.ui.widgets.fitting import scope_reservations
from vizbow.ui.widgets.pickers import show_collection_picker, show_image_picker
from vizbow.ui.widgets.recipe_panel import show_recipe_panel
from vizbow.ui.widgets.weights import show_missing_backbone

_PROGRESS_DELAY_SECONDS = 0.4
_PROGRESS_INTERVAL_SECONDS = 0.1
_PAGE_STYLE, _PRESENTATION_STYLE = read_stylesheet("page"), read_stylesheet("presenting")

# A change on one page must also reset the parameters of pages that have not run yet.
for _page_name in PAGES:
    import_module(f"vizbow.ui.views.{_page_name}.parameters")


def run_page(page: st.Page) -> None:
    """Run `page` inside the shell."""
    logo = STATIC_DIRECTORY / "logo.svg"
    st.set_page_config(f"{page.title} · VizBoW", logo, layout="wide", initial_sidebar_state=290)
    st.logo(STATIC_DIRECTORY / "wordmark.svg", icon_image=logo)
    # Messages have a permanent container, so that a new one does not rebuild the page below it.
    notices = st.container(key="notices")
    try:
        with notices:
            progress_slot = st.container(key="progress").empty()
        with _show_progress(progress_slot), scope_reservations(), suppress(PageStopped):
            with notices:
                if get_workspace().is_visitor:
                    serves_visitors.set()
                refresh_plugins()
                view.sync_with_url()
            st.html(f"<style>{_PAGE_STYLE}{_PRESENTATION_STYLE * view.is_presenting()}</style>")
            _show_sidebar()
            page.run()
    except MissingBackboneError as error:
        show_missing_backbone(error, "page")
    except (InputError, OSError) as error:
        # Streamlit's own handler would also log a traceback.
        show_error(error)
    finally:
        query_params.clear_dirty_flag()
        shrink_caches_for_torch()


def show_error(error: Exception) -> bool:
    """Show an InputError or an OSError as a plain message. Return whether it was handled."""
    if isinstance(error, OSError):
        # The file name is omitted, because a visitor must not see the server's paths.
        error = InputError(f"A file cannot be read or written: {error.strerror or 'I/O error'}.")
    if isinstance(error, InputError):
        with st.container(key="problem"):
            st.warning(escape_markdown(str(error)), icon=":material/info:")
    return isinstance(error, InputError)


def _show_sidebar() -> None:
    with st.sidebar:
        show_collection_picker()
        show_image_picker()
        show_recipe_panel()
        help_text = "Larger type and marks, and only the controls that matter."
        show_bound(st.toggle, "Presentation", PRESENT, help=help_text)


@contextmanager
def _show_progress(slot: st.delta_generator.DeltaGenerator) -> Iterator[None]:
    """Show in `slot` the progress of any work that outlasts `_PROGRESS_DELAY_SECONDS`."""
    next_update_time = time.monotonic() + _PROGRESS_DELAY_SECONDS

    def update_bar(step: str, completed: int, total: int) -> None:
        nonlocal next_update_time
        if time.monotonic() >= next_update_time:
            slot.progress(min(completed / max(total, 1), 1), f"{step}…")
            next_update_time = time.monotonic() + _PROGRESS_INTERVAL_SECONDS

    try:
        with use_reporter(update_bar):
            yield
    finally:
        slot.empty()
