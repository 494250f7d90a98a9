"""A mutated lesson file gives a valid result or an InputError."""

import random

import pytest

from tests.support.mutation import mutate_text, try_reading
from vizbow.errors import InputError
from vizbow.lessons import loader
from vizbow.runtime.paths import TOP_LEVEL


@pytest.mark.parametrize("number", ["9" * 5000, "0x" + "f" * 5000, str(2**63)], ids=len)
@pytest.mark.parametrize("line", ["title = {}", "[[steps]]\ntested = {}"])
def test_lesson_with_a_huge_integer_is_refused(tmp_path, line, number):
    (tmp_path / "huge.toml").write_text(line.format(number))
    with pytest.raises(InputError, match=r"huge\.toml: .* exceeds 64 bits"):
        loader.load_lesson(tmp_path / "huge.toml")


def test_mutated_lesson_is_read_or_refused(tmp_path):
    generator, path = random.Random(0), tmp_path / "lesson.toml"
    texts = [source.read_text() for source in sorted(TOP_LEVEL.glob("vizbow/lessons/**/*.toml"))]
    lessons = []
    for _ in range(600):
        text = mutate_text(generator.choice(texts), generator)
        path.write_text(text, errors="surrogateescape")
        lessons.append(try_reading(loader.load_lesson, path))
    assert None in lessons and any(lessons)
    assert all(
        step.recipe and step.parse_checks() for lesson in lessons if lesson for step in lesson.steps
    )
