import shutil
from unittest.mock import Mock

import pytest
from PIL import Image

from tests.support.experiments import (
    evaluate_small_experiment,
    prepare_small_experiment,
    record_calls,
)
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.evaluation.experiment import evaluate_experiment, reopen_experiment
from vizbow.features.dense_sift import DenseSift
from vizbow.pipeline import cached_distances, trace, working_image
from vizbow.pipeline.scaling import learn_max_side
from vizbow.runtime.progress import use_reporter
from vizbow.storage.run_format import parse_run, serialize_run

pytestmark = pytest.mark.usefixtures("clear_results")


@pytest.mark.parametrize("preset_name", ["scc", "constellations", "colour-pyramid", "best"])
def test_fit_reads_no_test_image_even_from_the_vocabulary_source(photos, monkeypatch, preset_name):
    experiment = prepare_small_experiment(photos, preset_name, vocabulary_from=str(photos))
    reads = record_calls(monkeypatch, Item, "read")
    assert experiment.fit().key == experiment.key
    read_paths = {arguments[0].path for arguments in reads} - {None}
    assert read_paths == {item.path for item in experiment.split.train}


def test_override_repeats_only_the_later_stages(photos, monkeypatch):
    extractions = record_calls(monkeypatch, DenseSift, "extract_features")
    encodings = record_calls(monkeypatch, trace, "compute_partial_sums")
    evaluate_small_experiment(photos, "spm")
    assert (len(extractions), len(encodings)) == (18, 18)
    evaluate_small_experiment(photos, "spm", levels="1,4", classifier="svm")
    assert (len(extractions), len(encodings)) == (18, 18)
    evaluate_small_experiment(photos, "spm", sigma_scale=2)
    assert (len(extractions), len(encodings)) == (18, 36)


def test_distances_are_cached_per_level(photos, monkeypatch, clear_results):
    variants = [{}, {"levels": "3,1"}, {"regularisation": 3}, {"levels": "2,4"}, {"power": 0.5}]
    variants += [{"sigma_scale": 2}, {"mirror": True}, {"pyramids": "y,x:2;radius:2"}]
    uncached = [evaluate_small_experiment(photos, "spm", **variant).scores for variant in variants]
    clear_results()
    monkeypatch.setattr(cached_distances, "_MIN_CACHED_OPERATIONS", 0)
    calls, call_counts = record_calls(monkeypatch, cached_distances, "compute_distances"), []
    for variant, expected in zip(variants, uncached, strict=True):
        assert (evaluate_small_experiment(photos, "spm", **variant).scores == expected).all()
        call_counts.append(len(calls))
        calls.clear()
    # Each new level is compared twice: among the training images, and with the test images.
    assert call_counts == [6, 0, 0, 2, 2, 6, 6, 4]


def test_large_collection_bypasses_the_image_cache_but_single_traces_use_it(photos, monkeypatch):
    monkeypatch.setattr(working_image, "_MAX_CACHED_PIXELS", 0)
    experiment = prepare_small_experiment(photos)
    model = experiment.fit_and_score()[0]
    extractions = record_calls(monkeypatch, DenseSift, "extract_features")
    for _ in range(2):
        model.score_traces(model.trace_image(experiment.split.test[0]))
    assert len(extractions) == 1


@pytest.mark.parametrize(
    "variants",
    [
        [{"alpha": 0.1}, {"sigma_scale": 2}, {"sigma": "equation-4"}, {"neighbours": 2}],
        [{"coding": "hard"}, {"vocabulary": "k-means"}, {"root": True}, {"pca": 16}],
        [{"power": 0.5}, {"tf_idf": True, "neighbours": 1}, {"stop_list": 0.2}, {"levels": "5"}],
        [{"coded": "radius,polar-angle"}, {"coded": "colour,angle"}, {"regularisation": 5}],
        [{"max_side": 80}, {"rotation_normalised": True}],
    ],
    ids=lambda variants: ",".join(key for variant in variants for key in variant),
)
def test_settings_change_the_scores_and_a_warm_cache_does_not(photos, clear_results, variants):
    def compute_scores(overrides):
        return evaluate_small_experiment(photos, "semi-spatial", **overrides).scores

    baseline, *warm_scores = map(compute_scores, [{}, *variants])
    for overrides, warm in zip(variants, warm_scores, strict=True):
        clear_results()
        assert (compute_scores(overrides) == warm).all(), overrides
        assert abs(warm - baseline).max() > 1e-4, overrides


def test_modified_file_invalidates_the_cache_and_the_run(photos):
    experiment = prepare_small_experiment(photos)
    run, path = evaluate_experiment(experiment), experiment.split.train[0].path
    Image.open(path).rotate(90).save(path)
    assert evaluate_small_experiment(photos).training_digest != run.training_digest
    with pytest.raises(InputError, match="not those that this run was made on"):
        reopen_experiment(run)


def test_run_keeps_its_scores_and_reopens_after_its_images_move(photos, tmp_path):
    run = evaluate_small_experiment(photos)
    moved_directory = shutil.move(photos, tmp_path / "moved")
    loaded = parse_run(serialize_run(run))
    assert (loaded.accuracy, loaded.mean_ap, loaded.id) == (run.accuracy, run.mean_ap, run.id)
    with pytest.raises(InputError, match="no file or"):
        reopen_experiment(loaded)
    test_items = reopen_experiment(loaded, source=str(moved_directory)).split.test
    assert [item.name for item in test_items] == [image.name for image in run.test]


def test_learned_max_side_is_the_90th_percentile_up_to_1024():
    assert learn_max_side([(side, 5) for side in (*range(100, 1000, 100), 5000)]) == 900
    assert learn_max_side([(4032, 5)] * 3) == 1024


def test_progress_completes_and_a_raising_reporter_cancels(photos):
    fractions = []
    with use_reporter(lambda step, completed, total: fractions.append(completed / total)):
        evaluate_small_experiment(photos)
    assert fractions[0] == 0 and 0.9 < fractions[-1] <= 1
    with pytest.raises(ZeroDivisionError), use_reporter(lambda *_: 1 / 0):
        evaluate_small_experiment(photos, words=17)


def test_unwritable_cache_changes_no_score(photos, monkeypatch, clear_results):
    expected = evaluate_small_experiment(photos).scores
    clear_results()
    failing_write = Mock(side_effect=OSError(28, "No space left on device"))
    monkeypatch.setattr("diskcache.Cache.set", failing_write)
    assert (evaluate_small_experiment(photos).scores == expected).all()
    assert failing_write.called


def test_vocabulary_excludes_near_duplicates_of_test_images(photos, tmp_path):
    (copies := tmp_path / "copies").mkdir()
    for path in photos.glob("*/*"):
        Image.open(path).convert("RGB").save(copies / f"{path.stem}.jpg", quality=70)
    experiment = prepare_small_experiment(photos, vocabulary_from=str(copies))
    stems = {item.path.stem for item in experiment.vocabulary_items}
    assert stems == {item.path.stem for item in experiment.split.train}
