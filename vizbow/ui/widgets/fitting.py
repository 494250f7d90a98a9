"""The only way in which pages obtain an encoder or a model: inline, from a job, or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace

from vizbow.components import Cost
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import Run
from vizbow.jobs.fitted import (
    fit_encoder_inline,
    fit_model_inline,
    load_job_encoder,
    load_job_model,
)
from vizbow.jobs.job import Job
from vizbow.jobs.policy import (
    MAX_INLINE_BYTES,
    check_server_cost,
    decide_encoder_fit,
    decide_model_fit,
    reserve_inline,
)
from vizbow.jobs.tasks import FitEncoderTask, FitModelTask
from vizbow.pipeline.cost import estimate_trace_cost
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.model import Model
from vizbow.plots.spec.scene import Scene
from vizbow.recipe.inactive_settings import find_inactive_settings
from vizbow.recipe.schema import Channel, Recipe
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.state import view
from vizbow.ui.widgets.job_status import find_finished_job, require_finished_job, show_refusal
from vizbow.ui.widgets.weights import require_weights

# Work on one image that needs less memory than this never waits for other visitors.
_MIN_RESERVED_BYTES = MAX_INLINE_BYTES // 8
_reservations: ContextVar[ExitStack | None] = ContextVar("reservations", default=None)


def require_encoder(
    experiment: Experiment,
    channel_index: int = 0,
    *,
    slot: str = "encoder",
    label: str = "Learn the words",
    autostart: bool | None = None,
    items: Sequence[Item] = (),
    run: Run | None = None,
) -> Encoder | None:
    """Return a fitted channel, or show its job or its refusal and return None.

    `label` is the text of the start button. See `require_model` for the other parameters.
    """
    if not require_weights(experiment.setup.recipe.select_channel(channel_index), slot):
        return None
    if not require_traceable(experiment, items, channel_index, reserve=False):
        return None
    encoder = get_available_encoder(experiment, channel_index, run=run)
    if encoder is None:
        job = require_finished_job(
            _create_encoder_task(experiment, channel_index, run),
            experiment.collection.digest,
            slot,
            label,
            autostart=autostart,
            decision=decide_encoder_fit(
                experiment.training_set, experiment.setup.recipe, channel_index
            ),
        )
        if job is None:
            return None
        encoder = _load_encoder(job, experiment, channel_index)
    _reserve_memory(estimate_largest_trace(experiment, items, channel_index))
    return encoder


def require_model(
    experiment: Experiment,
    *,
    slot: str = "model",
    items: Sequence[Item] = (),
    autostart: bool | None = None,
    run: Run | None = None,
) -> Model | None:
    """Return the fitted model, or show its job or its refusal and return None.

    Parameters
    ----------
    slot
        Identifies the position on the page.
    items
        The images that the page will trace. One that is too costly for the server is refused.
    autostart
        Whether a job starts without a click. None leaves that to the policy.
    run
        The stored run that `experiment` was reopened from.
    """
    if not require_weights(experiment.setup.recipe, slot):
        return None
    if not require_traceable(experiment, items, reserve=False):
        return None
    training, recipe = experiment.training_set, experiment.setup.recipe
    if (decision := decide_model_fit(training, recipe)).is_inline:
        model = fit_model_inline(training, recipe)
    elif job := require_finished_job(
        FitModelTask(setup=experiment.setup, run=run),
        experiment.collection.digest,
        slot,
        "Fit the model",
        autostart=autostart,
        decision=decision,
    ):
        model = load_job_model(job)
    else:
        return None
    _reserve_memory(estimate_largest_trace(experiment, items))
    return model


def get_available_encoder(
    experiment: Experiment, channel_index: int = 0, *, run: Run | None = None
) -> Encoder | None:
    """Return a channel that is cheap to fit or that a job has fitted. Show and start nothing."""
    training, recipe = experiment.training_set, experiment.setup.recipe
    decision = decide_encoder_fit(training, recipe, channel_index)
    if decision.is_inline:
        return fit_encoder_inline(training, recipe, channel_index)
    if decision.is_refused:
        return None
    task = _create_encoder_task(experiment, channel_index, run)
    if job := find_finished_job(task, experiment.collection.digest):
        return _load_encoder(job, experiment, channel_index)
    model = get_available_model(experiment, run=run)
    return model.encoders[channel_index] if model else None


def get_available_model(experiment: Experiment, *, run: Run | None = None) -> Model | None:
    """Return a model that is cheap to fit or that a job has fitted. Show and start nothing."""
    training, recipe = experiment.training_set, experiment.setup.recipe
    decision = decide_model_fit(training, recipe)
    if decision.is_inline:
        return fit_model_inline(training, recipe)
    if decision.is_refused:
        return None
    task = FitModelTask(setup=experiment.setup, run=run)
    job = find_finished_job(task, experiment.collection.digest)
    return load_job_model(job) if job else None


def require_traceable(
    experiment: Experiment,
    items: Sequence[Item],
    channel_index: int | None = None,
    *,
    reserve: bool = True,
) -> bool:
    """Return whether the server may trace `items`, in every channel if `channel_index` is None."""
    return require_affordable(estimate_largest_trace(experiment, items, channel_index), reserve)


def require_affordable(cost: Cost, reserve: bool = True) -> bool:
    """Return whether the server may do work of `cost` on one image, or show the refusal.

    With `reserve`, its memory is reserved until the page ends.
    """
    try:
        check_server_cost(cost)
    except InputError as error:
        show_refusal(str(error))
        return False
    if reserve:
        _reserve_memory(cost)
    return True


def is_traceable(experiment: Experiment, items: Sequence[Item]) -> bool:
    """Return whether the server may trace `items` in every channel. Show nothing."""
    try:
        check_server_cost(estimate_largest_trace(experiment, items))
    except InputError:
        return False
    return True


def estimate_largest_trace(
    experiment: Experiment, items: Sequence[Item], channel_index: int | None = None
) -> Cost:
    """Return the maximum time and memory of one image's trace in one channel."""
    recipe, class_count = experiment.setup.recipe, len(experiment.collection.classes)
    scaling = experiment.training_set.get_scaling(recipe)
    channels = recipe.channels if channel_index is None else [recipe.channels[channel_index]]
    costs = [
        estimate_trace_cost(channel.stages, size, class_count)
        for size in {scaling.compute_size(item.size) for item in items}
        for channel in channels
    ]
    return Cost(*map(max, zip(*costs, strict=True)))


