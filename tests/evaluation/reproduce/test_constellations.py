import json

import pytest

from tests.support.experiments import prepare_small_experiment, record_calls
from vizbow.evaluation.reproduce.constellation_controls import compute_warped_accuracy
from vizbow.features.dense_sift import DenseSift


def test_rotation_table_extracts_features_at_the_warped_size(photos, monkeypatch):
    experiment = prepare_small_experiment(photos, "bow")
    experiment.fit()
    extractions = record_calls(monkeypatch, DenseSift, "extract_features")
    compute_warped_accuracy(experiment)
    assert max(max(pixels.shape) for _, pixels in extractions) > 1.25 * 96


def test_tables_of_the_study_agree_with_each_other(vizbow, photos):
    command = ["reproduce", "constellations", photos, "--splits=1", "--json"]
    command += ["--set=words=12", "--set=max_side=96"]
    refused = vizbow(*command)
    assert refused.exit_code == 2 and "--vocabulary-from" in refused.stderr

    figure_4a, figure_4b, figure_5, motorbikes, gains, robustness = json.loads(
        vizbow(*command, "--vocabulary-from=samples").stdout
    )
    for matrix, recall_row in ((figure_4a, figure_5["rows"][0]), (figure_4b, figure_5["rows"][3])):
        diagonal = [float(row[1 + index]) for index, row in enumerate(matrix["rows"])]
        assert diagonal == pytest.approx([cell["mean"] for cell in recall_row[1:4]], abs=0.06)
    assert motorbikes["rows"][0][-1] == figure_5["rows"][3][-2]
    baseline = max(row[2]["mean"] for row in gains["rows"][:2])
    _, _, accuracy, gain = gains["rows"][2]
    assert gain["mean"] == pytest.approx(accuracy["mean"] - baseline)
    assert robustness["rows"][2][1] == accuracy
