"""The section on the paper's pairs, and on triples: the definition, the matches and the votes."""

from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np
import streamlit as st

from vizbow.array_types import Pixels
from vizbow.components import Cost, Formula
from vizbow.evaluation.experiment import Experiment
from vizbow.inspection.constellation_consistency import measure_unseen, rank_by_consistency
from vizbow.inspection.constellation_crops import create_prototype
from vizbow.inspection.constellations import ConstellationCatalogue
from vizbow.inspection.posed_images import Subject
from vizbow.plots.constellation_definition import create_definition_scene
from vizbow.plots.constellation_diagram import (
    create_diagram_scene,
    describe_constellation,
    describe_unseen_figures,
    summarize_unseen_figures,
)
from vizbow.plots.constellation_learning import create_learning_scenes
from vizbow.plots.constellation_marks import create_best_match_scene
from vizbow.plots.formulas.constellations import create_constellation_formulas
from vizbow.plots.spec.scene import Scene
from vizbow.recipe.overrides import apply_overrides
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.navigation import stop_page
from vizbow.ui.views.constellations.accuracy import show_accuracy_curve
from vizbow.ui.views.constellations.controls import show_page_choice
from vizbow.ui.views.constellations.objects import describe_instability
from vizbow.ui.views.constellations.parameters import CONSTELLATION, MEMBER_COUNT, OVERLAY, RANKING
from vizbow.ui.views.constellations.pictures import (
    get_pictures,
    show_picture_choice,
    show_posed_pictures,
)
from vizbow.ui.views.constellations.source import (
    COLLECTION_SOURCE,
    ConstellationSource,
    show_missing_images,
    update_page,
)
from vizbow.ui.widgets.controls import show_controlled
from vizbow.ui.widgets.fitting import require_encoder, reserve_if_large, show_placeholder
from vizbow.ui.widgets.formula import show_formulas

_LISTED_COUNT = 8
_RANKING_TITLES = frozendict(
    consistent="Consistent", distinctive="Distinctive", frequent="Frequent"
)


def show_pair_section(source: ConstellationSource) -> None:
    """Show one pair or triple of the selected class, and the list from which it is picked."""
    if source.collection is None:
        show_missing_images("learning pairs")
        return
    label = source.get_label()
    items, (experiment, ranking) = get_pictures(source, label), _resolve_experiment(source)
    encoder = require_encoder(experiment, slot="constellations", items=items)
    objects = (
        source.require_objects() if ranking == "consistent" else source.get_available_objects()
    )
    if encoder is None or (ranking == "consistent" and objects is None):
        _show_learning_choices(experiment, ranking)
        show_placeholder(items[0])
        return
    catalogue = ConstellationCatalogue(encoder, experiment.training_set)
    if not len(ranked := catalogue.get_class_indices(label)):
        st.info(
            "No constellation was found. That takes training images with keypoints, such as "
            "corners and spots, and these are too plain or too small."
        )
        stop_page()
    if objects and not objects.get_stable_views(label):
        st.info(f"{describe_instability(objects, label)} A match below marks no part of an object.")
        objects = None
    if objects and ranking == "consistent":
        with _reserve_scan(catalogue):
            ranked = rank_by_consistency(catalogue, objects, label)
    rank = CONSTELLATION.get(choices=range(1, len(ranked) + 1)) - 1
    first_rank, row = rank - rank % _LISTED_COUNT, rank % _LISTED_COUNT
    listed, index = ranked[first_rank : first_rank + _LISTED_COUNT], int(ranked[rank])
    with _reserve_scan(catalogue):
        figures = measure_unseen(catalogue, objects, label, listed, experiment.split.test)
        prototypes = [create_prototype(catalogue, listed_index) for listed_index in listed.tolist()]
    drawn = listed if OVERLAY.get() == "class" else np.array([index])

    def create_match_scene(pixels: Pixels, name: str) -> Scene:
        return create_best_match_scene(catalogue.match_pixels(pixels, drawn), name)

    definition_column, match_column = st.columns([4, 5], gap="medium")
    with definition_column, st.container(gap="xsmall"):
        scene = create_definition_scene(prototypes[row])
        description = describe_constellation(catalogue.constellations, index)
        show_canvas(replace(scene, description=description), "definition")
        st.markdown(describe_unseen_figures(figures, row))
        _show_learning_choices(experiment, ranking)
        if source.uses_samples:
            st.caption("Your images have no classes, so these pairs were learned on the samples.")
        if not encoder.stages.geometry:
            st.caption("Your recipe ignores geometry, so the words match in any arrangement.")
    with match_column, st.container(gap="xsmall"):
        show_picture_choice(source, label)
        subjects = [Subject(item, catalogue.read_pixels(item)) for item in items]
        show_posed_pictures(
            encoder,
            objects.create_subjects(items, label) if objects else subjects,
            create_match_scene,
        )

    show_canvas(
        [
            replace(
                create_diagram_scene(prototype, show_occurrence=False),
                title=f"No. {first_rank + position + 1}",
                caption=summarize_unseen_figures(figures, position),
                selected=position == row,
            )
            for position, prototype in enumerate(prototypes)
        ],
        "constellations",
        tile_width=95,
        on_pick=lambda pick: update_page({CONSTELLATION: first_rank + pick.panel_index + 1}),
    )
    _show_rank_controls(rank, len(ranked))
    _show_details(catalogue, experiment, index)


