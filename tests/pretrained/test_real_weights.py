"""DINOv2 and ResNet-50, downloaded from the hub. `make test PRETRAINED=1` runs these tests."""

import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
lazy import torch
lazy import transformers

from tests.support.app_test import assert_page_complete, open_page
from tests.support.lessons import ALL_STEPS, STEPS, list_failures, load_context
from vizbow.data.loader import open_collection
from vizbow.features.backbones import weights
from vizbow.features.backbones.download import download_weights
from vizbow.features.backbones.network import load_network
from vizbow.features.pretrained import PretrainedPatches
from vizbow.runtime.progress import use_reporter

pytestmark = [
    pytest.mark.xdist_group("pretrained"),
    pytest.mark.skipif(
        not os.environ.get("VIZBOW_TEST_PRETRAINED"), reason="needs make test PRETRAINED=1"
    ),
]
RESNET = "microsoft/resnet-50"
SMALL_OPTIONS = ("--set", "backbone_side=70")


@pytest.fixture(scope="module", autouse=True)
def download_reports(tmp_path_factory):
    reports = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIZBOW_HOME", str(tmp_path_factory.mktemp("pretrained")))
        with use_reporter(lambda *report: reports.append(report)):
            download_weights(weights.DEFAULT_BACKBONE)
        yield reports


@pytest.fixture(scope="module")
def images():
    return [item.read(320) for item in open_collection("samples").items[::50]]


def test_download_reports_progress_and_is_listed_with_its_revision(vizbow, download_reports):
    found = weights.find_weights(weights.DEFAULT_BACKBONE)
    assert download_reports[-1][1:] == (found.byte_count, found.byte_count)
    assert len(found.revision) == 40 and found.revision in vizbow("weights").stdout


def test_descriptors_equal_the_models_tokens_in_row_major_order(images):
    extractor, image = PretrainedPatches(), images[0]
    directory = extractor.require_weights().directory
    inputs = (extractor.resize_image(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        model = transformers.AutoModel.from_pretrained(directory)
        output = model(torch.tensor(inputs).float().permute(2, 0, 1)[None])
    features = extractor.extract_features(image)
    expected = torch.nn.functional.normalize(output.last_hidden_state[0, 1:])
    np.testing.assert_allclose(features.descriptors, expected, atol=5e-4)
    assert len(features) == extractor.estimate_feature_count(1, 1) == 256
    assert features.x[17] == pytest.approx(1.5 / 16 * image.shape[1])
    assert features.y[15] == pytest.approx(0.5 / 16 * image.shape[0])
    pooled = PretrainedPatches(backbone_output="pooled").extract_features(image).descriptors
    np.testing.assert_allclose(
        pooled, torch.nn.functional.normalize(output.pooler_output), atol=5e-4
    )

    content = pickle.dumps(features)
    assert len(content) < 0.55 * features.descriptors.nbytes
    restored = pickle.loads(content).descriptors
    assert restored.dtype == np.float32 and np.array_equal(restored, features.descriptors)


def test_result_is_independent_of_batch_and_threads_and_torch_is_unchanged(images):
    extractor, thread_count = PretrainedPatches(backbone_side=70), torch.get_num_threads()
    network = load_network(extractor.require_weights())
    inputs = list(map(extractor.resize_image, images))
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(network.describe_image, inputs, timeout=120))
    for pixels, first, second in zip(inputs, threaded, network.describe_batch(inputs), strict=True):
        expected = network.describe_image(pixels).patches
        np.testing.assert_allclose(first.patches, expected, atol=2e-3)
        np.testing.assert_allclose(second.patches, expected, atol=2e-3)
    assert torch.get_num_threads() == thread_count


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (90, 90)])
def test_blank_image_has_zero_descriptors(shape):
    image = np.full((*shape, 3), 200, np.uint8)
    features = PretrainedPatches(backbone_side=70).extract_features(image, angles=True)
    assert len(features) == 25 and not features.descriptors.any()


def test_resnet_classifies_photos(vizbow, photos, images):
    assert vizbow("weights", RESNET).exit_code == 0
    extractor = PretrainedPatches(RESNET, 100)
    shape = extractor.estimate_feature_count(1, 1), extractor.dimension
    assert extractor.extract_features(images[0]).descriptors.shape == shape == (16, 2048)
    options = "--set", f"backbone={RESNET}", "--set", "backbone_side=128", "--json"
    result = vizbow("evaluate", photos, "--preset", "dinov2-pooled", *options)
    assert json.loads(result.stdout)["accuracy"] > 0.6


def test_model_from_a_directory_predicts_and_refuses_other_weights(vizbow, photos, tmp_path):
    directory, model = tmp_path / "my backbone", tmp_path / "model"
    shutil.copytree(weights.find_weights(weights.DEFAULT_BACKBONE).directory, directory)
    options = "--set", f"backbone={directory}", "--set", "words=30", *SMALL_OPTIONS
    assert vizbow("train", photos, "--preset", "dinov2", *options, "--out", model).exit_code == 0
    image_path = min((photos / "tools").iterdir())
    assert json.loads(vizbow("predict", model, image_path, "--json").stdout)[0]["label"] == "tools"
    with (directory / weights.WEIGHTS_FILE).open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(bytes(4))
    result = vizbow("predict", model, image_path)
    assert result.exit_code == 2 and "other weights" in result.stderr


@pytest.mark.parametrize("preset", ["dinov2", "dinov2-pooled"])
def test_pages_render(preset, monkeypatch):
    monkeypatch.setattr("vizbow.jobs.policy.MAX_INLINE_SECONDS", 1000)
    query = {"preset": preset, "recipe": "words=24 backbone_side=70"}
    for page in ("start", "keypoints", "words", "histograms", "predict"):
        assert_page_complete(open_page(page, **query))


@pytest.mark.parametrize("name", sorted(ALL_STEPS.keys() - STEPS.keys()))
def test_lesson_claim_holds(name):
    step = ALL_STEPS[name]
    assert list_failures(step) == []
    assert list(step.evidence_type.create_formulas(step.create_case_contexts(load_context(step))))
