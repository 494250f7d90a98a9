"""Runs Koniusz and Mikolajczyk's tables, and tests each claim with a paired interval."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from vizbow.errors import InputError
from vizbow.evaluation.reproduce import paper_tables as paper
from vizbow.evaluation.reproduce.paper_tables import Claim, PaperRow
from vizbow.evaluation.reproduce.study import Study
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import Cell, MeanStd, Table
from vizbow.metrics.intervals import Interval, compute_mean_ap_gain
from vizbow.recipe.schema import get_stage
from vizbow.runtime.progress import iterate_with_progress

type _RunsByRow = Mapping[str, Sequence[Run]]
"""Maps a row's name to its run on each split."""

EQUALITY_MARGIN = 1.0
"""In points of mean AP."""
_FLOWERS_SPLIT_COUNT = 3
_POSITION_TABLES = {"Table 1: position": paper.TABLE_1}
_ANGLE_TABLES = {"Table 2: the dominant angle": paper.TABLE_2}
_FLOWERS_TABLES = {
    "Table 3: coordinate coding and pyramids": paper.TABLE_3,
    "Table 4: semi-spatial coding": paper.TABLE_4,
    "Section 4: colour": paper.COLOUR,
}


def iterate_tables(study: Study) -> Iterator[Table]:
    """Yield the tables of scores that the request selects, then the verdicts on their claims."""
    request = study.request
    paper_tables, claims = _select_paper_tables(study)
    selected_tables = {
        title: selected_rows
        for title, rows in paper_tables.items()
        if (selected_rows := [row for row in rows if study.is_selected(title, row.name)])
    }
    split_count = request.splits or (_FLOWERS_SPLIT_COUNT if request.study == "flowers" else 1)
    # Rows that share a vocabulary run consecutively, so that their codes are still in the cache.
    rows = sorted(
        (row for table in selected_tables.values() for row in table),
        key=_format_vocabulary_settings,
    )
    runs: dict[str, list[Run]] = defaultdict(list)
    is_voc = request.study == "voc"  # Its protocol trains on `trainval`.
    trials = list(product(range(split_count), rows))
    for (split_index, row), progress_range in iterate_with_progress(trials):
        with progress_range:
            name = row.name if split_count == 1 else f"{row.name}, split {split_index + 1}"
            experiment = study.prepare_experiment(
                row.recipe, split_index, train_on_validation=is_voc
            )
            runs[row.name].append(study.run_experiment(experiment, name))

    is_paper_data = request.study != "scenes"
    for title, table in selected_tables.items():
        yield _tabulate_scores(title, table, runs, is_paper_data)
    if testable := [claim for claim in claims if claim.better in runs and claim.worse in runs]:
        yield _tabulate_verdicts(testable, {row.name: row for row in rows}, runs, is_paper_data)


def _select_paper_tables(study: Study) -> tuple[Mapping[str, Sequence[PaperRow]], Sequence[Claim]]:
    collection = study.collection
    if study.request.study == "scenes":
        return _POSITION_TABLES | _ANGLE_TABLES, paper.TABLE_1_CLAIMS + paper.TABLE_2_CLAIMS
    if study.request.study == "voc":
        if collection.average_precision == "plain":
            raise InputError(f"{collection.name} is not VOC. For other data, the study is scenes.")
        if collection.items[0].box:
            return _POSITION_TABLES, paper.TABLE_1_CLAIMS
        return _ANGLE_TABLES, paper.TABLE_2_CLAIMS
    if len(collection.classes) != 17:
        raise InputError(f"{collection.name} is not Flowers-17, which has 17 classes.")
    return _FLOWERS_TABLES, paper.FLOWERS_CLAIMS


def _format_vocabulary_settings(row: PaperRow) -> str:
    settings = row.recipe.channels[0].model_dump(mode="json").items()
    return str(
        {name: value for name, value in settings if get_stage(name) in ("features", "words")}
    )


def _tabulate_scores(
    title: str, rows: Sequence[PaperRow], runs: _RunsByRow, is_paper_data: bool
) -> Table:
    has_accuracy = any(row.accuracy for row in rows)

    def create_cells(row: PaperRow) -> tuple[Cell, ...]:
        row_runs = runs[row.name]
        accuracies = [100 * run.accuracy for run in row_runs if run.accuracy is not None]
        return (
            row.name,
            row_runs[0].dimensions,
            row.mean_ap,
            MeanStd.from_values(100 * run.mean_ap for run in row_runs),
            MeanStd.from_values(accuracies) if accuracies else None,
            *([row.accuracy] if has_accuracy else []),
        )

    published_column = "Paper's mean AP" if is_paper_data else "Paper's mean AP, on VOC"
    columns = ("Recipe", "Bins", published_column, "Mean AP", "Accuracy", "Paper's accuracy")
    return Table(
        title=title, columns=columns[: 5 + has_accuracy], rows=tuple(map(create_cells, rows))
    )


def _tabulate_verdicts(
    claims: Sequence[Claim], rows: Mapping[str, PaperRow], runs: _RunsByRow, is_paper_data: bool
) -> Table:
    supported = "holds" if is_paper_data else "consistent"
    refuted = "does not hold" if is_paper_data else "not consistent"
    verdicts = {True: supported, False: refuted, None: "too close to call"}

    def create_cells(claim: Claim) -> tuple[Cell, ...]:
        pairs = zip(runs[claim.worse], runs[claim.better], strict=True)
        splits = [(worse.scored_images, better.scored_images) for worse, better in pairs]
        kind = runs[claim.better][0].precision_kind
        gain = Interval(*(100 * value for value in compute_mean_ap_gain(splits, kind)))
        published_gain = (rows[claim.better].mean_ap or 0) - (rows[claim.worse].mean_ap or 0)
        return (
            claim.text,
            f"{published_gain:+.1f}",
            f"{gain.value:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})",
            verdicts[evaluate_claim(gain, published_gain, is_equality=claim.is_equality)],
        )

    return Table(
        title="Claims",
        columns=("Claim", "Paper's gain", "Our gain (95% interval)", "Verdict"),
        rows=tuple(map(create_cells, claims)),
        note=(
            f'Gains are in points of mean AP, paired by image. "{supported.capitalize()}" needs '
            f'the whole interval above zero, and "{refuted}" the whole interval below the '
            "paper's gain. For a claim of equality, both limits are a loss of "
            f"{EQUALITY_MARGIN:g} point."
        ),
    )


def evaluate_claim(gain: Interval, published_gain: float, *, is_equality: bool) -> bool | None:
    """Return whether `gain` supports a claim, or None if its interval is too wide to decide.

    A claim of equality says that a recipe loses less than `EQUALITY_MARGIN`.
    """
    if gain.low > (-EQUALITY_MARGIN if is_equality else 0):
        return True
    return False if gain.high < (-EQUALITY_MARGIN if is_equality else published_gain) else None
