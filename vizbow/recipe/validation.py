"""Validation of plain data, with messages that name the invalid field."""

from pydantic import ValidationError

from vizbow.errors import InputError
from vizbow.recipe.schema import Recipe

_MAX_PRINTED_BITS = 128


def validate_recipe(fields: object) -> Recipe:
    """Create a recipe from plain data. Raise InputError, naming the setting, if it is invalid."""
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"The recipe is not valid: {format_validation_error(error)}.") from None


def format_validation_error(error: ValidationError) -> str:
    """Return the first failure in `error` as a clause that names the field and its value."""
    failure = error.errors()[0]
    names = [part for part in failure["loc"] if isinstance(part, str) and part != "channels"]
    message = failure["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    message, value = message.partition(", unable to")[0], failure["input"]
    if failure["type"] == "extra_forbidden":
        return f'there is no setting "{failure["loc"][-1]}"'
    if failure["type"] == "missing":
        return f'"{names[-1] if names else "channels"}" is missing'
    if not names:
        return message
    if isinstance(value, int) and value.bit_length() > _MAX_PRINTED_BITS:
        return f"{names[-1]} has too many digits"
    if isinstance(value, str | int | float):
        return f"{names[-1]} is {str(value)[:40]!r}, but {message}"
    return f"{names[-1]}: {message}"
