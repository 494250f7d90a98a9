"""A registered function: how it is called, identified in cache keys and sent to other processes."""

import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
lazy import cloudpickle

from vizbow.array_types import Floats
from vizbow.errors import InputError
from vizbow.plugins.digest import compute_function_digest, is_user_module
from vizbow.runtime.cache import compute_cache_key

MAX_MAGNITUDE = 1e12
"""Below it, squared distances stay finite in float32."""
_MAX_PRINTED_CHARACTERS = 300
_digest_generation = 0


class PluginError(InputError):
    """A user-defined function raised an exception or returned an invalid result."""

    def __init__(self, function: str, problem: str, image: str = "") -> None:
        super().__init__(function, problem, image)

    def __str__(self) -> str:
        function, problem, image = self.args
        return f"{function} failed{image and f' on {image}'}: {problem}"


@contextmanager
def name_failing_image(name: str) -> Iterator[None]:
    """Add the image's `name` to a PluginError from the block."""
    try:
        yield
    except PluginError as error:
        error.args = (*error.args[:2], error.args[2] or name)
        raise


def expire_digests() -> None:
    """Recompute each digest at its next use. A notebook can change a global at any time."""
    global _digest_generation
    _digest_generation += 1


class PluginFunction:
    """A user-defined function under the name that a recipe gives it."""

    def __init__(
        self, setting: str, name: str, function: Callable[..., Any], options: Mapping[str, Any]
    ) -> None:
        self.setting, self.name, self.function, self.options = setting, name, function, options
        self.is_unpickled = False
        self.source_digest = ""
        """Of the files that define the function, if VizBoW loaded them."""
        self._call_lock = threading.RLock()
        self._digest, self._generation = "", -1

    @property
    def label(self) -> str:
        """The function as error messages name it."""
        function_name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"{function_name} ({self.setting}={self.name})"

    @property
    def digest(self) -> str:
        """Changes with the function's code and with everything that it reaches."""
        if not self.source_digest and self._generation != _digest_generation:
            with self._call_lock:
                function_digest = compute_function_digest(self.function)
            self._digest = compute_cache_key(function_digest, self.options)
            self._generation = _digest_generation
        return self._digest

    def freeze_digest(self, source_digest: str) -> None:
        """Fix `digest` for a function that only an edit of its files can change."""
        self._digest = compute_function_digest(self.function, source_digest)
        self.source_digest = source_digest

    def call_function(self, *arrays: Any) -> Any:
        """Call the function on copies of `arrays`, which are shared through the caches."""
        try:
            with nullcontext() if self.options["thread_safe"] else self._call_lock:
                return self.function(*(array.copy() for array in arrays))
        except (Exception, SystemExit) as error:
            raise self.create_error(f"it raised {format_exception(error)}") from error

    def create_error(self, problem: str) -> PluginError:
        return PluginError(self.label, problem)

    def convert_array(self, value: Any, name: str) -> Floats:
        """Return `value` as C-contiguous float32. Raise PluginError unless it is finite."""
        try:
            array = np.asarray(value)
        except (ValueError, TypeError, RuntimeError) as error:
            problem = f"{name} is not a rectangular array of numbers ({error})."
            raise self.create_error(problem) from None
        if array.dtype.kind not in "biuf":
            actual = f"dtype {array.dtype}" if array.ndim else f"type {type(value).__name__}"
            raise self.create_error(f"{name} has {actual}; expected an array of real numbers.")
        bounds = float(array.min(initial=0)), float(array.max(initial=0))
        if not all(abs(bound) <= MAX_MAGNITUDE for bound in bounds):
            invalid_value = next(bound for bound in bounds if not abs(bound) <= MAX_MAGNITUDE)
            text = "NaN" if np.isnan(invalid_value) else f"{invalid_value:g}"
            raise self.create_error(
                f"{name} contains {text}; expected finite values within ±{MAX_MAGNITUDE:g}."
            )
        return np.array(array, np.float32, order="C")

    def __reduce__(self) -> tuple[Any, ...]:
        content = _serialize_function(self.function)
        return _restore_function, (self.setting, self.name, content, self.options)


def format_exception(error: BaseException) -> str:
    """Return the type and message of `error`, and the innermost line of user code it passed."""
    text = f"{type(error).__name__}: {str(error).strip()[:_MAX_PRINTED_CHARACTERS]}"
    locations = [
        f" ({Path(frame.f_code.co_filename).name}, line {line_number})"
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if is_user_module(frame.f_globals.get("__name__"))
    ]
    return f"{text.removesuffix(': ').rstrip('.')}{''.join(locations[-1:])}."


def _serialize_function(function: Callable[..., Any]) -> bytes:
    """Pickle user code by value: a reused worker process may have imported an earlier version."""
    registered_names = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if module is not None and getattr(module, "__name__", None) == name
        if name not in registered_names and is_user_module(name)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception:
        pass  # A global cannot be pickled. The worker may still be able to import the module.
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return bytes(cloudpickle.dumps(function))


def _restore_function(
    setting: str, name: str, content: bytes, options: Mapping[str, Any]
) -> PluginFunction:
    plugin = PluginFunction(setting, name, cloudpickle.loads(content), options)
    plugin.is_unpickled = True
    return plugin
