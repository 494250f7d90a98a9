"""Finding and parsing lesson files. An invalid file does not prevent the others from loading."""

import difflib
import re
import tomllib
import unicodedata
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from vizbow.data.class_names import sort_class_names
from vizbow.errors import InputError
from vizbow.lessons.schema import Case, CaseError, Controls, Lesson, Step
from vizbow.recipe.validation import format_validation_error
from vizbow.runtime.paths import get_data_directory

_BUILT_IN_DIRECTORY = Path(__file__).parent / "course"
_MAX_FILE_BYTES = 200_000
_STEP_HEADER_PATTERN = re.compile(r"^\s*\[\[\s*steps\s*\]\]", re.MULTILINE)
_KNOWN_KEYS = (*Lesson.model_fields, *Step.model_fields, *Case.model_fields)


class Course(NamedTuple):
    """The valid lessons, and a message for each invalid file."""

    lessons: dict[str, Lesson]
    """By file name without `.toml`, which is the value of the query key `lesson`."""
    errors: list[str]


def get_lesson_directory() -> Path:
    """Return the directory of user-written lessons."""
    return get_data_directory() / "lessons"


def load_course() -> Course:
    """Load the built-in lessons and then the user's, each in the order of their file names."""
    course = Course({}, [])
    for directory in (_BUILT_IN_DIRECTORY, get_lesson_directory()):
        paths = {path.name: path for path in directory.glob("[!.]*.toml", case_sensitive=False)}
        for path in (paths[name] for name in sort_class_names(paths)):  # 2-bag before 10-objects
            try:
                if path.stem in course.lessons:
                    raise InputError(f"{path.name}: another lesson has this name. Rename the file.")
                course.lessons[path.stem] = load_lesson(path)
            except InputError as error:
                course.errors.append(str(error))
    return course


def load_lesson(path: Path) -> Lesson:
    """Load and validate one lesson file.

    Raises
    ------
    InputError
        If the file is unreadable or invalid. The message names the file, the step and the cause.
    """
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path.name}: it is larger than {_MAX_FILE_BYTES:,} bytes.")
        return _parse_lesson(path.read_text("utf-8-sig"), path.name)
    except OSError as error:
        raise InputError(f"{path.name}: it cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name}: it is not UTF-8 text. Save it as UTF-8.") from None


@lru_cache(128)
def _parse_lesson(text: str, file_name: str) -> Lesson:
    try:
        fields = tomllib.loads(text)
        _check_integer_range(fields)
        return Lesson.model_validate(_propagate_controls(fields))
    except tomllib.TOMLDecodeError as error:
        raise InputError(_format_syntax_error(file_name, error)) from None
    except RecursionError:
        cause = "its brackets nest too deeply"
    except ValidationError as error:
        raise InputError(_format_schema_error(file_name, error)) from None
    except ValueError:  # From `_check_integer_range`, or from Python's own limit on digits.
        cause = "an integer exceeds 64 bits"
    raise InputError(f"{file_name}: it is not valid TOML: {cause}.")


def _check_integer_range(value: object) -> None:
    """Raise ValueError for an integer outside TOML's 64-bit range, which tomllib does not check."""
    if isinstance(value, int) and value.bit_length() > 63:
        raise ValueError("integer out of range")
    if isinstance(value, dict | list):
        for element in value.values() if isinstance(value, dict) else value:
            _check_integer_range(element)


def _propagate_controls(fields: dict[str, Any]) -> dict[str, Any]:
    """Copy the lesson's controls to each step. One with another collection inherits no image."""

    def apply_defaults(step: object) -> object:
        if not isinstance(step, dict):
            return step
        defaults = {name: fields[name] for name in Controls.model_fields if name in fields}
        if step.get("collection") not in (None, defaults.get("collection")):
            defaults.pop("image", None)
        return defaults | step

    if not isinstance(steps := fields.get("steps"), list):
        return fields
    return fields | {"steps": list(map(apply_defaults, steps))}


def _format_syntax_error(file_name: str, error: tomllib.TOMLDecodeError) -> str:
    step_number = len(_STEP_HEADER_PATTERN.findall(error.doc[: error.pos]))
    location = f"{file_name}, step {step_number}" if step_number else file_name
    message = f"{location}: it is not valid TOML: {error}."
    # Word processors insert curly quotes and no-break spaces, which resemble the ASCII ones.
    if not (character := error.doc[error.pos : error.pos + 1]).isascii():
        message += f" Retype the {unicodedata.name(character, 'character').lower()} there."
    return message


def _format_schema_error(file_name: str, error: ValidationError) -> str:
    # A misspelt key also causes a "missing" failure, which is only its consequence.
    failure = min(error.errors(), key=lambda candidate: candidate["type"] != "extra_forbidden")
    path, details = failure["loc"], failure.get("ctx", {})
    if isinstance(details.get("error"), CaseError):
        path = (*path, "cases", details["error"].case_index)
    locations = [
        f"{name.removesuffix('s')} {index + 1}"
        for name, index in pairwise(path)
        if name in ("steps", "cases") and isinstance(name, str) and isinstance(index, int)
    ]
    key = next((segment for segment in reversed(path) if isinstance(segment, str)), "")
    match failure["type"]:
        case "extra_forbidden":
            matches = difflib.get_close_matches(key, _KNOWN_KEYS, n=1)
            hint = f' Did you mean "{matches[0]}"?' if matches and matches[0] != key else ""
            cause = f'there is no key "{key}" here.{hint}'
        case "tuple_type" | "model_type" if key == "steps":
            cause = "each step must start with [[steps]]"
        case "tuple_type":
            cause = f"{key} must be a list, in square brackets"
        case "model_type":
            cause = 'a case must be a table, such as { name = "Few", settings = "words=10" }'
        case "string_too_short":
            cause = f"{key} is empty"
        case "too_short":
            cause = f"{key} must list at least {details['min_length']}"
        case "too_long":
            cause = f"{key} must list at most {details['max_length']}"
        case "value_error":
            cause = str(details["error"])
        case _:
            cause = format_validation_error(error)
    return f"{', '.join([file_name, *locations])}: {cause}{'' if cause[-1] in '.?' else '.'}"
