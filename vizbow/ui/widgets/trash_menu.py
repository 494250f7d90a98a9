"""Confirming a deletion, and undoing it from the workspace's trash."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

import streamlit as st

from vizbow.plots.escaping import escape_markdown
from vizbow.storage.trash import RETENTION, Deletion
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state.collections import invalidate_collections
from vizbow.ui.state.parameter import Parameter
from vizbow.ui.widgets.controls import paginate, show_errors_as_toast

_KIND_LABELS = frozendict(
    run="Run", upload="Uploaded images", name="Collection name", edits="Edits and added photos"
)
_PAGE_SIZE = 8
_TRASH_PAGE = Parameter("trash-page", 1)


def show_delete_button(
    label: str, question: str, confirm_label: str, target_key: str, delete: Callable[[], None]
) -> None:
    """Show a button that asks `question` before it calls `delete`.

    `target_key` identifies what `delete` removes. It is part of the widget keys, so the second
    click of a double-click cannot reach the button of whatever is shown next.
    """
    # A restored target gets a new key, or its popover would reappear open.
    key = f"delete-{target_key}-{st.session_state.get('deletion-count', 0)}"

    def confirm_deletion() -> None:
        st.session_state["deletion-count"] = st.session_state.get("deletion-count", 0) + 1
        move_to_trash(delete)

    with st.popover(label, icon=":material/delete:", size="small", key=key):
        st.markdown(question, width=280)
        st.caption(f"You can restore it from the trash for {RETENTION.days} days.", width=280)
        st.button(confirm_label, type="primary", key=f"confirm-{key}", on_click=confirm_deletion)


def move_to_trash(delete: Callable[[], None]) -> None:
    """Call `delete` from a widget callback, and say how to undo it."""
    with show_errors_as_toast():
        delete()
        invalidate_collections()
        st.toast("Moved to the trash. Open “Trash” to restore it.", icon=":material/delete:")


def show_trash_menu(
    on_restore: Callable[[Deletion], None], size: Literal["small", "large"]
) -> None:
    """List the deletions that can be undone, if there are any."""
    if not (deletions := get_workspace().trash.list_deletions()):
        return

    def restore_deletion(deletion_id: str) -> None:
        with show_errors_as_toast():
            deletion = get_workspace().restore_deletion(deletion_id)
            invalidate_collections()
            on_restore(deletion)
            # Closes the menu, in which the next row would move under the pointer.
            st.session_state["restore-count"] = restore_count + 1
            st.toast(f"Restored {escape_markdown(deletion.title)}.", icon=":material/undo:")

    restore_count = st.session_state.get("restore-count", 0)
    with st.popover(
        "Trash", icon=":material/restore_from_trash:", size=size, key=f"trash-{restore_count}"
    ):
        for deletion_id in paginate(list(deletions), _PAGE_SIZE, _TRASH_PAGE):
            deletion = deletions[deletion_id]
            with st.container(horizontal=True, vertical_alignment="center", width=320, wrap=False):
                with st.container(gap=None):
                    st.text(deletion.title)
                    st.caption(f"{_KIND_LABELS[deletion.kind]}, {_format_expiry(deletion)}")
                key = f"restore-{deletion_id}"
                st.button(
                    "Restore", key=key, size="small", on_click=restore_deletion, args=[deletion_id]
                )


def _format_expiry(deletion: Deletion) -> str:
    days = round((deletion.deleted_at + RETENTION - datetime.now(UTC)).total_seconds() / 86_400)
    return f"{days} days left" if days > 1 else "expires soon"
