"""The Images page's menus for adding, naming and deleting collections."""

import os
from pathlib import Path

import streamlit as st

from vizbow.data.downloads import DOWNLOADS, find_download
from vizbow.errors import InputError
from vizbow.jobs.queue import find_job, get_job_status, submit_job
from vizbow.jobs.tasks import DownloadTask
from vizbow.plots.escaping import escape_markdown
from vizbow.storage.cache_usage import clear_caches, format_cache_usage
from vizbow.storage.collection_names import SAVED_PREFIX
from vizbow.storage.trash import Deletion
from vizbow.storage.uploads import UPLOAD_PREFIX
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.collections import invalidate_collections, resolve_collection_key
from vizbow.ui.state.parameters import COLLECTION
from vizbow.ui.views.images.upload_check import count_selected_files, read_complete_upload
from vizbow.ui.widgets.controls import show_errors_as_toast
from vizbow.ui.widgets.job_status import watch_jobs
from vizbow.ui.widgets.trash_menu import move_to_trash, show_delete_button, show_trash_menu


def show_collection_menus() -> None:
    """Show the menus that add, name, delete and restore collections."""
    is_owner = not get_workspace().is_visitor
    with st.container(horizontal=True, gap="xsmall"):
        with st.popover(
            "Upload", icon=":material/upload:", type="primary", key=_create_widget_key("upload")
        ):
            _show_upload_form()
        if is_owner:
            with st.popover(
                "Open a folder", icon=":material/folder_open:", key=_create_widget_key("path")
            ):
                _show_path_form()
            with st.popover(
                "Public sets", icon=":material/download:", key=_create_widget_key("sets")
            ):
                _show_public_sets()
        if view.get_collection_key().startswith((SAVED_PREFIX, UPLOAD_PREFIX)):
            with st.popover(
                "Name or remove", icon=":material/bookmark:", key=_create_widget_key("name")
            ):
                _show_name_form()
        show_trash_menu(_select_restored_collection, "large")
        if (
            storage_menu := st.popover("Storage", icon=":material/storage:", on_change="rerun")
        ).open:
            with storage_menu:
                _show_storage()


def _create_widget_key(name: str) -> str:
    """Return a widget key that changes with each selection, which closes and empties the widget."""
    return f"{name}-{st.session_state.get('selection-count', 0)}"


def _select_collection(key: str | None) -> None:
    invalidate_collections()
    COLLECTION.set(key)
    st.session_state["selection-count"] = st.session_state.get("selection-count", 0) + 1


def _select_and_rerun(key: str | None) -> None:
    _select_collection(key)
    st.rerun()


def _select_restored_collection(deletion: Deletion) -> None:
    if deletion.kind == "upload":
        _select_collection(UPLOAD_PREFIX + deletion.target_id)


def _show_upload_form() -> None:
    quota = get_workspace().quota
    max_megabytes = quota // 10**6 if quota else st.get_option("server.maxUploadSize")
    # The menu stays open after a failure: a toast would be gone before a long upload is checked.
    if error_message := st.session_state.get(_create_widget_key("upload-error")):
        st.error(escape_markdown(error_message), icon=":material/block:", width=340)
    attempt = st.session_state.get("upload-attempt", 0)
    files_key, directory_key = f"files-{attempt}", f"directory-{attempt}"
    files = st.file_uploader(
        "Photos, or one zip or tar archive",
        accept_multiple_files=True,
        key=files_key,
        max_upload_size=max_megabytes,
    )
    directory_files = st.file_uploader(
        "A folder that holds a folder for each class",
        accept_multiple_files="directory",
        key=directory_key,
        max_upload_size=max_megabytes,
    )
    st.caption(
        "A table of labels among the files can give the classes instead. Closing this menu "
        "cancels the upload.",
        width=340,
    )
    if not (received := files or directory_files):
        return
    if (selected_count := count_selected_files(files_key if files else directory_key)) is None:
        return
    try:
        contents = read_complete_upload(received, selected_count, max_megabytes)
        _select_collection(get_workspace().add_valid_upload(contents))
    except InputError as error:
        st.session_state[_create_widget_key("upload-error")] = str(error)
    st.session_state["upload-attempt"] = attempt + 1
    st.rerun()