def show_placeholder(item: Item) -> None:
    """Show the image alone, on a page whose other content is waiting or refused."""
    scene = Scene.from_image(view.get_display_pixels(item), description="The image")
    show_canvas(scene, "placeholder", height=0.45)


@contextmanager
def scope_reservations() -> Iterator[None]:
    """Release at the end of the block the memory that the `require_*` functions reserve in it."""
    with ExitStack() as reservations:
        token = _reservations.set(reservations)
        try:
            yield
        finally:
            _reservations.reset(token)


def reserve_if_large(cost: Cost, *, can_grow: bool = False) -> AbstractContextManager[None]:
    """Return a context that holds `cost` of the server's budget, unless it is negligible."""
    if cost.memory_bytes < _MIN_RESERVED_BYTES:
        return nullcontext()
    return reserve_inline(cost, can_grow=can_grow)


def _reserve_memory(cost: Cost) -> None:
    if (reservations := _reservations.get()) is not None:
        reservations.enter_context(reserve_if_large(cost))


def _create_encoder_task(
    experiment: Experiment, channel_index: int, run: Run | None
) -> FitEncoderTask:
    """Omit the settings that cannot affect the channel, so that changing them needs no new job."""
    setup = experiment.setup
    if run is not None:
        return FitEncoderTask(setup=setup, channel_index=channel_index, run=run)
    recipe = Recipe(
        channels=(setup.recipe.channels[channel_index],), max_side=setup.recipe.max_side
    )
    inactive_names = set(find_inactive_settings(recipe))
    channel = Channel.model_validate(recipe.channels[0].model_dump(exclude=inactive_names))
    recipe = recipe.model_copy(update={"channels": (channel,)})
    return FitEncoderTask(setup=setup.model_copy(update={"recipe": recipe}))


def _load_encoder(job: Job, experiment: Experiment, channel_index: int) -> Encoder:
    return replace(load_job_encoder(job), channel=experiment.setup.recipe.channels[channel_index])
