"""The pages that follow one image, run without a browser on small collections and edge cases."""

import pytest

from tests.support.app_test import assert_page_complete, get_messages, open_page
from tests.support.pretrained import OFFLINE_PRESETS
from vizbow.recipe.presets import load_presets
from vizbow.storage.workspace import Workspace

PAGES = ("start", "images", "keypoints", "words", "histograms")
SMALL_RECIPE = "words=24 max_side=128"


@pytest.fixture(autouse=True)
def fit_inline(monkeypatch):
    """Keep the costliest presets out of job processes, which the tests of the gate cover."""
    monkeypatch.setattr("vizbow.jobs.policy.MAX_INLINE_SECONDS", 1000)


@pytest.mark.parametrize("preset", OFFLINE_PRESETS)
def test_pages_render_under_every_preset(preset, edge_case_collection):
    query = {
        "collection": edge_case_collection,
        "image": "monuments/0.png",
        "preset": preset,
        "recipe": SMALL_RECIPE,
        "channel": str(len(load_presets()[preset].recipe.channels) - 1),
    }
    for page in ("start", "keypoints", "words", "histograms", "predict"):
        assert_page_complete(open_page(page, **query, paint="patches", turn="40"))


@pytest.mark.parametrize("preset", ["scc", "colour-pyramid", "constellations", "fisher"])
@pytest.mark.parametrize("name", ["blank", "pixel", "strip"])
def test_degenerate_images_render(preset, name, edge_case_collection):
    query = {"collection": edge_case_collection, "image": f"fish/{name}.png", "preset": preset}
    for page in PAGES:
        app = open_page(page, **query, recipe=SMALL_RECIPE)
        if "no features" in get_messages(app).lower():
            assert page in ("start", "keypoints", "words")
            assert app.get("bidi_component")
        else:
            assert_page_complete(app)


@pytest.mark.parametrize("preset", ["scc", "constellations"])
def test_pages_render_for_one_unlabelled_image(preset, sample_files):
    key = Workspace.for_owner().add_upload([("photo.png", sample_files["monuments/0.png"])])
    query = {"collection": key, "preset": preset, "recipe": SMALL_RECIPE}
    for page in PAGES[1:]:
        assert_page_complete(open_page(page, **query))
    for page in ("start", "predict"):
        assert "at least two classes" in get_messages(open_page(page, **query))