def _show_path_form() -> None:
    with st.form(_create_widget_key("path-form"), border=False, width=380):
        path_text = st.text_input("The path of a folder, an archive or a CSV on this computer")
        if not (st.form_submit_button("Open") and path_text.strip()):
            return
    # A link carries a name and never a path, so the directory is saved under its own name.
    with show_errors_as_toast():
        path = Path(os.path.expanduser(path_text.strip(" \"'"))).absolute()  # noqa: PTH111
        collection = get_workspace().open_collection(str(path))
        source = get_workspace().normalize_source(collection.source)
        _select_and_rerun(SAVED_PREFIX + get_workspace().names.add_unique(collection.name, source))


def _show_public_sets() -> None:
    for name, download in DOWNLOADS.items():
        verb = "Open" if find_download(name) else "Download"
        is_clicked = st.button(f"{verb} {download.title}", key=f"download-{name}")
        st.caption(f"{download.description} By {download.credit}.")
        if is_clicked and find_download(name):
            _select_and_rerun(name)
        elif is_clicked:
            with show_errors_as_toast():
                submit_job(get_workspace(), _create_download_task(name))
                _get_pending_downloads().add(name)
                _select_and_rerun(view.get_collection_key())


def _create_download_task(name: str) -> DownloadTask:
    return DownloadTask(name=name, files=DOWNLOADS[name].files)


def _get_pending_downloads() -> set[str]:
    """Return the names of the downloads that this session started or saw running."""
    return st.session_state.setdefault("pending-downloads", set())


def watch_downloads() -> None:
    """Show the progress of each download, and open a pending one when it completes."""
    if get_workspace().is_visitor:
        return
    pending_names = _get_pending_downloads()
    for name in DOWNLOADS:
        if (job := find_job(get_workspace(), _create_download_task(name))) is None:
            continue
        if (status := get_job_status(job)).is_active:
            pending_names.add(name)
            watch_jobs([job], name)
        elif name in pending_names:
            pending_names.remove(name)
            if find_download(name):
                _select_and_rerun(name)
            elif status.state == "failed":
                st.warning(escape_markdown(status.message), icon=":material/cloud_off:")


def _show_name_form() -> None:
    key = resolve_collection_key(view.get_collection_key())
    old_name = key.removeprefix(SAVED_PREFIX) if key.startswith(SAVED_PREFIX) else ""
    with st.form(_create_widget_key("name-form"), border=False, width=320):
        name = st.text_input("A name for this collection, which links can use", old_name)
        if st.form_submit_button("Save"):
            with show_errors_as_toast():
                names = get_workspace().names
                name = names.rename(old_name, name) if old_name else names.add(name, key)
                _select_and_rerun(SAVED_PREFIX + name)
    show_remove_button(key, "Forget it")


def show_remove_button(key: str, forget_label: str) -> None:
    """Show a button that deletes the upload `key`, or forgets the name of a local directory."""
    name = get_workspace().names.resolve_alias(key.removeprefix(SAVED_PREFIX))
    source = get_workspace().get_saved_sources().get(name, key)
    is_upload = source in get_workspace().list_uploads()

    def remove_collection() -> None:
        if is_upload:
            get_workspace().delete_upload(source)
        else:
            get_workspace().forget_collection(name)
        _select_collection(None)

    if is_upload:
        question = (
            f"Delete {escape_markdown(get_workspace().get_upload_name(source))}? Its runs are kept."
        )
        show_delete_button(
            "Delete the uploaded images", question, "Delete them", source, remove_collection
        )
    elif source != key:
        st.button(
            forget_label,
            icon=":material/close:",
            help="The files stay where they are.",
            key=f"forget-{key}",
            on_click=move_to_trash,
            args=[remove_collection],
        )


def _show_storage() -> None:
    workspace = get_workspace()
    quota_text = f" of your {workspace.quota / 1e6:,.0f} MB" if workspace.quota else ""
    st.markdown(f"Uploads and runs take {workspace.count_used_bytes() / 1e6:,.1f} MB{quota_text}.")
    if not workspace.is_visitor:
        st.markdown(format_cache_usage(), width=380)
        st.button("Clear the cache", on_click=clear_caches)
        st.caption(f"Your files are in {escape_markdown(str(workspace.root))}.")
