"""The models that come with the package. `benchmarks/builtin_models.py` rebuilds them."""

from os import PathLike, fspath
from pathlib import Path

from vizbow.errors import InputError
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.model import Model
from vizbow.storage.model_format import load_model

BUILTIN_MODELS = frozendict(
    caltech="Learned from photos of Caltech-101 (Fei-Fei, Fergus and Perona, 2004).",
    drawings="Learned from the class labels of the teaching set `objects`.",
)
"""The credit line of each model, by name."""


def get_builtin_path(name: str) -> Path:
    """Return the file of the model `name` of `BUILTIN_MODELS`."""
    return Path(__file__).with_name(f"{name}.npz")


def load_builtin_model(name: str, caches: Caches = DEFAULT_CACHES) -> Model:
    """Load the model `name` of `BUILTIN_MODELS`."""
    return load_model(get_builtin_path(name), caches)


def resolve_model_path(source: str | PathLike[str]) -> Path:
    """Return `source` if it is a file, or else the file of the built-in model of that name."""
    if Path(source).is_file():
        return Path(source)
    if (name := fspath(source)) in BUILTIN_MODELS:
        return get_builtin_path(name)
    raise InputError(
        f"{name} is not a model file or a built-in model: {', '.join(BUILTIN_MODELS)}."
    )
