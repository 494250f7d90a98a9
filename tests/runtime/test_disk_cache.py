"""Damage to the cache costs time, and never changes a result."""

import random
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from vizbow.runtime import disk_cache
from vizbow.runtime.atomic import read_file, write_file
from vizbow.runtime.checkpoints import load_or_compute_checkpoint
from vizbow.runtime.directory_cache import build_once, get_or_build_directory

CACHE = disk_cache.DiskCache()


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "cache"


def flip_bit(path, generator):
    content = bytearray(path.read_bytes())
    content[generator.randrange(len(content))] ^= 1 << generator.randrange(8)
    path.write_bytes(content)


def count_result_bytes(directory):
    return sum(path.stat().st_size for path in directory.rglob("*.val"))


def write_classes(directory):
    for name in ("cat", "dog"):
        (directory / name).mkdir()
        (directory / name / "1.png").write_text(name)


def read_tree(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.png")}


def test_large_results_evict_many_small_ones(cache_directory, monkeypatch):
    monkeypatch.setenv("VIZBOW_CACHE_GB", "0.002")
    for index, size in enumerate([5000] * 200 + [900_000] * 12 + [5_000_000]):
        CACHE.load_or_compute(str(index), lambda size=size: bytes(size))
        if size > 5000:
            assert count_result_bytes(cache_directory) <= 2_000_000


@pytest.mark.parametrize(
    ("load_or_compute", "pattern"),
    [(CACHE.load_or_compute, "results/*/*/*.val"), (load_or_compute_checkpoint, "reproduced/*")],
)
def test_flipped_bit_causes_one_recomputation(cache_directory, load_or_compute, pattern):
    generator = random.Random(0)
    expected = [generator.random() for _ in range(50)]
    compute = Mock(return_value=expected)
    load_or_compute("key", compute)
    for _ in range(40):
        (path,) = cache_directory.glob(pattern)
        flip_bit(path, generator)
        assert load_or_compute("key", compute) == load_or_compute("key", compute) == expected
    assert compute.call_count == 41


def test_swapped_entries_are_rejected(cache_directory):
    for key in "ab":
        CACHE.load_or_compute(key, key.upper)
    first, second = cache_directory.rglob("*.val")
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert [CACHE.load_or_compute(key, key.upper) for key in "ab"] == ["A", "B"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(100) + content[100:],
        lambda content: content[:4096] + random.Random(0).randbytes(len(content) - 4096),
        lambda content: content.replace(b"access_time", b"accesz_time"),
    ],
)
def test_caching_resumes_after_database_corruption(cache_directory, damage):
    CACHE.load_or_compute("old", lambda: bytes(100_000))
    disk_cache._get_database(CACHE.directory, disk_cache.get_size_limit()).close()
    disk_cache._open_database.cache_clear()
    database = cache_directory / "results" / "cache.db"
    database.write_bytes(damage(database.read_bytes()))
    compute = Mock(return_value=7)
    assert [CACHE.load_or_compute("new", compute) for _ in range(3)] == [7, 7, 7]
    assert compute.call_count == 1
    assert count_result_bytes(cache_directory) < 1000


def test_caching_resumes_after_another_process_deletes_the_cache(cache_directory):
    CACHE.load_or_compute("old", lambda: 1)
    shutil.rmtree(cache_directory)
    assert [CACHE.load_or_compute("new", lambda value=value: value) for value in (2, 3)] == [2, 2]
    assert (cache_directory / "results" / "cache.db").exists()


@pytest.mark.parametrize("in_cache", [True, False])
@pytest.mark.parametrize(
    "damage",
    [
        lambda root: shutil.rmtree(root / "cat"),
        lambda root: (root / "dog" / "1.png").unlink(),
        lambda root: (root / "cat").rename(root / "cow"),
        lambda root: shutil.copy(root / "dog" / "1.png", root / "cat" / "2.png"),
        lambda root: flip_bit(root / "dog" / "1.png", random.Random(0)),
    ],
)
def test_damaged_directory_is_rebuilt(tmp_path, in_cache, damage):
    build = Mock(side_effect=write_classes)

    def get_directory():
        return (
            get_or_build_directory("key", build)
            if in_cache
            else build_once(tmp_path / "key", build)
        )

    expected = read_tree(get_directory())
    damage(get_directory())
    assert read_tree(get_directory()) == read_tree(get_directory()) == expected
    assert build.call_count == 2


def test_directory_without_checksum_is_kept_in_a_workspace_and_rebuilt_in_the_cache(
    tmp_path, cache_directory
):
    for directory in (tmp_path / "key", cache_directory / "collections" / "key"):
        (directory / "bird").mkdir(parents=True)
    retained, rebuilt = (
        build_once(tmp_path / "key", write_classes),
        get_or_build_directory("key", write_classes),
    )
    assert [path.name for path in retained.iterdir()] == ["bird"]
    assert sorted(path.name for path in rebuilt.iterdir()) == ["cat", "dog"]


def test_temporary_directory_adds_six_characters_to_the_path(tmp_path):
    build = Mock()
    directory = build_once(tmp_path / "key", build)
    assert len(str(build.call_args.args[0])) - len(str(directory)) == 6


@pytest.mark.parametrize("method", ["read_bytes", "replace"])
def test_sharing_violation_is_retried(tmp_path, monkeypatch, method):
    original, errors = getattr(Path, method), [PermissionError(13, "in use")] * 3

    def fail_then_succeed(*arguments):
        if errors:
            raise errors.pop()
        return original(*arguments)

    monkeypatch.setattr(Path, method, fail_then_succeed)
    write_file(tmp_path / "file", b"content")
    assert (read_file(tmp_path / "file"), errors) == (b"content", [])


def test_persistent_permission_error_is_raised(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr("time.sleep", Mock())
    monkeypatch.setattr(Path, "read_bytes", Mock(side_effect=PermissionError(13, "denied")))
    with pytest.raises(PermissionError):
        read_file(tmp_path / "file")
