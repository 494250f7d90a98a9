"""Validation accuracy against the number of constellations, computed inline or by a job."""

from collections import Counter

import streamlit as st

from vizbow.evaluation.constellation_curve import AccuracyCurve
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.sweep import create_validation_splits
from vizbow.inspection.constellation_accuracy import load_accuracy_curve
from vizbow.jobs.requests import decide_task
from vizbow.jobs.tasks import ConstellationCurveTask
from vizbow.plots.constellation_learning import create_accuracy_chart
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.widgets.export import show_export_menu
from vizbow.ui.widgets.fitting import reserve_if_large
from vizbow.ui.widgets.job_status import require_result

_MIN_IMAGES_PER_CLASS = 3


def show_accuracy_curve(experiment: Experiment) -> None:
    """Show the curve, its job, or the reason why it cannot be measured."""
    if reason := _explain_unmeasurable(experiment):
        st.caption(reason)
        return
    if (curve := _require_curve(experiment)) is None:
        return
    chart = create_accuracy_chart(curve)
    show_canvas(chart, "accuracy")
    image_count = sum(len(split.test) for split in create_validation_splits(experiment))
    images = "validation images" if experiment.split.val else "training images, by cross-validation"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Accuracy on {image_count:,} {images}, with 95% intervals. No test image is used."
        )
        show_export_menu("constellations", {"Accuracy against constellations": [chart]})


def _explain_unmeasurable(experiment: Experiment) -> str:
    if experiment.collection.multi_label:
        return "Accuracy needs images of one class each."
    class_sizes = Counter(item.label for item in experiment.split.train if item.label is not None)
    if len(class_sizes) < 2 or min(class_sizes.values()) < _MIN_IMAGES_PER_CLASS:
        return "Measuring accuracy needs two classes, each with three training images or more."
    return ""


def _require_curve(experiment: Experiment) -> AccuracyCurve | None:
    task, digest = ConstellationCurveTask(setup=experiment.setup), experiment.collection.digest
    if not (decision := decide_task(get_workspace(), task, digest)).is_inline:
        return require_result(task, digest, "constellation-curve", "Measure it")
    with reserve_if_large(decision.cost):
        return load_accuracy_curve(experiment)
