"""A recipe as a file. Every setting is written out, so that new defaults never change it."""

from pathlib import Path

from vizbow.recipe.schema import Recipe
from vizbow.recipe.validation import validate_recipe
from vizbow.storage.envelope import parse_document, read_document, serialize_document


def serialize_recipe(recipe: Recipe) -> bytes:
    """Return the content of a recipe file."""
    return serialize_document("recipe", recipe.model_dump(mode="json"), indent=2)


def parse_recipe(content: bytes) -> Recipe:
    """Parse the content of a recipe file. Raises InputError if it is invalid."""
    return validate_recipe(parse_document("recipe", content))


def read_recipe_file(path: Path) -> Recipe:
    """Load the recipe at `path`. Raises InputError if it is unreadable, too large or invalid."""
    return parse_recipe(read_document("recipe", path))
