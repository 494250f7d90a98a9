"""Dispatches a request to the study that it names."""

from collections.abc import Callable, Iterator

from vizbow.components import Cost
from vizbow.evaluation.experiment import CollectionOpener
from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.reproduce.study import Study
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import Table
lazy from vizbow.evaluation.reproduce import constellations, coordinate_coding


def iterate_tables(
    request: ReproductionRequest,
    opener: CollectionOpener,
    store_run: Callable[[Run], Run],
    check_cost: Callable[[Cost], object] | None = None,
) -> Iterator[Table]:
    """Yield each table of the study as soon as it is finished. Scores are percentages.

    Parameters
    ----------
    store_run
        Receives each run, and returns it as stored.
    check_cost
        Receives the estimated cost of each fit before it starts, and refuses it by raising.
    """
    study = Study(request, opener, store_run, check_cost)
    if request.study == "constellations":
        return constellations.iterate_tables(study)
    return coordinate_coding.iterate_tables(study)
