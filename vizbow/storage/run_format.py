"""A run as a JSON file."""

from pydantic import ValidationError

from vizbow.errors import InputError
from vizbow.evaluation.run import Run
from vizbow.recipe.schema import ALLOW_MISSING_PLUGINS
from vizbow.recipe.validation import format_validation_error
from vizbow.storage.envelope import parse_document, serialize_document


def serialize_run(run: Run) -> bytes:
    """Return the content of a run file."""
    excluded = {"setup": {"recipe"}} if run.outside else None
    return serialize_document("run", run.model_dump(mode="json", exclude=excluded))


def parse_run(content: bytes) -> Run:
    """Parse the content of a run file of any version. Raises InputError if it is invalid."""
    fields = parse_document("run", content)
    if fields.get("outside") and isinstance(fields.get("setup"), dict):
        fields["setup"]["recipe"] = {}
    try:
        return Run.model_validate(fields, context=ALLOW_MISSING_PLUGINS)
    except ValidationError as error:
        raise InputError(f"This run file is damaged: {format_validation_error(error)}.") from None
