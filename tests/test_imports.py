"""The package's layers, its declared dependencies, and the rules that keep components pluggable."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from vizbow.recipe.schema import REGISTRIES
from vizbow.runtime.paths import TOP_LEVEL

LAYERS = [
    {"array_types", "errors", "limits"},
    {"components", "runtime"},
    *(
        {name}
        for name in (
            "data",
            "features",
            "vocabulary",
            "encoding",
            "geometry",
            "retrieval",
            "constellations",
            "metrics",
            "classifiers",
            "plugins",
            "recipe",
            "pipeline",
            "evaluation",
            "inspection",
            "storage",
            "jobs",
            "plots",
            "lessons",
            "ui",
        )
    ),
    {"api"},
    {"image_index"},
    {"cli", "estimators"},
    {"__init__", "__main__"},
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}
PACKAGE = TOP_LEVEL / "vizbow"
PRODUCT_FILES = [TOP_LEVEL / "app.py", *TOP_LEVEL.glob("pages/*.py"), *PACKAGE.rglob("*.py")]
# tifffile imports the first for compressed files, and transformers the second.
INDIRECT_REQUIREMENTS = {"imagecodecs", "safetensors"}


def list_imports(path):
    """Return each imported name as a tuple of its dotted parts."""
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [tuple(name.split(".")) for name in names]


@pytest.mark.parametrize("layer", sorted(path.stem for path in PACKAGE.glob("[a-z]*")))
def test_layer_imports_only_from_lower_layers(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for package, *parts in list_imports(path):
            if package == "vizbow" and parts[0] != layer:
                assert RANKS[parts[0]] < RANKS[layer], f"{path} imports {parts[0]}"
            if package == "streamlit":
                assert layer == "ui" or path.name == "serve.py", f"{path} imports Streamlit"


def test_requirements_list_exactly_what_the_product_imports():
    packages = {parts[0] for path in PRODUCT_FILES for parts in list_imports(path)}
    distributions = packages_distributions()
    imported = {
        distributions.get(package, [package])[0].lower().replace("_", "-")
        for package in packages - sys.stdlib_module_names - {"vizbow"}
    }
    listed = re.findall(r"^[\w-]+", (TOP_LEVEL / "requirements.txt").read_text(), re.MULTILINE)
    project = tomllib.loads((TOP_LEVEL / "pyproject.toml").read_text())["project"]
    optional = {line.partition(">")[0] for line in project["optional-dependencies"]["pretrained"]}
    assert optional.isdisjoint(listed)
    assert {*listed, *optional} == imported | INDIRECT_REQUIREMENTS


def test_tests_import_nothing_from_benchmarks():
    paths = TOP_LEVEL.glob("tests/**/*.py")
    assert not [path for path in paths for parts in list_imports(path) if parts[0] == "benchmarks"]


def test_no_module_compares_a_component_name():
    settings = "|".join(REGISTRIES)
    comparison = re.compile(rf"\.({settings}) (==|!=|in|not in) [\"(]|match \S+\.({settings}):")
    assert not [path for path in PRODUCT_FILES if comparison.search(path.read_text("utf-8"))]
