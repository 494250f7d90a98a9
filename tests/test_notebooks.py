"""The notebooks run, and the assignment's checks tell a right solution from a wrong one."""

import ast
import json

import matplotlib.pyplot as plt
import pytest

from vizbow.plugins.registration import list_plugins, remove_plugin
from vizbow.runtime.paths import TOP_LEVEL

DIRECTORY = TOP_LEVEL / "docs" / "notebooks"
SOFT_ASSIGNMENT = """
def assign_soft(vectors, words, sigma):
    squared_distances = ((vectors[:, None] - words) ** 2).sum(axis=2)
    squared_distances -= squared_distances.min(axis=1, keepdims=True)
    weights = np.exp(-squared_distances / (2 * sigma**2))
    return weights / weights.sum(axis=1, keepdims=True)
"""
DESCRIPTOR = """
def describe_patch(patch):
    dy, dx = np.gradient(patch)
    directions = np.round(np.arctan2(dy, dx) / (np.pi / 4)).astype(int) % 8
    rows, columns = np.indices(patch.shape) // 8
    bins = (rows * 4 + columns) * 8 + directions
    sums = np.bincount(bins.ravel(), np.hypot(dx, dy).ravel(), 128)
    clipped = np.minimum(sums / max(np.linalg.norm(sums), 1e-9), 0.2)
    return clipped / max(np.linalg.norm(clipped), 1e-9)
"""


@pytest.fixture(autouse=True)
def restore_global_state():
    plt.switch_backend("agg")
    plugins = list_plugins()
    yield
    plt.close("all")
    for plugin in list_plugins():
        if plugin not in plugins:
            remove_plugin(plugin)


def read_code_cells(name):
    cells = json.loads((DIRECTORY / f"{name}.ipynb").read_text("utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def has_tag(cell, tag):
    return tag in cell["metadata"].get("tags", ())


def execute_cell(cell, namespace):
    """Run a cell as Jupyter does, and return the PNG of its last expression, if it has one."""
    *statements, last = ast.parse("".join(cell["source"])).body
    if not isinstance(last, ast.Expr):
        statements, last = [*statements, last], ast.Expr(ast.parse("None").body[0].value)
    exec(compile(ast.Module(statements, []), "<cell>", "exec"), namespace)
    value = eval(compile(ast.Expression(last.value), "<cell>", "eval"), namespace)
    return value._repr_png_() if hasattr(value, "_repr_png_") else None


@pytest.mark.parametrize("name", ["tour", "assignment"])
def test_notebook_is_stored_without_outputs(name):
    assert not [
        cell for cell in read_code_cells(name) if cell["outputs"] or cell["execution_count"]
    ]


def test_tour_runs_and_shows_an_image_a_trace_and_a_matrix():
    namespace = {}
    outputs = [execute_cell(cell, namespace) for cell in read_code_cells("tour")]
    assert [output[:4] for output in outputs if output] == [b"\x89PNG"] * 3


def test_assignment_runs_with_a_solution():
    namespace, solutions = {}, iter([SOFT_ASSIGNMENT, DESCRIPTOR])
    for cell in read_code_cells("assignment"):
        execute_cell({"source": next(solutions)} if has_tag(cell, "exercise") else cell, namespace)
    test_set = namespace["test"], namespace["test_labels"]
    assert namespace["classifier"].score(*test_set) > 1.5 / len(set(test_set[1]))


@pytest.fixture(scope="module")
def assignment_namespace():
    namespace = {}
    execute_cell(read_code_cells("assignment")[0], namespace)
    return namespace


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("check_index", "correct", "wrong", "message"),
    [
        (0, "(2 * sigma**2)", "sigma**2", "exponent"),
        (0, "weights.sum(axis=1,", "weights.sum(axis=0,", "sum to 1"),
        (0, "squared_distances -=", "_ =", "0 / 0"),
        (1, "dy, dx =", "dx, dy =", "axes"),
        (1, "rows, columns =", "columns, rows =", "order"),
        (1, "return clipped /", "return clipped + 0 *", "length"),
    ],
)
def test_check_fails_for_a_wrong_solution(
    assignment_namespace, check_index, correct, wrong, message
):
    namespace = dict(assignment_namespace)
    exec([SOFT_ASSIGNMENT, DESCRIPTOR][check_index].replace(correct, wrong), namespace)
    checks = [cell for cell in read_code_cells("assignment") if has_tag(cell, "check")]
    with pytest.raises(AssertionError, match=message):
        execute_cell(checks[check_index], namespace)
