import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from vizbow.errors import InputError
from vizbow.storage.collection_names import CollectionNames

ENTRIES = {"Week 3": "upload:0123456789ab", 'café "a", b': "C:\\photos", "{x}": "/data/x"}
CONTENT = json.dumps(ENTRIES, indent=2).encode()


@pytest.fixture
def names(tmp_path):
    return CollectionNames(tmp_path)


def test_truncation_keeps_every_complete_entry(names):
    for length in range(len(CONTENT)):
        names.path.write_bytes(CONTENT[:length])
        expected = {
            name: source
            for name, source in ENTRIES.items()
            if json.dumps(source).encode() in CONTENT[:length]
        }
        assert (names.get_sources(), names.is_damaged()) == (expected, True)


def generate_damaged_contents():
    yield from (b"", b"null", b"[]", b'[["a", "b"]]', b"7" * 5000, b"[" * 100_000, b"\xff\xfe\x00")
    yield from (b'{"a": null}', b'{"a": {"b": "c"}}', b'{"\\ud800": "a"}', b'{"a": "\\u0000"}')
    yield b'{"a": "/first", "a": "/second"}'
    generator = random.Random(0)
    for _ in range(60):
        content = bytearray(CONTENT)
        start = generator.randrange(len(content))
        content[start : start + generator.randrange(8)] = generator.randbytes(
            generator.randrange(4)
        )
        yield bytes(content)


def test_any_content_is_readable_and_backed_up_before_a_write(names):
    for content in generate_damaged_contents():
        names.path.write_bytes(content)
        sources, is_damaged = names.get_sources(), names.is_damaged()
        assert names.path.read_bytes() == content
        names.add("New", "/new")
        assert (names.get_sources(), names.is_damaged()) == (sources | {"New": "/new"}, False)
        backups = [path.read_bytes() for path in names.root.glob("collections.damaged-*")]
        assert content in backups if is_damaged else json.loads(content) == sources


def test_unreadable_file_is_not_replaced(names):
    names.path.mkdir()
    assert (names.get_sources(), names.is_damaged()) == ({}, True)
    with pytest.raises(InputError):
        names.add("New", "/new")


def test_concurrent_writers_lose_no_name(names):
    expected = {f"name {index}": f"/{index}" for index in range(16)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(names.add, expected, expected.values(), timeout=120))
    assert names.get_sources() == expected


def test_every_former_name_resolves_after_any_sequence_of_renames(names):
    generator, current_name, used_names = random.Random(0), names.add("a", "/x"), {"a"}
    for _ in range(20):
        current_name = names.rename(generator.choice(sorted(used_names)), generator.choice("abcd"))
        used_names.add(current_name)
        assert {names.resolve_alias(name) for name in used_names} == {current_name}
        assert names.get_sources() == {current_name: "/x"}


def test_automatic_name_does_not_take_over_a_former_name(names):
    names.rename(names.add_unique("photos", "/first"), "Week 3")
    assert names.add_unique("photos", "/first") == "Week 3"
    assert names.add_unique("photos", "/second") == "photos 2"
    with pytest.raises(InputError, match="already called"):
        names.rename("photos 2", "Week 3")
