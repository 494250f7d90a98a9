"""Choosing, removing and downloading collections in the app."""

import http.server
import tarfile
import time
from functools import partial

import pooch
import pytest

from tests.support.app_test import assert_page_complete, get_messages, open_page
from vizbow.data import downloads
from vizbow.jobs.queue import get_job_status, list_jobs
from vizbow.runtime.paths import TOP_LEVEL
from vizbow.storage.workspace import Workspace
from vizbow.ui.state.collections import invalidate_collections
from vizbow.ui.views.images import importer


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return Workspace.for_owner()


def click_button(app, label):
    (button,) = (button for button in app.button if button.label == label)
    return button.click().run()


def test_collections_with_equal_names_are_each_selectable(workspace, sample_files):
    content = sample_files["fish/0.png"]
    first, second, third = (workspace.add_upload([(f"pets/{name}.png", content)]) for name in "abc")
    app = open_page("images", collection=workspace.save_collection("samples", first))
    for key in ("samples", "saved:samples", second, third):
        assert app.selectbox("collection").select(key).run().query_params["collection"] == key
    title = f"pets (upload {second.removeprefix('upload:')[:4]})"
    assert title in app.selectbox("collection").options
    assert workspace.open_collection(second).name == title


def test_moved_directory_can_be_forgotten_and_restored(workspace, tmp_path, sample_files):
    directory = tmp_path / "original"
    directory.mkdir()
    (directory / "0.png").write_bytes(sample_files["fish/0.png"])
    app = open_page("images", collection=workspace.save_collection("moved", str(directory)))
    directory.rename(tmp_path / "renamed")
    invalidate_collections()
    assert "no longer at" in get_messages(app.run())
    assert click_button(app, "Forget this collection").selectbox("collection").value == "samples"
    assert "moved" not in workspace.get_saved_sources()
    click_button(app, "Restore")
    assert workspace.get_saved_sources()["moved"] == str(directory)


def test_unreadable_upload_can_be_deleted(workspace):
    source = workspace.add_upload([("broken.zip", b"PK")])
    app = click_button(
        open_page("images").selectbox("collection").select(source).run(), "Delete them"
    )
    assert (workspace.list_uploads(), app.selectbox("collection").value) == ([], "samples")


@pytest.mark.parametrize("content", [b'{"a": "/b', b"[1]", b'{"a": 1}'])
def test_damaged_collections_file_is_reported_and_kept(content, workspace, tmp_path):
    path = tmp_path / "home" / "collections.json"
    path.write_bytes(content)
    app = open_page("images")
    assert_page_complete(app)
    assert "is damaged" in get_messages(app)
    assert path.read_bytes() == content


def test_download_survives_reruns_and_reload_and_then_opens(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with tarfile.open(tmp_path / "set.tgz", "w:gz") as archive:
        archive.add(TOP_LEVEL / "sample_data" / "fish" / "fish1.webp", "fish/1.webp")
    (tmp_path / "notes.txt").touch()

    def serve_until_job_ends(timeout=120):
        deadline = time.monotonic() + timeout
        while any(get_job_status(job).is_active for job in list_jobs(workspace)):
            assert time.monotonic() < deadline
            server.handle_request()

    def start_download(*url_paths):
        address = f"http://127.0.0.1:{server.server_port}"
        files = tuple(
            downloads.RemoteFile(f"{address}/{url_path}", pooch.file_hash(tmp_path / file_name))
            for url_path, file_name in zip(url_paths, ("set.tgz", "notes.txt"), strict=True)
        )
        local_sets = {"flowers17": downloads.DOWNLOADS["flowers17"]._replace(files=files)}
        monkeypatch.setattr(importer, "DOWNLOADS", local_sets)
        return open_page("images").button("download-flowers17").click().run()

    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.timeout = 0.05
        app = start_download("missing.tgz", "notes.txt")
        serve_until_job_ends()
        assert "404" in get_messages(app.run())

        app = start_download("set.tgz", "notes.txt").button("image-Next").click().run()
        reloaded_app = open_page("images")
        assert app.get("progress") and reloaded_app.get("progress")
        serve_until_job_ends()
    for session in (app, reloaded_app):
        assert session.run().selectbox("collection").value == "flowers17"
        assert session.selectbox("image").options == ["fish/1.webp"]
