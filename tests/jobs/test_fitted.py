from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from tests.support.jobs import create_setup
from vizbow.errors import InputError
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.jobs import fitted
from vizbow.jobs.queue import get_job_status, submit_job
from vizbow.jobs.tasks import ConstellationCurveTask, FitEncoderTask, FitModelTask
from vizbow.pipeline.caches import DEFAULT_CACHES, MODEL_CACHE_MEGABYTES
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.trace import trace_image
from vizbow.storage.workspace import Workspace


@pytest.fixture
def workspace(visitors, inline_worker):
    yield Workspace.for_owner()
    DEFAULT_CACHES.model_cache.resize(MODEL_CACHE_MEGABYTES)


def test_job_model_equals_an_inline_fit(workspace, photos):
    for index in range(4):
        Image.new("L", (96, 96), 50 * index).save(photos / "fish" / f"blank-{index}.png")
    experiment = prepare_experiment(create_setup(photos))
    expected, item = experiment.fit(), experiment.split.test[0]
    model = fitted.load_job_model(submit_job(workspace, FitModelTask(setup=experiment.setup)))
    assert model.featureless_indices == expected.featureless_indices != ()
    assert (model.key, model.encoders[0].key) == (expected.key, expected.encoders[0].key)
    np.testing.assert_array_equal(
        model.score_traces(model.trace_image(item)),
        expected.score_traces(expected.trace_image(item)),
    )


def test_job_encoder_equals_an_inline_fit(workspace, photos):
    setup = create_setup(photos, preset_name="constellations", constellations=5, max_side=200)
    training = prepare_experiment(setup).training_set
    expected, item = fit_encoder(training, setup.recipe), training.items[0]
    encoder = fitted.load_job_encoder(submit_job(workspace, FitEncoderTask(setup=setup)))
    assert encoder.key == expected.key
    np.testing.assert_array_equal(
        trace_image(encoder, item).histogram, trace_image(expected, item).histogram
    )
    curve = submit_job(workspace, ConstellationCurveTask(setup=setup)).load_result()
    assert len(curve.counts) == len(curve.accuracy) > 0


def test_job_fits_the_training_images_of_a_stored_run(workspace, photos):
    experiment = prepare_experiment(create_setup(photos))
    run = evaluate_experiment(experiment)
    setup = run.setup.model_copy(update={"source": str(photos.rename(photos.with_name("moved")))})
    model = fitted.load_job_model(submit_job(workspace, FitModelTask(setup=setup, run=run)))
    assert model.references_key == run.training_digest


def test_model_larger_than_the_model_cache_is_loaded_once(workspace, photos, monkeypatch):
    job = submit_job(workspace, FitModelTask(setup=create_setup(photos)))
    monkeypatch.setattr(fitted, "MODEL_CACHE_MEGABYTES", 0)
    monkeypatch.setattr(fitted, "load_model", load_model := Mock(wraps=fitted.load_model))
    assert fitted.load_job_model(job) is fitted.load_job_model(job)
    assert load_model.call_count == 1


def test_job_with_a_damaged_file_can_run_again(workspace, photos):
    job = submit_job(workspace, task := FitModelTask(setup=create_setup(photos)))
    job.fitted_path.write_bytes(b"PK")
    job.write_fields("process", {"pid": 2**30})
    with pytest.raises(InputError, match="damaged"):
        fitted.load_job_model(job)
    assert get_job_status(job).state == "failed"
    assert len(fitted.load_job_model(submit_job(workspace, task)).classes) == 3


def test_cached_inline_fit_does_not_wait_for_the_budget(photos, monkeypatch):
    setup = create_setup(photos, seed=41)
    training = prepare_experiment(setup).training_set
    monkeypatch.setattr(fitted, "reserve_inline", reserve := Mock(wraps=fitted.reserve_inline))
    first, second = (fitted.fit_model_inline(training, setup.recipe) for _ in range(2))
    assert first is second and reserve.call_count == 1
