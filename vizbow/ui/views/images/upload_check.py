"""Detects files that were selected in an uploader and did not reach the server.

`st.file_uploader` returns only the files that arrived. Those that failed, or that exceed its size
limit, are known to the browser alone, so a component counts the uploader's entries there.
"""

from collections.abc import Sequence
from typing import Any, cast

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile

from vizbow.errors import InputError

_file_counter = st.components.v2.component(
    "file_counter",
    js="""export default ({ data, setStateValue }) => {
        const entries = document.querySelectorAll(`.st-key-${data} [data-testid="stFileChip"]`);
        setStateValue("count", entries.length);
    };""",
    isolate_styles=False,
)


def count_selected_files(uploader_key: str) -> int | None:
    """Return how many files the uploader lists in the browser, or None until it has answered."""
    result = _file_counter(
        key=f"count-{uploader_key}", data=uploader_key, on_count_change=lambda: None
    )
    count = result.get("count")
    return count if isinstance(count, int) else None


def read_complete_upload(
    files: Sequence[UploadedFile], selected_count: int, max_megabytes: int
) -> list[tuple[str, bytes]]:
    """Return the (name, content) pairs, or raise InputError if a selected file is missing."""
    # A file that the server has since dropped is a DeletedFile.
    received = [file for file in files if isinstance(file, UploadedFile)]
    if context := get_script_run_ctx():
        # Streamlit would keep every uploaded byte in memory until the session ends.
        for file in received:
            cast(Any, context.uploaded_file_mgr).remove_file(context.session_id, file.file_id)
    if len(received) < selected_count:
        raise InputError(
            f"Only {len(received):,} of {selected_count:,} files arrived, so nothing was added. "
            f"The connection failed, or a file exceeds {max_megabytes:,} MB. Upload them again."
        )
    if len(received) > selected_count:
        raise InputError("The upload was interrupted, so nothing was added. Upload it again.")
    return [(file.name, file.getvalue()) for file in received]
