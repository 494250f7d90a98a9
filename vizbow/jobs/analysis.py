"""Maps and audits in the server: computed inline within the budget, or loaded from a job."""

from pathlib import Path

from vizbow.evaluation.experiment import Experiment
from vizbow.inspection.image_arrays import ImageArrays
from vizbow.inspection.kernel_vectors import compute_content_key
from vizbow.jobs.fitted import load_job_file
from vizbow.jobs.job import Job
from vizbow.jobs.policy import reserve_inline
from vizbow.jobs.tasks import AnalysisTask
from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.runtime.cache import compute_cache_key
from vizbow.storage.array_archive import read_archive


def analyse_inline(task: AnalysisTask, experiment: Experiment) -> ImageArrays:
    """Return the cached result of a task that the policy allows inline."""

    def analyse_within_budget() -> ImageArrays:
        with reserve_inline(task.estimate_analysis_cost(experiment)):
            return task.analyse_images(experiment)

    settings = task.setup.model_dump(mode="json", include={"recipe", "seed"})
    key = compute_cache_key(type(task).__name__, compute_content_key(experiment), settings)
    return DEFAULT_CACHES.model_cache.get_or_compute(key, analyse_within_budget)


def load_job_analysis(task: AnalysisTask, job: Job) -> ImageArrays:
    """Return the result of the finished `job` of `task`, reading its file only once."""

    def read_arrays(path: Path) -> ImageArrays:
        arrays, _ = read_archive(path)
        return task.result_type(**{name: arrays[name] for name in arrays if name != "header"})

    return load_job_file(job, read_arrays)
