import json

import pytest
from PIL import Image

from vizbow.data.loader import open_collection
from vizbow.evaluation.experiment import reopen_experiment
from vizbow.evaluation.reproduce import paper_tables as paper
from vizbow.evaluation.reproduce import study
from vizbow.evaluation.reproduce.coordinate_coding import evaluate_claim
from vizbow.evaluation.snippets import build_evaluate_arguments
from vizbow.metrics.intervals import Interval
from vizbow.storage.workspace import Workspace


def test_published_scores_support_every_claim():
    for claims, rows in (
        (paper.TABLE_1_CLAIMS, paper.TABLE_1),
        (paper.TABLE_2_CLAIMS, paper.TABLE_2),
        (paper.FLOWERS_CLAIMS, paper.TABLE_3 + paper.TABLE_4 + paper.COLOUR),
    ):
        published = {row.name: row.mean_ap for row in rows}
        assert all(published[claim.better] > published[claim.worse] for claim in claims)


def test_published_alphas_are_converted():
    alphas = {row.name: row.recipe.channels[0].alpha for row in paper.TABLE_2 + paper.TABLE_3}
    names = ("DACC 1/2", "DACC 2/3", "DACC 4/5", "Soft, χ²: SCC 6/11", "Soft, χ²: SCC 9/14")
    assert [alphas[name] for name in names] == [0.5, 0.8, 0.941, 0.59, 0.764]


def test_interrupted_study_resumes_from_its_checkpoints(vizbow, monkeypatch):
    command = ["reproduce", "scenes", "samples", "--only=Soft", "--splits=2", "--json"]
    command += ["--set=words=20", "--set=max_side=96"]
    started_names, evaluate_experiment = [], study.evaluate_experiment

    def interrupt_third_run(experiment, name):
        started_names.append(name)
        if len(started_names) == 3:
            raise KeyboardInterrupt
        return evaluate_experiment(experiment, name)

    monkeypatch.setattr(study, "evaluate_experiment", interrupt_third_run)
    assert vizbow(*command).exit_code != 0
    scores, claims = json.loads(vizbow(*command).stdout)
    assert len(started_names) == 5 and len(set(started_names)) == 4

    (_, spm_bins, spm_paper, spm, _), (_, scc_bins, _, scc, _) = scores["rows"]
    assert (spm_bins, scc_bins, spm_paper) == (280, 20, 49.8)
    assert spm["deviation"] > 0
    ((_, published, measured, verdict),) = claims["rows"]
    assert published == "+1.8"
    assert float(measured.split()[0]) == pytest.approx(scc["mean"] - spm["mean"], abs=0.06)
    low, high = map(float, measured.partition("(")[2].removesuffix(")").split(" to "))
    assert low < 0 and high > 1.8
    assert verdict == "too close to call"


@pytest.mark.parametrize(
    ("low", "high", "is_equality", "expected"),
    [
        (0.2, 1.0, False, True),
        (-0.5, 2.5, False, None),
        (-0.5, 1.5, False, False),
        (-0.9, 0.1, True, True),
        (-20, 0.1, True, None),
        (-3, -1.1, True, False),
    ],
)
def test_verdict_depends_on_the_whole_interval(low, high, is_equality, expected):
    gain = Interval((low + high) / 2, low, high)
    assert evaluate_claim(gain, 2.0, is_equality=is_equality) is expected


def test_voc_study_trains_on_trainval_and_its_run_repeats(vizbow, tmp_path):
    root = tmp_path / "VOC2007"
    (list_directory := root / "ImageSets" / "Main").mkdir(parents=True)
    (root / "JPEGImages").mkdir()
    photos = [item for item in open_collection("samples").items if item.label == "tools"][:12]
    for index, item in enumerate(photos):
        Image.fromarray(item.read(96)).save(root / "JPEGImages" / f"{index:06}.jpg")
    for part, indices in (("train", range(4)), ("val", range(4, 8)), ("test", range(8, 12))):
        for name, sign in (("cat", 1), ("dog", -1)):
            lines = (f"{index:06} {sign * (-1) ** index}\n" for index in indices)
            (list_directory / f"{name}_{part}.txt").write_text("".join(lines))
    assert vizbow("reproduce", "voc", root, "--only=Invariant", "--set=words=20").exit_code == 0
    (run,) = (run for run in Workspace.for_owner().list_runs() if run.collection == "VOC2007")
    assert (run.training_images, len(run.test), len(reopen_experiment(run).split.train)) == (
        8,
        4,
        8,
    )
    repeated = vizbow(*build_evaluate_arguments(run.setup)[1:], "--json")
    summary = json.loads(repeated.stdout)
    assert (summary["training_images"], summary["average_precision"]) == (8, run.average_precisions)
    assert "no effect" not in repeated.stderr


def test_study_warns_only_of_an_override_that_affects_no_row(vizbow, photos):
    overrides = ["--set=words=16", "--set=max_side=96", "--set=levels=1,2", "--set=parts=3"]
    result = vizbow("reproduce", "scenes", photos, "--only=Soft", *overrides)
    assert result.stderr.count("no effect") == result.stderr.count("parts has no effect") == 1
    assert "| Soft, χ²: SPM | 80 | 49.8 |" in result.stdout
