"""`python -m benchmarks.reference_runs DATA`: regenerate the shipped runs, with empty caches."""

import os
import sys
import tempfile
from pathlib import Path

from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.recipe.presets import load_presets
from vizbow.runtime.process import configure_process
from vizbow.storage.cache_usage import clear_caches
from vizbow.storage.run_format import parse_run, serialize_run
from vizbow.storage.run_store import REFERENCE_RUNS_DIRECTORY


def main(data_directory: Path) -> None:
    """Evaluate each reference run again on the data sets in `data_directory`."""
    configure_process()
    os.chdir(data_directory)
    for path in sorted(REFERENCE_RUNS_DIRECTORY.iterdir()):
        old_run = parse_run(path.read_bytes())
        setup = old_run.setup
        if preset := load_presets().get(old_run.name):
            setup = setup.model_copy(update={"recipe": preset.recipe})
        clear_caches()
        run = evaluate_experiment(prepare_experiment(setup), old_run.name)
        run = run.model_copy(update={"setup": setup, "collection": old_run.collection})
        path.unlink()
        path.with_name(f"{setup.source}-{run.id}.json").write_bytes(serialize_run(run))
        print(
            f"{run.collection}, {run.name}: {old_run.accuracy:.1%} is now {run.accuracy:.1%}, "
            f"mean AP {run.mean_ap:.1%}, {run.seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["VIZBOW_HOME"]:
        main(Path(sys.argv[1]))
