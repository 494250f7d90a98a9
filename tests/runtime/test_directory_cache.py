import os

import pytest

from vizbow.errors import InputError
from vizbow.runtime.directory_cache import build_once, trim_directory


def test_build_is_atomic(tmp_path):
    def raise_disk_full(directory):
        (directory / "half").touch()
        raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        build_once(tmp_path / "built", raise_disk_full)
    assert not (tmp_path / "built").exists()
    abandoned_directory = tmp_path / ".built.partial-0"
    (abandoned_directory / "nested").mkdir(parents=True)
    built_directory = build_once(
        tmp_path / "built", lambda directory: (directory / "whole").touch()
    )
    assert [path.name for path in built_directory.iterdir()] == ["whole"]
    assert not abandoned_directory.exists()


def test_least_recently_used_directories_are_evicted(tmp_path):
    for access_time, name in enumerate("bca"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_bytes(bytes(100_000))
        os.utime(tmp_path / name, (access_time, access_time))
    trim_directory(tmp_path, 250_000)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c"]
