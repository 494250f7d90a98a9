from dataclasses import replace

import pytest

from tests.support.lessons import STEPS, compute_step_result, load_context
from vizbow.errors import InputError
from vizbow.evaluation.experiment import evaluate_experiment
from vizbow.lessons import context as context_module
from vizbow.lessons.evidence import accuracy
from vizbow.lessons.evidence.registry import EVIDENCE_TYPES
from vizbow.lessons.runner import prefetch_step
from vizbow.lessons.schema import Step

pytestmark = pytest.mark.xdist_group("lessons")


def test_prefetch_caches_the_result(monkeypatch):
    step = STEPS["4-pyramid.1"].model_copy(update={"settings": "words=17 max_side=320"})
    prefetch_step(step, lambda: load_context(step)).result(timeout=120)
    uncomputable_type = replace(EVIDENCE_TYPES["cells"], compute_result=None)
    monkeypatch.setattr(Step, "evidence_type", uncomputable_type)
    assert compute_step_result(step).measurements[0]["bins"] == 14 * 17


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("2-bag.3", "words=50000 vocabulary=k-means", 'Fitting the case "Bag of words"'),
        ("1-words.2", "words=20000 vocabulary=k-means coding=hard", 'Fitting the case "Result"'),
        ("3-codes.2", "words=50000 max_side=1024", 'Measuring the case "(Hard|Soft)"'),
        ("8-constellations.2", "words=13000 coding=soft neighbours=0", 'the case "Result"'),
    ],
)
def test_expensive_step_is_refused_before_any_fit(name, settings, message, monkeypatch):
    monkeypatch.setattr(context_module, "fit_encoder_inline", None)
    monkeypatch.setattr(accuracy, "evaluate_experiment", None)
    with pytest.raises(InputError, match=message):
        compute_step_result(STEPS[name].model_copy(update={"settings": settings}))


def test_run_of_a_job_is_reduced_to_the_test_images_of_the_step():
    step = STEPS["2-bag.3"].model_copy(update={"settings": "words=8 max_side=96", "tested": 12})
    (context,) = step.create_case_contexts(load_context(step))
    job_run = evaluate_experiment(context.experiment)
    assert len(job_run.test) > 12
    assert job_run.accuracy_interval is not None
    actual = accuracy.evaluate_case(replace(context, job_run=job_run))
    expected = accuracy.evaluate_case(context)
    assert [image.name for image in actual.test] == [image.name for image in expected.test]
    assert actual.accuracy_interval == expected.accuracy_interval != job_run.accuracy_interval
