"""Behaviour without the extra or the weights. These tests need neither."""

import json
import subprocess
import sys

import pytest

from tests.support.app_test import get_messages, open_page
from vizbow.errors import InputError
from vizbow.features.backbones import weights
from vizbow.jobs.queue import list_jobs
from vizbow.jobs.tasks import DownloadWeightsTask
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.storage.workspace import Workspace


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))


@pytest.fixture
def set_installed(monkeypatch):
    def set_value(is_installed):
        for module in ("features.backbones.weights", "ui.widgets.weights"):
            monkeypatch.setattr(f"vizbow.{module}.is_extra_installed", lambda: is_installed)

    return set_value


@pytest.fixture
def backbone_directory(tmp_path):
    config = {"model_type": "vit", "hidden_size": 48, "patch_size": 16}
    normalisation = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    for name, content in zip(weights.MODEL_FILES, (config, normalisation, ""), strict=True):
        (tmp_path / name).write_text(json.dumps(content))
    return tmp_path


@pytest.mark.parametrize(
    ("is_installed", "expected"),
    [(False, "vizbow[pretrained]"), (True, "vizbow weights facebook/dinov2-small")],
)
def test_command_names_what_is_missing(vizbow, photos, set_installed, is_installed, expected):
    set_installed(is_installed)
    result = vizbow("evaluate", photos, "--preset", "dinov2")
    assert result.exit_code == 2 and expected in result.stderr
    assert not weights.get_download_directory().exists()


@pytest.mark.parametrize(
    "page", ["start", "keypoints", "words", "histograms", "predict", "compare"]
)
def test_page_offers_the_download_and_starts_nothing(page, set_installed):
    set_installed(True)
    app = open_page(page, preset="dinov2")
    assert "Download the weights" in [button.label for button in app.button]
    assert not list_jobs(Workspace.for_owner())


def test_lesson_says_how_to_install_the_extra(set_installed):
    set_installed(False)
    app = open_page("lessons", lesson="13-transformers", step="2")
    assert "PRETRAINED=1" in get_messages(app)


def test_visitor_gets_no_button_and_no_directory(set_installed, backbone_directory, monkeypatch):
    set_installed(True)
    assert weights.find_weights(str(backbone_directory)).description.config.dimension == 48
    monkeypatch.setenv("VIZBOW_CLASSROOM", "1")
    monkeypatch.setattr("streamlit.runtime.context.ContextProxy.cookies", {})
    for backbone in (backbone_directory, weights.DEFAULT_BACKBONE):
        app = open_page("keypoints", preset="dinov2", recipe=f"backbone={backbone}")
        assert "Only its owner" in get_messages(app)
        assert "Download the weights" not in [button.label for button in app.button]
    with pytest.raises(InputError, match="only downloaded weights"):
        weights.find_weights(str(backbone_directory))
    task = DownloadWeightsTask(backbone=weights.DEFAULT_BACKBONE)
    with pytest.raises(InputError, match="Only the owner"):
        task.execute(Workspace.for_visitor("token"), backbone_directory)


def test_digest_follows_the_files_and_other_architectures_are_refused(backbone_directory):
    recipe = apply_overrides(get_preset("dinov2"), {"backbone": str(backbone_directory)})
    digests = recipe.list_weights_digests()
    (backbone_directory / weights.WEIGHTS_FILE).write_text("other")
    assert len({*digests, *recipe.list_weights_digests()}) == 2
    (backbone_directory / weights.CONFIG_FILE).write_text('{"model_type": "custom"}')
    with pytest.raises(InputError, match="not a supported backbone"):
        weights.find_weights(str(backbone_directory))


def test_pooled_output_needs_a_residual_coder():
    assert get_preset("dinov2-pooled").channels[0].stages.estimate_word_bin_count() == 384
    with pytest.raises(InputError, match="coding=vlad"):
        apply_overrides(get_preset("dinov2-pooled"), {"coding": "hard"})


def test_recipes_and_tasks_do_not_import_the_extra():
    program = """
import sys
from vizbow.jobs import tasks
tasks.get_preset("dinov2").channels[0].stages.extractor.estimate_cost(100, 100)
assert not {"torch", "transformers", "huggingface_hub"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
