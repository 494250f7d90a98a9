"""Small setups for jobs, and waiting for a job."""

import time

from vizbow.evaluation.run import Setup
from vizbow.jobs.queue import get_job_status
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset


def create_setup(source="samples", seed=0, preset_name="bow", **settings):
    recipe = apply_overrides(get_preset(preset_name), {"words": 12, "max_side": 96} | settings)
    return Setup(source=str(source), recipe=recipe, seed=seed)


def wait_for_job(job, timeout=240):
    deadline = time.monotonic() + timeout
    while get_job_status(job).is_active and time.monotonic() < deadline:
        time.sleep(0.1)
    return get_job_status(job)
