import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from tests.support.posters import POSTER_PATH
from vizbow.data.loader import open_collection
from vizbow.jobs.index_task import (
    BuildIndexTask,
    build_index_inline,
    decide_index_build,
    load_job_index,
)
from vizbow.jobs.tasks import FITTED_FILE_NAME, TASK_ADAPTER
from vizbow.storage.workspace import Workspace


def test_job_and_inline_build_give_the_same_index_once(tmp_path):
    source = str(shutil.copy(POSTER_PATH, tmp_path))
    task = TASK_ADAPTER.validate_json(BuildIndexTask(source=source).model_dump_json())
    assert task.execute(Workspace(tmp_path / "workspace"), tmp_path) == 1
    job = SimpleNamespace(directory=tmp_path, fitted_path=tmp_path / FITTED_FILE_NAME)
    collection = open_collection(source)
    loaded, inline = load_job_index(job), build_index_inline(collection)
    assert load_job_index(job) is loaded and build_index_inline(collection) is inline
    np.testing.assert_array_equal(loaded.features.signatures, inline.features.signatures)


def test_decision_follows_the_number_of_images():
    collection = open_collection(POSTER_PATH)
    collections = [replace(collection, items=collection.items * n) for n in (30, 120, 1000, 10_000)]
    modes = [decide_index_build(collection).mode for collection in collections]
    assert modes == ["inline", "automatic", "manual", "refused"]
