"""A directory of run files, each named by its run's `id`."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from vizbow.errors import InputError
from vizbow.evaluation.run import Run
from vizbow.runtime.atomic import read_file
from vizbow.storage.run_format import parse_run

REFERENCE_RUNS_DIRECTORY = Path(__file__).parent / "reference_runs"


@dataclass(frozen=True)
class RunStore:
    """Reads runs, and parses a file again only when it changes."""

    directory: Path

    def get_path(self, run_id: str) -> Path:
        """Return the file of the run `run_id`, which need not exist."""
        return self.directory / f"{run_id}.json"

    def find_run(self, run_id: str) -> Run | None:
        """Return the stored run with `run_id`, or None if it is missing or unreadable."""
        return _read_run(self.get_path(run_id))

    def list_runs(self) -> list[Run]:
        """Return the runs in no particular order. Unreadable files are skipped, not deleted."""
        return [run for path in self.directory.glob("*.json") if (run := _read_run(path))]


def load_reference_runs() -> list[Run]:
    """Return the runs on public sets that ship with VizBoW."""
    runs = RunStore(REFERENCE_RUNS_DIRECTORY).list_runs()
    return sorted(runs, key=lambda run: (run.collection, run.name))


def _read_run(path: Path) -> Run | None:
    try:
        status = path.stat()
        return _load_run(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    except OSError, InputError:
        return None


@lru_cache(maxsize=256)
def _load_run(path: Path, file_version: tuple[int, ...]) -> Run:
    return parse_run(read_file(path))
