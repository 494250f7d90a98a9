"""Search indexes in the server: built inline within the budget, or loaded from a job."""

from vizbow.data.collection import Collection
from vizbow.jobs.fitted import load_job_file
from vizbow.jobs.job import Job
from vizbow.jobs.policy import MAX_SERVER_MODEL_BYTES, Decision, decide_execution, reserve_inline
from vizbow.jobs.tasks import BuildIndexTask
from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.pipeline.keys import compute_images_key
from vizbow.retrieval.indexing import INDEX_BYTES_PER_IMAGE, build_index, estimate_index_cost
from vizbow.retrieval.search_index import SearchIndex
from vizbow.storage.index_format import load_index

__all__ = ["BuildIndexTask", "build_index_inline", "decide_index_build", "load_job_index"]

MAX_SERVER_IMAGES = MAX_SERVER_MODEL_BYTES // INDEX_BYTES_PER_IMAGE // 100 * 100


def decide_index_build(collection: Collection) -> Decision:
    """Return how the server may obtain the index of `collection`."""
    image_count = len(collection.items)
    cost = estimate_index_cost(image_count)
    if image_count > MAX_SERVER_IMAGES:
        message = (
            f"The app searches up to {MAX_SERVER_IMAGES:,} images, and this collection has "
            f"{image_count:,}. Use the commands vizbow index and vizbow search."
        )
        return Decision("refused", cost, message)
    return decide_execution(cost)


def build_index_inline(collection: Collection) -> SearchIndex:
    """Return the cached index of a collection that `decide_index_build` allows inline."""

    def build_within_budget() -> SearchIndex:
        with reserve_inline(estimate_index_cost(len(collection.items))):
            return _prepare_index(build_index(collection.items, collection.source))

    key = f"search index {collection.source} {compute_images_key(collection.items)}"
    return DEFAULT_CACHES.model_cache.get_or_compute(key, build_within_budget)


def load_job_index(job: Job) -> SearchIndex:
    """Return the index of a finished `BuildIndexTask`, reading its file only once."""
    return load_job_file(job, lambda path: _prepare_index(load_index(path)))


def _prepare_index(index: SearchIndex) -> SearchIndex:
    index.prepare_search()
    return index
