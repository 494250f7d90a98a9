"""Seeded mutations of valid text, for tests of readers."""

import re

from vizbow.errors import InputError

TOKENS = (
    *("9" * 5000, "-" + "9" * 5000, "0x" + "f" * 5000, "9" * 400, "[" * 3000, '{"a":' * 3000),
    *("0", "1", "2", "-1", "0.5", "1e999", "1e308", "1e-320", "nan", "NaN", "inf", "٣", "²"),
    *("", " ", "\0", "\n", "\udcff", '"\\ud800"', '"', '""', "[]", "{}", "[[]]", "[1]", "null"),
    *("true", "none", "x", "x,y", "x,x", "x:0", "x:1;", ":", ";", ",", ".", "=", "1979-05-27"),
)


def mutate_text(text, generator):
    """Replace a word, a quoted string or a random span by a token, or truncate `text`."""
    spans = [match.span() for match in re.finditer(r'"[^"\n]*"|[\w.]+', text)] or [(0, 0)]
    start = generator.randrange(len(text) + 1)
    start, end = generator.choice(
        [*generator.choices(spans, k=6), (start, start + 1), (start, len(text))]
    )
    return text[:start] + generator.choice(TOKENS) + text[end:]


def try_reading(read, *arguments):
    try:
        return read(*arguments)
    except InputError as error:
        assert str(error)
        return None