def _resolve_experiment(source: ConstellationSource) -> tuple[Experiment, str]:
    """Return the experiment with the page's own overrides, and the selected ranking."""
    recipe = source.get_recipe("constellations")
    (channel,) = recipe.channels
    # On the visitor's collection, the default is the recipe's ranking, to which links refer.
    ranking = RANKING.get(
        default=channel.selection if source.name == COLLECTION_SOURCE else "consistent"
    )
    overrides = {
        "parts": MEMBER_COUNT.get(default=channel.parts),
        "selection": channel.selection if ranking == "consistent" else ranking,
    }
    return source.get_experiment(apply_overrides(recipe, overrides)), ranking


def _show_learning_choices(experiment: Experiment, ranking: str) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        member_count = experiment.setup.recipe.channels[0].parts
        show_page_choice("Made of", MEMBER_COUNT, member_count, {2: "Pairs", 3: "Triples"})
        show_page_choice("Ranked by how", RANKING, ranking, _RANKING_TITLES)


def _show_rank_controls(rank: int, count: int) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_controlled(
            st.number_input,
            f"Constellation, of {count:,}",
            "constellation-number",
            rank + 1,
            lambda number: update_page({CONSTELLATION: number}),
            min_value=1,
            max_value=count,
            width=170,
        )
        show_page_choice(
            "Matches", OVERLAY, OVERLAY.get(), {"one": "Draw this one", "class": "Draw all listed"}
        )


def _show_details(catalogue: ConstellationCatalogue, experiment: Experiment, index: int) -> None:
    if (votes := st.expander("How it was learned", key="pair-votes", on_change="rerun")).open:
        with votes, _reserve_scan(catalogue):
            scenes = create_learning_scenes(catalogue.compute_statistics(index))
            show_canvas(scenes, "learning", columns=[scene.width for scene in scenes])
    if (curve := st.expander("Do more constellations help?", key="curve", on_change="rerun")).open:
        with curve:
            show_accuracy_curve(experiment)

    def create_formulas() -> list[Formula]:
        with _reserve_scan(catalogue):
            statistics = catalogue.compute_statistics(index)
            return create_constellation_formulas(statistics, catalogue.find_instances(index))

    show_formulas(create_formulas)


def _reserve_scan(catalogue: ConstellationCatalogue) -> AbstractContextManager[None]:
    return reserve_if_large(Cost(0, catalogue.scan_bytes), can_grow=True)
