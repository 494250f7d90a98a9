import pickle

import numpy as np
import pytest

from tests.support.training import create_small_recipe, load_small_split
from vizbow.features.base import Extractor
from vizbow.pipeline import keys
from vizbow.pipeline.caches import NO_CACHES, Caches
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.fitting import fit_model
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.trace import trace_image, trace_pixels
from vizbow.recipe.overrides import apply_overrides
from vizbow.runtime.cache import MemoryCache, compute_source_digest
from vizbow.runtime.disk_cache import DiskCache

RECIPES = {
    "sums": create_small_recipe("scc"),
    "partial sums": create_small_recipe("spm"),
    "stored codes": create_small_recipe("llc"),
    "mirrored residuals": create_small_recipe("vlad", pca=8, mirror=True, favour_contrast=1),
    "constellations": create_small_recipe("constellations", constellations=10, max_side=160),
}


def create_empty_caches(directory):
    return Caches(DiskCache(directory), MemoryCache(50), MemoryCache(50), MemoryCache(50))


@pytest.mark.parametrize("name", RECIPES)
def test_batch_histograms_equal_single_traces_without_caches(name, tmp_path):
    training, items = load_small_split()
    uncached = fit_encoder(training, RECIPES[name], caches=NO_CACHES)
    expected = [trace_image(uncached, item).histogram for item in items]
    for _ in ("cold", "from the disk"):
        encoder = fit_encoder(training, RECIPES[name], caches=create_empty_caches(tmp_path))
        assert np.allclose(compute_histograms(encoder, items)[0], expected, atol=1e-6)
    pixels = trace_image(encoder, items[0]).pixels
    assert np.allclose(trace_pixels(encoder, pixels).histogram, expected[0], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("sums", {"sigma_scale": 2}),
        ("sums", {"alpha": 0.2}),
        ("sums", {"tf_idf": True}),
        ("partial sums", {"levels": "2,5"}),
        ("stored codes", {"neighbours": 3}),
        ("mirrored residuals", {"power": 1}),
        ("mirrored residuals", {"favour_contrast": 0}),
        ("constellations", {"geometry": False}),
    ],
)
def test_changed_setting_is_never_answered_from_the_cache(name, overrides, tmp_path):
    training, items = load_small_split()
    caches, recipe = create_empty_caches(tmp_path), apply_overrides(RECIPES[name], overrides)
    before = fit_model(training, RECIPES[name], caches).score_images(items)[0]
    after = fit_model(training, recipe, caches).score_images(items)[0]
    assert np.allclose(after, fit_model(training, recipe, NO_CACHES).score_images(items)[0])
    assert not np.allclose(after, before)


@pytest.mark.parametrize("name", ["partial sums", "stored codes"])
def test_new_levels_and_classifier_extract_no_features(name, tmp_path, monkeypatch):
    training, _ = load_small_split()
    fit_model(training, RECIPES[name], create_empty_caches(tmp_path))
    monkeypatch.delattr(Extractor, "extract_features")
    recipe = apply_overrides(RECIPES[name], {"levels": "1,4", "classifier": "ridge"})
    assert fit_model(training, recipe, create_empty_caches(tmp_path)).bin_count == 17 * 16


def test_unpickled_model_keeps_its_disk_cache_and_its_scores(tmp_path):
    training, items = load_small_split()
    model = fit_model(training, RECIPES["sums"], create_empty_caches(tmp_path))
    copy = pickle.loads(pickle.dumps(model))
    assert copy.encoders[0].caches.disk_cache == DiskCache(tmp_path)
    assert np.array_equal(copy.score_images(items)[0], model.score_images(items)[0])


def test_source_digest_follows_every_file_of_a_package(tmp_path, monkeypatch):
    (tmp_path / "probe_package" / "nested").mkdir(parents=True)
    (tmp_path / "probe_package" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for source in ("value = 1", "value = 2"):
        (tmp_path / "probe_package" / "nested" / "module.py").write_text(source)
        digests.add(compute_source_digest.__wrapped__("probe_package"))
    assert len(digests) == 2


def test_source_digest_refuses_a_module_that_has_moved():
    with pytest.raises(ModuleNotFoundError):
        compute_source_digest("vizbow.words")
    versions = keys.get_feature_version(), keys.get_encoding_version(), keys.get_method_version()
    assert len(set(versions)) == 3
