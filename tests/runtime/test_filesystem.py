import pytest

from vizbow.runtime.filesystem import replace_atomically


@pytest.mark.parametrize("method", ["touch", "mkdir"])
def test_interrupted_replacement_leaves_only_the_original(tmp_path, method):
    (target := tmp_path / "target").write_text("original")
    with pytest.raises(KeyboardInterrupt), replace_atomically(target) as staging_path:
        getattr(staging_path, method)()
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["original"]
