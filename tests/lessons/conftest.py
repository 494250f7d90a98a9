import re

import pytest

from vizbow.lessons.loader import get_lesson_directory
from vizbow.runtime.paths import TOP_LEVEL


@pytest.fixture(scope="session")
def manual():
    return (TOP_LEVEL / "docs" / "lessons.md").read_text()


@pytest.fixture(scope="session")
def example_lesson(manual):
    """The TOML text of the manual's example."""
    return re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]


@pytest.fixture
def lesson_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    get_lesson_directory().mkdir()
    return get_lesson_directory()
