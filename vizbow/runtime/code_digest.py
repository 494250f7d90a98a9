"""A digest of all code and constants that a function can reach through its global names.

It covers the loaded bytecode and constant values as well as the source files. A process that
outlives an upgrade therefore cannot store old machine code under the key of the new source.
"""

import hashlib
import sys
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

_source_digests: dict[str, str] = {}


@cache
def record_sources(importing_module: str) -> None:
    """Digest the source of each project module loaded so far, before it can change on disk."""
    packages = _get_project_packages(importing_module)
    for name in list(sys.modules):
        if name.partition(".")[0] in packages:
            _get_source_digest(name)


def compute_code_digest(function: types.FunctionType, *values: object) -> str:
    """Return a SHA-256 digest of `function`, its transitive dependencies and `values`.

    Parameters
    ----------
    function
        Functions and classes of its package and of VizBoW are followed. Those of other packages
        count by name only.
    *values
        Further objects, which are followed in the same way.

    Returns
    -------
    str
        Independent of paths, modification times and modules that `function` does not reach.
    """
    traversal = CodeTraversal(_get_project_packages(function.__module__))
    return hashlib.sha256("\n".join(traversal.describe((function, *values))).encode()).hexdigest()


def _get_project_packages(module_name: str) -> set[str]:
    return {"vizbow", module_name.partition(".")[0]}


def _get_source_digest(module_name: str) -> str:
    if module_name not in _source_digests:
        source = b""
        with suppress(KeyError, AttributeError, TypeError, OSError):  # No source file exists.
            source = Path(vars(sys.modules[module_name])["__file__"]).read_bytes()
        _source_digests[module_name] = hashlib.sha256(source).hexdigest()
    return _source_digests[module_name]


def _list_names(code: types.CodeType) -> list[str]:
    """Return the global and attribute names in `code` and in its nested functions."""
    nested = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return sorted({*code.co_names, *(name for inner in nested for name in _list_names(inner))})


def _read_cell(cell: types.CellType) -> object:
    with suppress(ValueError):  # The variable is not assigned yet.
        return cell.cell_contents
    return None


class CodeTraversal:
    """Depth-first serialization of an object graph."""

    def __init__(self, packages: set[str]) -> None:
        self._packages = packages
        self._visited: dict[object, int] = {}

    def describe(self, value: Any) -> Iterator[str]:
        yield type(value).__name__
        match value:
            case types.FunctionType() | type():
                yield from self._describe_definition(value)
            case types.CodeType():
                yield (value.co_code + value.co_exceptiontable).hex()
                yield from self.describe((value.co_names, value.co_consts))
            case types.ModuleType():
                yield value.__name__
            case np.ndarray():
                yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
            case tuple() | list():
                yield f"{len(value)} {getattr(value, '_fields', '')}"
                for element in value:
                    yield from self.describe(element)
            case set() | frozenset():
                yield from self.describe(sorted(value, key=repr))
            case Mapping():
                yield from self.describe(list(value.items()))
            case partial():
                yield from self.describe((value.func, value.args, value.keywords))
            case property():
                yield from self.describe(value.fget)
            case _ if hasattr(value, "__wrapped__"):  # A kernel, an intrinsic or a decorator.
                yield from self.describe((value.__wrapped__, getattr(value, "targetoptions", None)))
            case _:
                yield repr(value)

    def _describe_definition(self, definition: types.FunctionType | type) -> Iterator[str]:
        yield f"{definition.__module__}.{definition.__qualname__}"
        if not self._is_in_project(definition.__module__):
            return
        if definition in self._visited:
            yield str(self._visited[definition])
            return
        self._visited[definition] = len(self._visited)
        # The source also covers overloads, which a module registers and no kernel names.
        yield self._describe_source(definition.__module__)
        if isinstance(definition, type):
            members = vars(definition).values()
            methods = [each for each in members if isinstance(each, types.FunctionType | property)]
            fields = getattr(definition, "_fields", ())
            yield from self.describe((definition.__bases__, fields, methods))
            return
        cells = definition.__closure__ or ()
        closure = [_read_cell(cell) for cell in cells]
        defaults = definition.__defaults__, definition.__kwdefaults__
        yield from self.describe((definition.__code__, defaults, closure))
        yield from self._describe_globals(definition.__globals__, _list_names(definition.__code__))

    def _describe_globals(self, namespace: Mapping[str, Any], names: list[str]) -> Iterator[str]:
        for name in names:
            if name not in namespace:
                continue
            value = namespace[name]
            if isinstance(value, types.LazyImportType):
                value = value.resolve()
            yield name
            yield from self.describe(value)
            if isinstance(value, types.ModuleType) and self._is_in_project(value.__name__):
                attributes = [other for other in names if other != name]
                yield from self._describe_globals(vars(value), attributes)

    def _describe_source(self, module_name: str) -> str:
        return _get_source_digest(module_name)

    def _is_in_project(self, module_name: str | None) -> bool:
        return (module_name or "").partition(".")[0] in self._packages
