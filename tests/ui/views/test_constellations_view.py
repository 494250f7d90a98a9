from tests.support.app_test import assert_page_complete, get_visible_text, open_page
from tests.support.experiments import record_calls
from vizbow.jobs.requests import JobRequests
from vizbow.ui.widgets import fitting


def test_page_renders_without_geometry(monkeypatch):
    monkeypatch.setattr(JobRequests, "request_job", lambda *arguments, **options: None)
    recipe = "words=24 constellations=20 max_side=96 geometry=false"
    app = open_page("constellations", preset="constellations", recipe=recipe, turn="30")
    assert_page_complete(app)
    assert "ignores geometry" in get_visible_text(app)


def test_costly_link_fits_nothing_in_the_server(monkeypatch):
    monkeypatch.setattr(JobRequests, "request_job", lambda *arguments, **options: None)
    calls = record_calls(monkeypatch, fitting, "fit_encoder_inline")
    app = open_page("constellations", preset="paper-constellations", recipe="neighbours=0")
    assert calls == []
    assert app.warning or "Learn the words" in [button.label for button in app.button]
