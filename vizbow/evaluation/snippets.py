"""The command lines and the Python code that repeat a result."""

from collections.abc import Iterable, Mapping, Sequence

from vizbow.evaluation.ineffective_overrides import find_ineffective_overrides
from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.run import Setup
from vizbow.evaluation.shell_quoting import protect_source
from vizbow.evaluation.sweep import Axis, list_grid_overrides
from vizbow.plugins.loading import get_plugin_paths
from vizbow.plugins.registration import list_plugins
from vizbow.recipe.presets import find_nearest_preset, get_preset
from vizbow.recipe.schema import Recipe


def build_evaluate_arguments(setup: Setup, recipe_file: str = "recipe.json") -> list[str]:
    """Return the `vizbow evaluate` command of `setup`, for `join_command`.

    `recipe_file` is used only if no preset has as many channels as the recipe.
    """
    return ["vizbow", "evaluate", *_build_setup_arguments(setup, recipe_file, ())]


def build_sweep_arguments(
    setup: Setup, axes: Sequence[Axis], recipe_file: str = "recipe.json"
) -> list[str]:
    """Return the `vizbow sweep` command that varies `axes` around `setup`."""
    options = (("--vary", axis.format_assignment()) for axis in axes)
    arguments = _build_setup_arguments(setup, recipe_file, axes)
    return ["vizbow", "sweep", *arguments, *_flatten_options(options)]


def build_reproduce_arguments(request: ReproductionRequest) -> list[str]:
    """Return the `vizbow reproduce` command of `request`."""
    options = [
        ("--vocabulary-from", request.vocabulary_from),
        ("--splits", request.splits),
        ("--only", request.only),
        *_list_set_options(request.changes),
    ]
    source = protect_source(request.data)
    return ["vizbow", "reproduce", request.study, source, *_flatten_options(options)]


def format_python_snippet(setup: Setup, recipe_file: str = "recipe.json") -> str:
    """Return code that prints the accuracy of `setup`. The API has no `vocabulary_from`."""
    options = {
        "seed": setup.seed,
        "split": setup.fold and setup.fold + 1,
        "train_per_class": setup.train_per_class,
        "train_on_validation": setup.train_on_validation,
    }
    split_arguments = [repr(setup.source)]
    split_arguments += [f"{name}={value}" for name, value in options.items() if value]
    model_arguments = [f"recipe={recipe_file!r}"]
    if nearest := _express_as_preset(setup.recipe, ()):
        preset_name, overrides = nearest
        model_arguments = [repr(preset_name)] + [f"settings={overrides!r}"] * bool(overrides)
    model_arguments += [f"seed={setup.seed}"] * bool(setup.seed)
    plugin_lines = [f"runpy.run_path({name!r})\n" for name in _list_plugin_files(setup.recipe, ())]
    plugin_lines = ["import runpy\n", *plugin_lines] if plugin_lines else []
    return (
        "from sklearn.metrics import balanced_accuracy_score\n"
        "from vizbow import ImageClassifier, load_split\n"
        f"{''.join(plugin_lines)}"
        f"train, test, labels, true = load_split({', '.join(split_arguments)})\n"
        f"model = ImageClassifier({', '.join(model_arguments)})\n"
        "predicted = model.fit(train, labels).predict(test)\n"
        "print(balanced_accuracy_score(true, predicted))"
    )


def _build_setup_arguments(setup: Setup, recipe_file: str, axes: Sequence[Axis]) -> list[str]:
    recipe_options = [("--recipe", recipe_file)]
    if nearest := _express_as_preset(setup.recipe, axes):
        preset_name, overrides = nearest
        recipe_options = [("--preset", preset_name), *_list_set_options(overrides)]
    data_options = {
        "--vocabulary-from": setup.vocabulary_from,
        "--train-per-class": setup.train_per_class,
        "--split": setup.fold and setup.fold + 1,
        "--seed": setup.seed,
    }
    return [
        protect_source(setup.source),
        *_flatten_options(recipe_options),
        *["--train-on-validation"] * setup.train_on_validation,
        *_flatten_options(data_options.items()),
        *_flatten_options(("--plugin", name) for name in _list_plugin_files(setup.recipe, axes)),
    ]


def _list_plugin_files(recipe: Recipe, axes: Sequence[Axis]) -> list[str]:
    """Return file names only, because a visitor must not see the server's paths."""
    names = {plugin.name for plugin in list_plugins()}
    is_varied = any(names.intersection(axis.values) for axis in axes)
    is_needed = is_varied or recipe.list_plugin_digests()
    return [path.name for path in get_plugin_paths()] if is_needed else []


def _express_as_preset(recipe: Recipe, axes: Sequence[Axis]) -> tuple[str, dict[str, str]] | None:
    """Return the nearest preset, and only those overrides that affect the scores."""
    if (nearest := find_nearest_preset(recipe)) is None:
        return None
    name, overrides = nearest
    omitted = find_ineffective_overrides(get_preset(name), overrides, list_grid_overrides(axes))
    return name, {key: value for key, value in overrides.items() if key not in omitted}


def _list_set_options(overrides: Mapping[str, str]) -> list[tuple[str, str]]:
    return [("--set", f"{key}={value}") for key, value in overrides.items()]


def _flatten_options(options: Iterable[tuple[str, object]]) -> list[str]:
    """Options whose value is None, zero or empty have their default, and are omitted."""
    return [argument for name, value in options if value for argument in (name, str(value))]
