"""Encoders and models in the server: fitted inline within the budget, or loaded from a job."""

import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from vizbow.components import Cost
from vizbow.errors import InputError
from vizbow.jobs.job import Job
from vizbow.jobs.policy import MAX_SERVER_MODEL_BYTES, check_model_bytes, reserve_inline
from vizbow.pipeline.caches import DEFAULT_CACHES, MODEL_CACHE_MEGABYTES
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.cost import estimate_encoder_cost, estimate_model_cost
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.fitting import compute_model_key, fit_model
from vizbow.pipeline.model import Model
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.schema import Recipe
from vizbow.runtime.cache import MemoryCache
from vizbow.storage.model_format import load_encoder, load_model

# Results of jobs have a cache of their own, which holds the largest that the policy allows, with
# a margin for arrays that two components share. The model cache gets the rest of the total.
_JOB_CACHE_MEGABYTES = (MAX_SERVER_MODEL_BYTES >> 20) + 50
_TOTAL_MEGABYTES = _JOB_CACHE_MEGABYTES + 100
_job_cache = MemoryCache(_JOB_CACHE_MEGABYTES)
_load_lock = threading.Lock()
_caches_are_shrunk = threading.Event()
_SHRUNK_MEGABYTES = 100


def shrink_caches_for_torch() -> None:
    """Once the server has imported PyTorch, shrink the memory caches to offset its 700 MB."""
    if "torch" not in sys.modules or _caches_are_shrunk.is_set():
        return
    with _load_lock:
        _caches_are_shrunk.set()
        DEFAULT_CACHES.image_cache.resize(_SHRUNK_MEGABYTES)
        DEFAULT_CACHES.map_cache.resize(_SHRUNK_MEGABYTES // 2)
        DEFAULT_CACHES.model_cache.resize(_SHRUNK_MEGABYTES)


def fit_encoder_inline(training: TrainingSet, recipe: Recipe, channel_index: int = 0) -> Encoder:
    """Like `fit_encoder`, for a fit that `decide_encoder_fit` allows inline."""
    return _fit_within_budget(
        f"encoder {compute_model_key(training, recipe)} {channel_index}",
        partial(fit_encoder, training, recipe, channel_index),
        partial(estimate_encoder_cost, training, recipe, channel_index),
    )


def fit_model_inline(training: TrainingSet, recipe: Recipe) -> Model:
    """Like `fit_model`, for a fit that `decide_model_fit` allows inline."""
    return _fit_within_budget(
        f"model {compute_model_key(training, recipe)}",
        partial(fit_model, training, recipe),
        partial(estimate_model_cost, training, recipe),
    )


def load_job_encoder(job: Job) -> Encoder:
    """Return the encoder of a finished `FitEncoderTask`, reading its file only once."""
    return load_job_file(job, lambda path: replace(load_encoder(path), **dict(job.load_result())))


def load_job_model(job: Job) -> Model:
    """Return the model of a finished `FitModelTask`, reading its file only once."""

    def load_with_metadata(path: Path) -> Model:
        model, metadata = load_model(path), job.load_result()
        encoders = tuple(
            replace(encoder, **dict(keys))
            for encoder, keys in zip(model.encoders, metadata.encoders, strict=True)
        )
        return replace(
            model,
            encoders=encoders,
            key=metadata.key,
            references_key=metadata.references_key,
            featureless_indices=metadata.featureless_indices,
        )

    return load_job_file(job, load_with_metadata)


def _fit_within_budget[Fitted](
    key: str, fit: Callable[[], Fitted], estimate_cost: Callable[[], Cost]
) -> Fitted:
    def fill_caches() -> None:
        with reserve_inline(estimate_cost()):
            fit()

    # A marker lets a cached fit skip the budget. It is always used before the fit's own entries,
    # so it is also evicted before them.
    DEFAULT_CACHES.model_cache.get_or_compute(key, fill_caches)
    return fit()


def load_job_file[Fitted](job: Job, load: Callable[[Path], Fitted]) -> Fitted:
    """Return `load` of a finished job's fitted file, which is read only once."""
    try:
        status = job.fitted_path.stat()
    except OSError:
        raise InputError("The job's fitted model is missing. Run the job again.") from None
    check_model_bytes(status.st_size)

    def evict_and_load() -> Fitted:
        # Evicting first keeps the peak within the total.
        file_megabytes = (status.st_size >> 20) + 1
        with _load_lock:
            _job_cache.resize(max(_JOB_CACHE_MEGABYTES - file_megabytes, 0))
            _job_cache.resize(_JOB_CACHE_MEGABYTES)
            free_megabytes = _TOTAL_MEGABYTES - (_job_cache.byte_count >> 20) - file_megabytes
            limit = _SHRUNK_MEGABYTES if _caches_are_shrunk.is_set() else MODEL_CACHE_MEGABYTES
            DEFAULT_CACHES.model_cache.resize(min(free_megabytes, limit))
            try:
                return load(job.fitted_path)
            except InputError:
                job.fitted_path.unlink(missing_ok=True)  # The page then offers to run it again.
                raise

    return _job_cache.get_or_compute(f"{job.directory} {status.st_mtime_ns}", evict_and_load)
