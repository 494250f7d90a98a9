import random
from pathlib import Path

import numpy as np
import pytest

from tests.support.mutation import mutate_text, try_reading
from tests.support.posters import POSTER_CORNERS, POSTER_PATH
from vizbow import ImageIndex, InputError
from vizbow.storage.array_archive import read_archive, write_archive

STORED_PATH = Path(__file__).parents[1] / "stored" / "index-version-1" / "posters.index"


def test_stored_index_still_locates_the_poster():
    """A failure means that the features have changed, which needs a new format version."""
    results = ImageIndex.load(STORED_PATH).search(POSTER_PATH)
    assert {result["path"] for result in results} == {"/photos/0.png", "/photos/1.png"}
    for result in results:
        expected = POSTER_CORNERS[int(Path(result["path"]).stem)]
        np.testing.assert_allclose(result["corners"], expected, atol=6)
        assert result["inlier_count"] > 100


def test_mutated_index_is_refused_or_searchable(tmp_path):
    generator, path = random.Random(0), tmp_path / "mutated.index"
    original = read_archive(STORED_PATH)[0]
    refused_count = 0
    for trial in range(120):
        arrays = dict(original)
        header = arrays.pop("header").tobytes()
        name = generator.choice(sorted(arrays))
        if trial % 2:
            header = mutate_text(header.decode(), generator).encode(errors="surrogateescape")
        else:
            array, overwritten = arrays.pop(name), original[name].copy()
            overwritten.view(np.uint8).flat[generator.randrange(array.nbytes)] = 255
            variants = (
                array[1:],
                array[:0],
                array[None],
                array.astype(float),
                array * 0,
                overwritten,
            )
            if trial % 7:
                arrays[name] = generator.choice(variants)
        with path.open("wb") as file:
            write_archive(file, header, arrays)
        if (index := try_reading(ImageIndex.load, path)) is None:
            refused_count += 1
        else:
            results = index.search(POSTER_PATH, (100, 50, 160, 110))
            assert np.isfinite([result["score"] for result in results]).all()
    assert 80 < refused_count < 120


def test_truncated_and_later_files_are_refused(tmp_path):
    path = tmp_path / "other.index"
    path.write_bytes(STORED_PATH.read_bytes()[:-100])
    with pytest.raises(InputError, match="index file, or it is damaged"):
        ImageIndex.load(path)
    arrays = dict(read_archive(STORED_PATH)[0])
    header = arrays.pop("header").tobytes().replace(b'"version": 1', b'"version": 2')
    with path.open("wb") as file:
        write_archive(file, header, arrays)
    with pytest.raises(InputError, match="newer VizBoW"):
        ImageIndex.load(path)
