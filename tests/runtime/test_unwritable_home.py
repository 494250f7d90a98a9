"""Commands and pages with a home directory that cannot be created."""

import json
import shutil
from unittest.mock import Mock

import pytest
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from vizbow.runtime import paths
from vizbow.storage.cache_usage import clear_caches

OPTIONS = ("--preset", "bow", "--set", "words=12", "--set", "max_side=64")


@pytest.fixture
def unwritable_home(tmp_path, monkeypatch):
    """A path under a regular file, which not even root can create."""
    (tmp_path / "file").touch()
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "file" / "home"))
    clear_caches()


def test_archive_scores_the_same_without_a_cache(vizbow, photos, tmp_path, request):
    archive = shutil.make_archive(tmp_path / "photos", "zip", photos)
    expected = json.loads(vizbow("evaluate", archive, *OPTIONS, "--json").stdout)
    request.getfixturevalue("unwritable_home")
    result = vizbow("evaluate", archive, *OPTIONS, "--json")
    assert json.loads(result.stdout)["average_precision"] == expected["average_precision"]
    assert "not kept" in result.stderr


def test_commands_work_without_a_cache(vizbow, photos, tmp_path, unwritable_home):
    model, image = tmp_path / "model", next(photos.glob("fish/*"))
    for arguments in [
        ("train", photos, *OPTIONS, "--out", model),
        ("predict", model, image),
        ("encode", model, image, "--out", tmp_path / "histograms.npz"),
        ("sweep", "samples", *OPTIONS, "--vary", "words=8,12"),
        ("cache",),
        ("cache", "--clear"),
    ]:
        result = vizbow(*arguments)
        assert result.exit_code == 0, result.output


def test_missing_home_gives_an_absolute_directory(monkeypatch):
    monkeypatch.delenv("VIZBOW_HOME")
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pytest.importorskip("pwd"), "getpwuid", Mock(side_effect=KeyError))
    assert paths.get_data_directory().is_absolute() and paths.get_cache_directory().is_absolute()


@pytest.mark.parametrize("page", sorted(paths.TOP_LEVEL.glob("pages/*.py")), ids=lambda p: p.stem)
def test_page_shows_no_traceback(page, unwritable_home, monkeypatch):
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())
    app = AppTest.from_string("import app\napp.main()", default_timeout=240)
    app.query_params.update(preset="bow", recipe="words=12 max_side=64")
    app.switch_page(str(page)).run()
    assert [error.stack_trace for error in app.exception] == []
    assert app.title


def test_file_error_on_a_page_is_a_warning_without_the_path(monkeypatch):
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())
    error = PermissionError(13, "Permission denied", "/server/path")
    monkeypatch.setattr("vizbow.ui.state.view.sync_with_url", Mock(side_effect=error))
    app = AppTest.from_string("import app\napp.main()", default_timeout=240).run()
    (warning,) = app.warning
    assert "Permission denied" in warning.value and "server" not in warning.value
