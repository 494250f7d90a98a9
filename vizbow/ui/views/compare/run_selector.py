"""The selection of A and B, each a recipe to evaluate or a finished run, and their verdict."""

from collections import Counter

import streamlit as st

from vizbow.evaluation.comparison import Comparison
from vizbow.evaluation.run import Run
from vizbow.jobs.tasks import EvaluationTask
from vizbow.plots.gallery import plot_gallery
from vizbow.plots.results import format_run_summary, format_verdict
from vizbow.recipe.presets import DEFAULT_PRESET, format_recipe_name, get_preset, load_presets
from vizbow.storage.run_store import load_reference_runs
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import REASON
from vizbow.ui.views.compare.parameters import CASE, CELL, PAGE, SIDE_PARAMETERS
from vizbow.ui.widgets.controls import show_controlled
from vizbow.ui.widgets.job_status import require_result
from vizbow.ui.widgets.labelling import show_labelling_button

OTHER_SIDE = frozendict(a="b", b="a")
_SIDEBAR_RECIPE_KEY = "recipe"
_PRETRAINED_PRESET, _PRETRAINED_BASELINE_PRESET = "dinov2", "dinov2-pooled"
_BASELINE_PRESET = "bow"
_PLACEHOLDER_IMAGE_COUNT = 16
_SCORES_HELP = (
    "Accuracy on the test images, and its 95% interval. Each class counts equally, so it can "
    "differ from the share of all images that are right. AP is average precision."
)


def format_run_key(run: Run) -> str:
    """Return the value that identifies `run` in a link."""
    return f"run:{run.id}"


def load_runs() -> dict[str, Run]:
    """Return the workspace's runs and then the reference runs, by `format_run_key`."""
    runs: dict[str, Run] = {}
    for run in (*get_workspace().list_runs(), *load_reference_runs()):
        runs.setdefault(format_run_key(run), run)
    return runs


def select_side(side: str, key: str | None) -> None:
    """Assign `key` to `side`. If the classes then differ, give the other side a comparable run."""
    update_parameters(
        {SIDE_PARAMETERS[side]: key, CELL: None, CASE: None, REASON: None, PAGE: None}
    )
    runs, other_parameter = load_runs(), SIDE_PARAMETERS[OTHER_SIDE[side]]
    other_classes = (runs.get(other_parameter.get()) or view.get_collection()).classes
    if (run := runs.get(key or "")) is None or run.classes == other_classes:
        return
    candidates = [
        other for other in runs.values() if other is not run and other.classes == run.classes
    ]
    if candidates:
        closest_run = max(
            candidates, key=lambda other: other.training_digest == run.training_digest
        )
        other_parameter.set(format_run_key(closest_run))


def select_comparison() -> Comparison | None:
    """Show both selectors and the verdict. Return None until both sides have a run."""
    runs, recipe = load_runs(), view.get_recipe()
    titles = (
        {_SIDEBAR_RECIPE_KEY: f"{format_recipe_name(recipe)} (the sidebar's recipe)"}
        | {name: name for name in load_presets()}
        | _format_run_titles(runs)
    )
    baseline = DEFAULT_PRESET if recipe == get_preset(_BASELINE_PRESET) else _BASELINE_PRESET
    if recipe == get_preset(_PRETRAINED_PRESET):
        baseline = _PRETRAINED_BASELINE_PRESET
    left, middle, right = st.columns(3)
    with left, st.container(gap="xsmall"):
        a = _select_run("a", baseline, titles, runs)
    with middle, st.container(gap="xsmall"):
        b = _select_run("b", _SIDEBAR_RECIPE_KEY, titles, runs)
    if a is None or b is None:
        _show_test_images()
        return None
    comparison = Comparison(a, b)
    conclusion, interval_text = format_verdict(comparison)
    with right, st.container(key="verdict", gap=None):
        st.subheader(conclusion, anchor=False)
        st.caption(interval_text)
    return comparison


def _format_run_titles(runs: dict[str, Run]) -> dict[str, str]:
    """A selectbox identifies options by title, so duplicate titles get the run's id appended."""
    titles = {key: f"Run: {run.name}, on {run.collection}" for key, run in runs.items()}
    title_counts = Counter(titles.values())
    return {
        key: f"{title} ({runs[key].id[:6]})" if title_counts[title] > 1 else title
        for key, title in titles.items()
    }


def _select_run(
    side: str, default_key: str, titles: dict[str, str], runs: dict[str, Run]
) -> Run | None:
    key, letter = SIDE_PARAMETERS[side].get(default=default_key), side.upper()
    if key not in titles:
        st.toast(f"The run that this link names as {letter} is not here. Import it under Runs.")
        select_side(side, None)
        key = default_key
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        st.markdown(f"**{letter}**", width="content")
        show_controlled(
            st.selectbox,
            f"Recipe or run {letter}",
            f"side-{side}",
            key,
            lambda new_key: select_side(side, new_key),
            options=list(titles),
            format_func=titles.get,
            label_visibility="collapsed",
        )
    if run := runs.get(key) or _require_evaluation(key, side, runs):
        st.markdown(format_run_summary(run), help=None if run.multi_label else _SCORES_HELP)
    return run


def _require_evaluation(key: str, side: str, runs: dict[str, Run]) -> Run | None:
    collection = view.get_collection()
    if len(collection.classes) < 2:
        st.caption("This needs a collection with two classes or more. Pick one, or a finished run.")
        return None
    recipe = view.get_recipe() if key == _SIDEBAR_RECIPE_KEY else get_preset(key)
    task = EvaluationTask(setup=view.get_setup().model_copy(update={"recipe": recipe}))
    run: Run | None = require_result(task, collection.digest, side, f"Evaluate {side.upper()}")
    if run is None:
        return None
    # A job that all visitors share stores its run in the common workspace, not in this one.
    stored_ids = st.session_state.setdefault("stored-run-ids", set())
    if get_workspace().is_visitor and run.id not in stored_ids:
        stored_ids.add(run.id)
        get_workspace().add_run(run)
    return runs.get(format_run_key(run), run)


def _show_test_images() -> None:
    if len(view.get_collection().classes) < 2:
        show_labelling_button("compare")
    elif items := view.get_split().test:
        st.caption(
            f"Both recipes learn from the same images, and are scored on {len(items):,} others:"
        )
        show_canvas(plot_gallery(items[:_PLACEHOLDER_IMAGE_COUNT]), "waiting", tile_width=100)
