"""Pages never fit heavy recipes in the server."""

from unittest.mock import Mock

import numpy as np
import pytest

from tests.support.app_test import (
    assert_no_exception,
    assert_page_complete,
    get_messages,
    get_visible_text,
    open_page,
    wait_for_jobs,
)
from tests.support.runs import encode_png
from vizbow.jobs import fitted, policy
from vizbow.jobs.queue import list_jobs
from vizbow.storage.workspace import Workspace


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """An empty workspace, in which a job needs a click and a fit in this process fails."""
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    monkeypatch.setattr(policy, "MAX_AUTOMATIC_SECONDS", 0)
    for name in ("fit_encoder", "fit_model"):
        monkeypatch.setattr(fitted, name, Mock(side_effect=AssertionError(f"{name} ran inline")))
    return Workspace.for_owner()


@pytest.mark.parametrize("page", ["start", "words", "histograms", "predict"])
def test_heavy_recipe_shows_image_and_estimate(page, workspace):
    app = open_page(page, recipe="words=20000 vocabulary=k-means")
    assert app.get("bidi_component")
    assert "It takes about" in get_visible_text(app)
    assert not list_jobs(workspace)


def test_oversized_image_is_refused_before_extraction(workspace, monkeypatch):
    content = encode_png(np.zeros((3000, 4000, 3), np.uint8))
    key = workspace.add_upload([("large.png", content)])
    monkeypatch.setattr(
        "vizbow.features.keypoints.SiftKeypoints.compute_features", Mock(side_effect=AssertionError)
    )
    for page in ("start", "keypoints", "words", "histograms"):
        app = open_page(page, collection=key, recipe="features=keypoints max_side=4096")
        assert "smaller max_side" in get_messages(app)
        assert app.get("bidi_component")


def test_pages_use_fitted_job_results_and_load_them_once(workspace, monkeypatch):
    monkeypatch.setattr(policy, "MAX_INLINE_SECONDS", 0.1)
    monkeypatch.setattr(fitted, "load_model", load_model := Mock(wraps=fitted.load_model))
    recipe = "words=24 max_side=128"
    app = open_page("predict", recipe=recipe).button("start-model").click().run()
    wait_for_jobs(workspace)
    assert_page_complete(assert_no_exception(app.run()))
    assert "Why “` energy `” and not “` fish `”" in get_visible_text(app)
    for page in ("start", "words"):
        assert_page_complete(open_page(page, recipe=recipe))
    assert load_model.call_count == 1

    open_page("words", recipe="words=12 max_side=128").button("start-encoder").click().run()
    wait_for_jobs(workspace)
    # Neither `beta` nor `classifier` affects this encoder.
    for page in ("words", "histograms"):
        app = open_page(page, recipe="words=12 max_side=128 beta=1 classifier=svm")
        assert_page_complete(app)
    assert len(list_jobs(workspace)) == 2
