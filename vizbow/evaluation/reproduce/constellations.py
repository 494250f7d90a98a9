"""Mekuz and Tsotsos's figures 4 and 5, their hypothesis about motorbikes, and the controls."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from vizbow.errors import InputError
from vizbow.evaluation.reproduce.constellation_controls import (
    tabulate_ablations,
    tabulate_robustness,
)
from vizbow.evaluation.reproduce.constellation_runs import (
    PAPER_PRESET,
    Variant,
    normalise_confusion,
    prepare_variant,
    run_variants,
    summarize_accuracy,
    summarize_gain,
    summarize_recalls,
)
from vizbow.evaluation.reproduce.study import Study
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import Cell, Table
from vizbow.pipeline.working_image import WorkingImage
from vizbow.runtime.progress import iterate_with_progress

_PAPER_CLASS_PREFIXES = ("face", "airplane", "watch", "bonsai", "motor")
_PUBLISHED_CONFUSION = {
    0: (
        (88.3, 3.3, 5.0, 1.7, 1.7),
        (53.3, 36.7, 0.0, 8.3, 1.7),
        (45.0, 11.7, 26.7, 16.7, 0.0),
        (21.7, 1.7, 1.7, 71.7, 3.3),
        (70.0, 5.0, 1.7, 8.3, 15.0),
    ),
    50: (
        (91.7, 3.3, 5.0, 0.0, 0.0),
        (50.0, 43.3, 0.0, 5.0, 1.7),
        (40.0, 10.0, 35.0, 13.3, 1.7),
        (16.7, 3.3, 1.7, 76.7, 1.7),
        (66.7, 5.0, 0.0, 6.7, 21.7),
    ),
}
"""Figure 4, by the number of constellations per class."""


def iterate_tables(study: Study) -> Iterator[Table]:
    """Yield the tables that the request selects."""
    tabulators: dict[str, Callable[[Study], Iterator[Table]]] = {
        "Figure 4": _tabulate_figure_4,
        "Figure 5": _tabulate_figure_5,
        "Motorbikes": _tabulate_motorbikes,
        "Past the paper": tabulate_ablations,
        "Rotation and scale": tabulate_robustness,
    }
    selected = [tabulate for name, tabulate in tabulators.items() if study.is_selected(name)]
    if not study.request.vocabulary_from and set(selected) - {tabulate_robustness}:
        raise InputError(
            "The paper learns its words from unrelated images. Name a directory of them with "
            "--vocabulary-from, such as Caltech-101's BACKGROUND_Google."
        )
    if study.collection.multi_label:
        raise InputError("This study needs images of one class each.")
    for tabulate, progress_range in iterate_with_progress(selected):
        with progress_range:
            tables = list(tabulate(study))
        yield from tables


def _run_counts(study: Study, counts: Sequence[int]) -> dict[int, list[Run]]:
    variants = {count: Variant(PAPER_PRESET, {"constellations": count}) for count in counts}
    return run_variants(study, variants)


def _tabulate_figure_4(study: Study) -> Iterator[Table]:
    runs_by_count = _run_counts(study, list(_PUBLISHED_CONFUSION))
    for letter, (count, runs) in zip("ab", runs_by_count.items(), strict=True):
        order, has_paper_classes = _order_classes(runs[0].classes)
        names = [runs[0].classes[index] for index in order]
        confusion = np.mean(list(map(normalise_confusion, runs)), axis=0)[np.ix_(order, order)]
        rows = []
        for row_index, name in enumerate(names):
            cells = [f"{percentage:.1f}" for percentage in confusion[row_index]]
            if has_paper_classes:
                pairs = zip(cells, _PUBLISHED_CONFUSION[count][row_index], strict=True)
                cells = [f"{measured} ({published})" for measured, published in pairs]
            rows.append((name, *cells))
        yield Table(
            title=f"Figure 4{letter}: confusion with {count} constellations a class",
            columns=("True class", *names),
            rows=tuple(rows),
            note="The paper's figures are in brackets." if has_paper_classes else "",
        )


def _tabulate_figure_5(study: Study) -> Iterator[Table]:
    runs_by_count = _run_counts(study, (0, 10, 20, 50))
    classes = runs_by_count[0][0].classes
    order, has_paper_classes = _order_classes(classes)
    rows: list[tuple[Cell, ...]] = [
        (
            str(count),
            *summarize_recalls(runs, order),
            summarize_accuracy(runs),
            summarize_gain(runs, runs_by_count[0]) if count else None,
        )
        for count, runs in runs_by_count.items()
    ]
    baseline_accuracy = np.diag(_PUBLISHED_CONFUSION[0]).mean()
    for count, confusion in _PUBLISHED_CONFUSION.items() if has_paper_classes else ():
        recalls = np.diag(confusion)
        gain = round(recalls.mean() - baseline_accuracy, 1) if count else None
        rows.append((f"{count}, in the paper", *recalls.tolist(), round(recalls.mean(), 1), gain))
    yield Table(
        title="Figure 5: recall against the number of constellations",
        columns=("A class", *(classes[index] for index in order), "Mean", "Gain"),
        rows=tuple(rows),
    )


def _tabulate_motorbikes(study: Study) -> Iterator[Table]:
    variants = {
        "Neutral words, as in the paper": Variant(PAPER_PRESET),
        "Words from the training images": Variant(PAPER_PRESET, uses_training_vocabulary=True),
        "Neutral words, under the SVM": Variant(PAPER_PRESET, {"classifier": "svm"}),
    }
    runs_by_name = run_variants(study, variants)
    experiment = prepare_variant(study, Variant(PAPER_PRESET), 0)
    training, recipe = experiment.training_set, experiment.setup.recipe
    order, _ = _order_classes(training.classes)
    names = [training.classes[index] for index in order]
    scaling, stages = training.get_scaling(recipe), recipe.channels[0].stages

    def compute_mean_keypoint_count(label: str) -> int:
        images = (WorkingImage(item, scaling) for item in training.items if item.label == label)
        return round(np.mean([len(image.extract_features(stages)) for image in images]))

    rows: list[tuple[Cell, ...]] = [
        (name, *summarize_recalls(runs, order), summarize_accuracy(runs))
        for name, runs in runs_by_name.items()
    ]
    rows.append(("Keypoints an image", *map(compute_mean_keypoint_count, names), None))
    yield Table(
        title="Motorbikes: is the neutral vocabulary to blame?",
        columns=("Recall", *names, "Mean"),
        rows=tuple(rows),
        note="The paper guesses that its vocabulary lacks words such as wheels. If so, the second "
        "row repairs that class. If the classifier is at fault, the third does.",
    )


def _order_classes(classes: Sequence[str]) -> tuple[list[int], bool]:
    """Return the class indices in the paper's order, and whether the classes are the paper's."""
    order = [
        index
        for prefix in _PAPER_CLASS_PREFIXES
        for index, name in enumerate(classes)
        if name.casefold().startswith(prefix)
    ]
    matched_prefixes = {classes[index].casefold()[:4] for index in order}
    if len(classes) == len(matched_prefixes) == len(_PAPER_CLASS_PREFIXES):
        return order, True
    return list(range(len(classes))), False
