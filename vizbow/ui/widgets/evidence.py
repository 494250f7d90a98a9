"""An image's score attribution: its maps, the words that contribute most, and their patches."""

from collections.abc import Sequence

import streamlit as st

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import Run
from vizbow.inspection.attribution import ScoreAttribution, attribute_scores
from vizbow.inspection.contributions import WordContribution
from vizbow.pipeline.model import Model
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plots.evidence import (
    create_attribution_scenes,
    create_contribution_scene,
    create_patch_grid_layers,
    format_contribution_name,
)
from vizbow.plots.spec.figures import format_number
from vizbow.plots.spec.scene import Scene
from vizbow.runtime.progress import use_reporter
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.state.parameters import REASON
from vizbow.ui.widgets.export import show_export_menu
from vizbow.ui.widgets.fitting import get_available_model, is_traceable
from vizbow.ui.widgets.scans import scan_occurrences, scan_training_patches

_PATCH_COUNT = 18


def prefetch_evidence(experiment: Experiment, item: Item, *, run: Run | None = None) -> None:
    """Fill the caches that `show_evidence` reads, unless that needs a job."""
    with use_reporter(None):
        if is_traceable(experiment, [item]) and (model := get_available_model(experiment, run=run)):
            for encoder in model.encoders:
                scan_occurrences(encoder, experiment.training_set)
            attribute_scores(model, item, [0, 1])


def show_evidence(
    experiment: Experiment,
    model: Model,
    item: Item,
    class_indices: Sequence[int],
    *,
    with_photo: bool = True,
    reveal: int = 0,
) -> ScoreAttribution:
    """Show the attribution of one class's score, or of the difference between two.

    Parameters
    ----------
    reveal
        A new nonzero value scrolls the maps into view.
    """
    attribution = attribute_scores(model, item, class_indices)
    pixels = WorkingImage(item, model.scaling).pixels
    class_names = [model.classes[index] for index in class_indices]
    photo = Scene.from_image(pixels, title="The image", caption=item.name)
    maps = create_attribution_scenes(pixels, attribution, class_names, model.classes)
    show_canvas(
        [photo] * with_photo + maps, "evidence", columns=3 + with_photo, scroll_token=reveal
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Blue places speak for a class, and orange ones against it.")
        show_export_menu("evidence", {"Evidence": [photo, *maps]})
    if attribution.contributions:
        training = experiment.training_set
        contribution = _select_contribution(model, training, attribution.contributions, class_names)
        _show_contribution(model, training, contribution, pixels)
    else:
        st.info("This image has no features, so its scores are those of an empty histogram.")
    return attribution


def _select_contribution(
    model: Model,
    training: TrainingSet,
    contributions: Sequence[WordContribution],
    class_names: Sequence[str],
) -> WordContribution:
    """Show a tile for each contribution, and return the selected one."""
    keys = [f"{entry.kind}-{entry.channel_index + 1}-{entry.index}" for entry in contributions]
    selected = contributions[keys.index(REASON.get(default=keys[0], choices=keys))]
    kinds = " and ".join(sorted({f"{entry.kind}s" for entry in contributions}, reverse=True))
    st.subheader(f"The {kinds} that count most", anchor=False)
    tiles = [
        Scene(
            2,
            2,
            create_patch_grid_layers(
                [patch for _, patch in scan_training_patches(model, training, contribution, 4)]
            ),
            title=format_contribution_name(contribution, model),
            caption=_format_amount(contribution.amount, class_names),
            selected=contribution is selected,
        )
        for contribution in contributions
    ]
    show_canvas(
        tiles, "reasons", columns=8, on_pick=lambda pick: REASON.set(keys[pick.panel_index])
    )
    return selected


def _show_contribution(
    model: Model, training: TrainingSet, contribution: WordContribution, pixels: Pixels
) -> None:
    name = format_contribution_name(contribution, model).capitalize()
    left, right = st.columns([2, 3], gap="medium")
    with left:
        scene = create_contribution_scene(pixels, contribution, f"{name} in this image")
        show_canvas(scene, "contribution", height=270)
    with right, st.container(gap="xxsmall"):
        st.markdown(f"**{name} in the training images**")
        scenes = [
            Scene.from_image(
                patch, caption=source.label or "", description=f"Patch of {source.name}"
            )
            for source, patch in scan_training_patches(model, training, contribution, _PATCH_COUNT)
        ]
        if scenes:
            show_canvas(scenes, "training-patches", tile_width=80)
        else:
            st.caption("It is rare: none of the training images that were searched has it.")


def _format_amount(amount: float, class_names: Sequence[str]) -> str:
    if amount > 0 or len(class_names) == 2:
        return f"{abs(amount):.2g} for {class_names[amount < 0]}"
    return f"{format_number(-amount, '.2g')} against"
