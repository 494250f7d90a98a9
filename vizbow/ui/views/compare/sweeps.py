"""The tab that sweeps one or two settings of the sidebar's recipe."""

from collections.abc import Sequence

import streamlit as st

from vizbow.evaluation.snippets import build_sweep_arguments
from vizbow.evaluation.sweep import Axis, Sweep
from vizbow.jobs.tasks import SweepTask
from vizbow.plots.matplotlib_export import ExportablePanel
from vizbow.plots.sweeps import plot_sweep, tabulate_sweep
from vizbow.recipe.overrides import apply_overrides
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state import view
from vizbow.ui.views.compare.sweep_axes import select_axes
from vizbow.ui.widgets.controls import show_errors_as_toast
from vizbow.ui.widgets.export import show_export_menu, show_table
from vizbow.ui.widgets.job_status import require_result


def show_sweep_tab() -> None:
    """Show the axis controls, and the sweep's result or the state of its job."""
    if not (axes := select_axes(view.get_recipe())):
        return
    task = create_sweep_task(axes)
    sweep: Sweep | None = require_result(task, view.get_collection().digest, "sweep", "Sweep")
    if sweep is None:
        return

    def apply_point(pick: Pick) -> None:
        values = sweep.points[pick.target_index or 0].values
        overrides = {axis.setting: value for axis, value in zip(axes, values, strict=True)}
        with show_errors_as_toast():
            view.set_recipe(apply_overrides(view.get_recipe(), overrides))

    figure = plot_sweep(sweep)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        show_canvas(figure, "sweep", on_pick=apply_point)
        st.caption(
            f"From {sweep.method}, and never the test images. The intervals are 95%. The best "
            "point is marked, and owes some of its lead to luck. Pick a point to put it in the "
            "recipe, and test it under Matrices against the preset `best`."
        )
    with right, st.container(horizontal_alignment="right", gap="xsmall"):
        show_sweep_export(sweep, figure)
        show_table(tabulate_sweep(sweep), "Every point of the sweep", figure.selected_index)


def create_sweep_task(axes: Sequence[Axis]) -> SweepTask:
    """Return the task for the current setup, independent of the swept settings' current values.

    Applying a point of the sweep to the recipe therefore starts no new job.
    """
    setup = view.get_setup()
    recipe = apply_overrides(setup.recipe, {axis.setting: axis.values[0] for axis in axes})
    return SweepTask(setup=setup.model_copy(update={"recipe": recipe}), axes=tuple(axes))


def show_sweep_export(sweep: Sweep, figure: ExportablePanel) -> None:
    """Offer the sweep's figure, its table and the command that repeats it."""
    show_export_menu(
        "sweep",
        {"Sweep": [figure]},
        {"Sweep": sweep.create_table},
        {"the sweep": view.get_setup()},
        lambda setup, recipe_file: build_sweep_arguments(setup, sweep.axes, recipe_file),
    )
