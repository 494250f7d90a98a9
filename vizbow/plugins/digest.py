"""A digest of a user-defined function: its code, and the helpers and values that it reaches."""

import dis
import hashlib
import os
import site
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

from vizbow.runtime.code_digest import CodeTraversal

_LIBRARY_DIRECTORIES = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(__file__).parents[1]),
)
_ATOMIC_TYPES = (str, int, float, complex, type(None), np.generic)
_IGNORED_CLASS_ATTRIBUTES = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl")


def is_user_module(name: str | None) -> bool:
    """Return whether the module is neither installed nor part of Python or VizBoW."""
    if name == "__main__" or (module := sys.modules.get(name or "")) is None:
        return True
    path = vars(module).get("__file__")
    return path is not None and _is_user_path(path)


def _is_user_path(path: str) -> bool:
    return not any(map(Path(path).is_relative_to, _LIBRARY_DIRECTORIES))


def compute_function_digest(function: Callable[..., Any], source_digest: str = "") -> str:
    """Hash `function` with its defaults, closure and globals, and the user code that it calls.

    Installed libraries count by name and version, except the package that defines `function`.
    A `source_digest` of the files that created every object stands for those that are opaque.
    """
    package = (getattr(function, "__module__", None) or "").partition(".")[0]
    digest = hashlib.sha256(source_digest.encode())
    try:
        for text in _UserCodeTraversal({package}, bool(source_digest)).describe(function):
            digest.update(text.encode(errors="backslashreplace") + b"\n")
    except Exception:  # An object is nested too deeply, or raises. No result is then reused.
        digest.update(os.urandom(16))
    return digest.hexdigest()[:32]


class _UserCodeTraversal(CodeTraversal):
    """Also follows the state of arbitrary objects, whose `repr` omits it or holds an address."""

    def __init__(self, packages: set[str], has_source_digest: bool) -> None:
        super().__init__(packages)
        self._has_source_digest = has_source_digest
        # The references keep temporary objects alive, so that no id is reused.
        self._objects: dict[int, tuple[int, object]] = {}

    def describe(self, value: Any) -> Iterator[str]:
        if isinstance(value, _ATOMIC_TYPES):
            yield repr(value)
        elif isinstance(value, bytes | bytearray):
            yield hashlib.sha256(value).hexdigest()
        elif isinstance(value, tuple | frozenset):
            yield from super().describe(value)
        elif id(value) in self._objects:
            yield f"#{self._objects[id(value)][0]}"
        else:
            self._objects[id(value)] = len(self._objects), value
            yield from self._describe_object(value)

    def _describe_object(self, value: Any) -> Iterator[str]:
        match value:
            case types.ModuleType():
                yield f"{value.__name__} {vars(value).get('__version__')}"
            case types.CodeType():
                yield from super().describe(value)
                yield from _describe_local_imports(value)
            case type() if self._is_in_project(value.__module__):
                members = dict(vars(value))
                for name in _IGNORED_CLASS_ATTRIBUTES:
                    members.pop(name, None)
                yield from self.describe((value.__qualname__, value.__bases__, members))
            case types.FunctionType():
                yield from super().describe(value)
                # A library's decorator holds the user's function in its closure or `__wrapped__`.
                yield from self.describe(vars(value))
            case types.BuiltinFunctionType():
                yield from self.describe((value.__qualname__, value.__self__))
            case types.MethodType():
                yield from self.describe((value.__func__, value.__self__))
            case np.ndarray() if value.dtype.hasobject:
                yield from self.describe(value.tolist())
            case type() | np.ndarray() | list() | set() | dict() | partial() | property():
                yield from super().describe(value)
            case _ if hasattr(type(value), "__array__"):  # A tensor's pickle holds an address.
                yield from self._describe_array_like(value)
            case _ if hasattr(value, "__wrapped__"):
                yield from super().describe(value)
            case _:
                yield from self._describe_state(value)

    def _describe_array_like(self, value: Any) -> Iterator[str]:
        try:
            array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        except Exception:
            yield from self._describe_state(value)
        else:
            yield from self.describe(array)

    def _describe_state(self, value: Any) -> Iterator[str]:
        try:
            reduced = value.__reduce_ex__(4)
            state = [list(part) if isinstance(part, Iterator) else part for part in reduced]
        except Exception:
            # The state of a native object, such as an OpenCV detector, cannot be read. Its
            # identity stands for it, and the process's marker keeps that out of later processes.
            state = [] if self._has_source_digest else [id(value), _PROCESS_MARKER]
        yield from self.describe((type(value), state))

    def _describe_source(self, module_name: str) -> str:
        return ""  # The file may have changed since it was imported. The bytecode has not.

    def _is_in_project(self, module_name: str | None) -> bool:
        return super()._is_in_project(module_name) or is_user_module(module_name)


_PROCESS_MARKER = os.urandom(16)


def _describe_local_imports(code: types.CodeType) -> Iterator[str]:
    """Hash the source of the user modules that `code` imports when it runs."""
    for instruction in dis.get_instructions(code):
        if instruction.opname != "IMPORT_NAME":
            continue
        spec = PathFinder.find_spec(instruction.argval.partition(".")[0])
        if spec is None or spec.origin is None or not _is_user_path(spec.origin):
            continue
        origin = Path(spec.origin)
        paths = origin.parent.rglob("*.py") if spec.submodule_search_locations else [origin]
        for path in sorted(paths):
            with suppress(OSError):
                yield hashlib.sha256(path.read_bytes()).hexdigest()
