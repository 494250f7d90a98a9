import shutil

from vizbow.data.loader import open_collection
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.storage.run_groups import group_runs
from vizbow.storage.workspace import Workspace


def test_runs_are_grouped_by_images_and_not_by_route_or_name(photos, tmp_path):
    workspace = Workspace(tmp_path / "home")
    (tmp_path / "link").symlink_to(photos)
    upload = workspace.add_upload(
        (path.relative_to(photos).as_posix(), path.read_bytes()) for path in photos.glob("*/*")
    )
    namesake = shutil.copytree(photos, tmp_path / "other" / "photos")
    shutil.rmtree(namesake / "tools")

    def evaluate_source(source, seed, opener=workspace.open_collection):
        setup = Setup(
            source=str(source), recipe=apply_overrides(get_preset("bow"), {"words": 8}), seed=seed
        )
        return evaluate_experiment(prepare_experiment(setup, opener))

    def get_groups(current_source):
        groups = group_runs(
            [*runs, other_run], workspace, workspace.open_collection(str(current_source))
        )
        return {title: (group.runs, group.is_current) for title, group in groups.items()}

    runs = [evaluate_source(photos, 0), evaluate_source(tmp_path / "link", 1)]
    other_run = evaluate_source(namesake, 0)
    assert get_groups("samples") == {"photos": (runs, False), "photos (2)": ([other_run], False)}

    runs.append(evaluate_source(upload, 2))
    # The exported command opens the upload by its path, without the workspace.
    runs.append(evaluate_source(runs[-1].setup.source, 3, open_collection))
    workspace.names.rename(workspace.names.add("Old", upload), "New")
    for source in (photos, tmp_path / "link", upload, "saved:Old", "saved:New"):
        assert get_groups(source) == {"New": (runs, True), "photos": ([other_run], False)}
