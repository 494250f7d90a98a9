"""The sections on whole objects: the model beside where it is found, and its growth."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from vizbow.data.collection import Item
from vizbow.inspection.object_growth import align_images, collect_votes, list_part_counts
from vizbow.inspection.objects import ObjectCatalogue
from vizbow.inspection.posed_images import select_class_items
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.plots.constellation_objects import (
    create_alignment_scene,
    create_chart_scene,
    create_sighting_scene,
    create_votes_scene,
)
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.formulas.constellations import create_object_formulas
from vizbow.plots.spec.scene import Scene
from vizbow.storage.builtin_models import BUILTIN_MODELS
from vizbow.ui.canvas.component import show_canvas, show_live_slider
from vizbow.ui.navigation import stop_page
from vizbow.ui.server.preview import Preview
from vizbow.ui.views.constellations.controls import show_page_choice
from vizbow.ui.views.constellations.parameters import ENLARGED, PART_COUNT, VIEW_NUMBER
from vizbow.ui.views.constellations.pictures import (
    UNSEEN_COUNT,
    get_pictures,
    show_picture_choice,
    show_posed_pictures,
)
from vizbow.ui.views.constellations.source import (
    ConstellationSource,
    show_missing_images,
    update_page,
)
from vizbow.ui.widgets.formula import show_formulas

_MAX_ALIGNED_COUNT = 24


def show_found_section(source: ConstellationSource) -> None:
    """Show the star chart, and its stars in other images."""
    label = source.get_label()
    items = get_pictures(source, label)
    catalogue, index = _require_constellation(source, label, items)
    chart = catalogue.create_chart(index)
    chart_column, found_column = st.columns([4, 5], gap="medium")
    with chart_column:
        title = f"The model: the mean of {chart.instance_count} aligned images"
        show_canvas(create_chart_scene(chart, title), "chart")
        _show_view_choice(catalogue, label)
        st.caption(
            f"{len(chart.stars)} strong parts of {len(chart.parts)}, with their patches. "
            + (
                "Learned from class labels alone."
                if source.collection
                else BUILTIN_MODELS[source.name]
            )
        )
    with found_column, st.container(gap="xsmall"):
        show_picture_choice(source, label)
        show_posed_pictures(
            catalogue.encoder,
            catalogue.create_subjects(items, label),
            lambda pixels, name: create_sighting_scene(
                catalogue.match_pixels(pixels, index), label, name
            ),
        )
        if source.collection is None:
            st.caption("Try your own photo: a face from the front, or a vehicle from the side.")
    show_formulas(lambda: create_object_formulas(catalogue, index, items[0]))


def show_growth_section(source: ConstellationSource) -> None:
    """Show the images as the strongest parts align them, and those parts' votes in one image."""
    label = source.get_label()
    item = get_pictures(source, label)[0]
    catalogue, index = _require_constellation(source, label, [item])
    chart, part_counts = catalogue.create_chart(index), list_part_counts(catalogue, index)
    unseen = source.get_unseen_items(label, _MAX_ALIGNED_COUNT)
    items = unseen + select_class_items(
        catalogue.training_items, label, _MAX_ALIGNED_COUNT - len(unseen)
    )

    def create_scenes(step: float) -> list[Scene]:
        part_count = part_counts[min(int(step), len(part_counts) - 1)]
        scenes = [create_votes_scene(collect_votes(catalogue, index, item, part_count))]
        if items:
            alignment = align_images(catalogue, index, items, part_count)
            scenes.insert(0, create_alignment_scene(alignment, chart))
        return scenes

    step = max(sum(count <= PART_COUNT.get() for count in part_counts) - 1, 0)
    show_live_slider(
        "parts",
        step,
        lambda value: update_page({PART_COUNT: part_counts[int(value)]}),
        label="Parts",
        high=len(part_counts) - 1,
        step=1,
        readouts=list(map(str, part_counts)),
        preview=Preview("growth", create_scenes),
    )
    show_canvas(create_scenes(step), "growth", height=0.56)
    if not items:
        show_missing_images("the aligned mean")
    with st.container(horizontal=True, vertical_alignment="center"):
        show_picture_choice(source, label)
        if item in (shown := unseen[:UNSEEN_COUNT]) and len(shown) > 1:
            next_number = (shown.index(item) + 1) % len(shown) + 1
            st.button("Next image", on_click=update_page, args=[{ENLARGED: next_number}])
        _show_view_choice(catalogue, label)
    if items:
        st.caption(
            f"Each step searches {len(unseen)} unseen and {len(items) - len(unseen)} training "
            "images again, with only that many of the strongest parts."
        )
    show_formulas(lambda: create_object_formulas(catalogue, index, item))


def describe_instability(catalogue: ObjectCatalogue, label: str) -> str:
    """Return Markdown that says why the class `label` has no constellation to show."""
    name = escape_markdown(label)
    if not catalogue.model.get_constellation_indices(catalogue.classes.index(label)):
        return f"No object was learned for {name}. That takes two training images with keypoints."
    return (
        f"The class {name} has no stable arrangement: parts learned from some of its images were "
        f"found in only {catalogue.get_stability(label):.0%} of the others."
    )


def _require_constellation(
    source: ConstellationSource, label: str, items: Sequence[Item]
) -> tuple[ObjectCatalogue, int]:
    """Return the selected view. Without one, show plain images of the class and stop."""
    catalogue = source.require_objects(items)
    if catalogue and (views := catalogue.get_stable_views(label)):
        return catalogue, views[VIEW_NUMBER.get(choices=range(1, len(views) + 1)) - 1]
    if catalogue:
        stable_labels = [name for name in source.classes if catalogue.get_stable_views(name)]
        advice = "Objects need photos of one rigid thing, seen from a similar side."
        if stable_labels:
            advice = f"Try {', '.join(map(escape_markdown, stable_labels[:5]))}."
        st.info(f"{describe_instability(catalogue, label)} Nothing is drawn. {advice}")
    examples = select_class_items(source.get_experiment("objects").split.train, label, 12)
    scenes = [
        replace(Scene.from_image(pixels), description=item.name)
        for item, pixels in zip(examples, load_thumbnails(examples), strict=True)
    ]
    show_canvas(scenes, "placeholder", tile_width=190)
    stop_page()


def _show_view_choice(catalogue: ObjectCatalogue, label: str) -> None:
    if len(numbers := range(1, len(catalogue.get_stable_views(label)) + 1)) > 1:
        titles = {number: f"View {number}" for number in numbers}
        show_page_choice("View", VIEW_NUMBER, VIEW_NUMBER.get(choices=numbers), titles)
