"""Exported commands and code repeat their result, and survive each shell's parsing."""

import json
import shlex
import sys
import warnings

import pytest

from tests.support.training import create_small_recipe
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.run import Setup
from vizbow.evaluation.shell_quoting import join_command
from vizbow.evaluation.snippets import (
    build_evaluate_arguments,
    build_reproduce_arguments,
    build_sweep_arguments,
    format_python_snippet,
)
from vizbow.evaluation.sweep import parse_axes
from vizbow.recipe.presets import get_preset


@pytest.mark.parametrize(
    ("argument", "powershell", "cmd"),
    [
        ("words=50", "words=50", "words=50"),
        ("levels=1,2", '"levels=1,2"', '"levels=1,2"'),
        (r"C:\Ann's photos\a&b", r'''"C:\Ann's photos\a&b"''', r'''"C:\Ann's photos\a&b"'''),
        ("Ann's $5", "'Ann''s $5'", '"Ann\'s $5"'),
        ("$\u2019", "'$\u2019\u2019'", '"$\u2019"'),
        (r"C:\%PATH%", r'"C:\%PATH%"', r'"C:\\"^%"PATH"^%""'),
        ("D:\\", '"D:\\"', '"D:\\\\"'),
    ],
)
def test_windows_quoting_has_known_values(argument, powershell, cmd):
    assert join_command([argument], "powershell") == powershell
    assert join_command([argument], "cmd") == cmd
    assert shlex.split(join_command([argument], "posix")) == [argument]


def test_command_uses_the_quoting_of_the_platform(monkeypatch):
    setup = Setup(source=r"C:\My photos", recipe=get_preset("scc"))
    monkeypatch.setattr(sys, "platform", "win32")
    command = join_command(build_evaluate_arguments(setup))
    assert command == r'vizbow evaluate "C:\My photos" --preset scc'


def test_source_with_a_leading_dash_is_not_an_option(vizbow, photos, monkeypatch):
    monkeypatch.chdir(photos.rename(photos.with_name("--seed")).parent)
    setup = Setup(source="--seed", recipe=create_small_recipe())
    result = vizbow(*build_evaluate_arguments(setup)[1:], "--json")
    assert json.loads(result.stdout)["images"] == 18


@pytest.mark.parametrize(
    "overrides",
    [{"alpha": 0.3}, {"pyramids": "x:1,2", "classifier": "svm"}, {"coded": "none", "alpha": 0.2}],
    ids=str,
)
def test_snippets_repeat_the_run_without_warnings(vizbow, photos, overrides, capsys):
    recipe = create_small_recipe(**overrides)
    setup = Setup(source=str(photos), recipe=recipe, seed=5, train_per_class=2)
    run = evaluate_experiment(prepare_experiment(setup))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*no effect")
        exec(format_python_snippet(setup), variables := {})
    assert float(capsys.readouterr().out) == pytest.approx(run.accuracy)
    scores = variables["model"].decision_function(variables["test"])
    assert scores == pytest.approx(run.scores, abs=1e-5)

    result = vizbow(*build_evaluate_arguments(setup)[1:], "--json")
    assert json.loads(result.stdout)["average_precision"] == run.average_precisions
    assert "no effect" not in result.stderr


def test_sweep_command_keeps_an_override_that_its_axis_activates():
    setup = Setup(source="samples", recipe=create_small_recipe("bow", alpha=0.2))
    assert "alpha=0.2" not in build_evaluate_arguments(setup)
    arguments = build_sweep_arguments(setup, parse_axes(["coded=none/x,y"]))
    assert "alpha=0.2" in arguments
    assert arguments[-2:] == ["--vary", "coded=none/x,y"]


def test_reproduce_command_lists_only_the_given_options():
    request = ReproductionRequest(study="voc", data="-voc", splits=2, changes={"words": "8"})
    expected = "vizbow reproduce voc ./-voc --splits 2 --set words=8"
    assert build_reproduce_arguments(request) == expected.split()
