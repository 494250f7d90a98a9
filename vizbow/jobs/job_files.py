"""The JSON files of a job directory. A damaged file is treated as missing."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from vizbow.runtime.atomic import read_file


class _Schema(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _TaskFile(_Schema):
    task: dict[str, Any]
    is_visitor: bool
    submitted: float
    plugins: dict[str, str] = {}
    """The source digest of each plugin that the task needs."""


class _ProcessFile(_Schema):
    pid: Annotated[int, Field(gt=0, lt=2**31)]


class _ProgressFile(_Schema):
    message: str
    fraction: Annotated[float, Field(ge=0, le=1)]
    seconds_left: float | None


class _OutcomeFile(_Schema):
    state: Literal["done", "failed", "cancelled"]
    message: str = ""
    result: Any = None


class _LastStartFile(_Schema):
    time: float


_SCHEMAS: frozendict[str, type[_Schema]] = frozendict(
    {
        "task": _TaskFile,
        "process": _ProcessFile,
        "progress": _ProgressFile,
        "outcome": _OutcomeFile,
        "last-start": _LastStartFile,
    }
)


def read_job_file(path: Path) -> dict[str, Any]:
    """Return the validated fields of `path`, or an empty dict if it is missing or damaged."""
    try:
        return dict(_SCHEMAS[path.stem].model_validate(json.loads(read_file(path))))
    except OSError, ValueError, RecursionError:
        return {}
