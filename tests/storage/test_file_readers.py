"""Damaged model, recipe and run files load as valid objects or raise InputError."""

import io
import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.storage import envelope
from vizbow.storage.model_format import load_model
from vizbow.storage.recipe_format import parse_recipe, read_recipe_file, serialize_recipe
from vizbow.storage.run_format import parse_run, serialize_run

STORED = Path(__file__).parents[1] / "stored" / "version-1"
VALUES = [None, True, -1, 0, 10**30, 10**400, 0.5, 1e300, "", "x", "\ud800", [], [[]], ["a"], {}]
VALUES += [{"channels": 1}, [{"channels": 1}], "2020-01-01T00:00:00"]
IMAGE = Item.from_pixels(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8))


def mutate_json(content, generator):
    """Replace or delete one value at a random depth."""
    document = parent = json.loads(content)
    while True:
        key = generator.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not isinstance(parent[key], dict | list) or not parent[key] or generator.random() < 0.3:
            break
        parent = parent[key]
    if generator.random() < 0.2:
        del parent[key]
    else:
        parent[key] = generator.choice(VALUES)
    return json.dumps(document).encode()


def mutate_bytes(content, generator):
    index = generator.randrange(len(content))
    suffix = content[index + 1 :] if generator.random() < 0.8 else b""
    return content[:index] + generator.randbytes(1) + suffix


def generate_mutations(content, count):
    generator = random.Random(0)
    for _ in range(count):
        yield mutate_json(content, generator)
        yield mutate_bytes(content, generator)


def score_image(model):
    return model.score_traces(model.trace_image(IMAGE))


def load_arrays(arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return load_model(file)


def test_mutated_recipe_is_refused_or_round_trips():
    for content in generate_mutations((STORED / "spm/recipe.json").read_bytes(), 500):
        try:
            recipe = parse_recipe(content)
        except InputError:
            continue
        assert parse_recipe(serialize_recipe(recipe)) == recipe


def test_mutated_run_is_refused_or_usable():
    original = parse_run((STORED / "spm/run.json").read_bytes())
    for content in generate_mutations(serialize_run(original), 400):
        try:
            run = parse_run(content)
        except InputError:
            continue
        assert 0 <= run.accuracy <= 1 if not run.multi_label else run.accuracy is None
        assert 0 <= run.mean_ap <= 1
        assert run.created.utcoffset() is not None
        assert parse_run(serialize_run(run)).id == run.id


def test_mutated_model_header_is_refused_or_predicts():
    arrays = dict(np.load(STORED / "spm/model.npz"))
    for content in generate_mutations(arrays["header"].tobytes(), 150):
        with suppress(InputError):
            model = load_arrays(arrays | {"header": np.frombuffer(content, np.uint8)})
            assert score_image(model).shape == (len(model.classes),) == (4,)


def test_mutated_model_archive_is_refused_or_unchanged():
    content, generator = (STORED / "spm/model.npz").read_bytes(), random.Random(0)
    expected = score_image(load_model(io.BytesIO(content)))
    for _ in range(150):
        # The zip directory at the end has no checksum.
        start = generator.choice([0, len(content) - 1000])
        damaged = content[:start] + mutate_bytes(content[start:], generator)
        with suppress(InputError):
            assert (score_image(load_model(io.BytesIO(damaged))) == expected).all()


@pytest.mark.parametrize("name", ["spm", "best", "constellations", "sparse-scc", "paper-flowers"])
def test_inconsistent_model_array_is_refused_or_gives_finite_scores(name):
    arrays, generator = dict(np.load(STORED / name / "model.npz")), random.Random(0)
    mutations = [
        lambda array: np.atleast_1d(array)[1:],
        lambda array: np.atleast_1d(array)[..., 1:],
        lambda array: array[None],
        lambda array: array.astype(np.float64),
        lambda array: array.astype(str),
        lambda array: np.full(array.shape, np.nan, np.float32),
        np.zeros_like,
        np.asfortranarray,
    ]
    for _ in range(40):
        key = generator.choice([key for key, array in arrays.items() if array.size])
        with suppress(InputError):
            scores = score_image(
                load_arrays(arrays | {key: generator.choice(mutations)(arrays[key])})
            )
            assert scores.shape == (4,) and np.isfinite(scores).all()


@pytest.mark.parametrize(
    "change",
    [
        {"classes": []},
        {"classes": ["a"]},
        {"classes": ["a", "b"]},
        {"classes": ["a", "a", "b", "c"]},
        {"max_side": 0},
        {"label_type": "int"},
        {"tie_order": [0, 1, 2, 4]},
    ],
    ids=str,
)
def test_inconsistent_model_header_is_refused(change):
    arrays = dict(np.load(STORED / "spm/model.npz"))
    header = json.dumps(json.loads(arrays["header"].tobytes()) | change).encode()
    with pytest.raises(InputError, match="model file is damaged"):
        load_arrays(arrays | {"header": np.frombuffer(header, np.uint8)})


def test_zero_bandwidth_of_soft_assignment_is_refused():
    arrays = dict(np.load(STORED / "spm/model.npz"))
    with pytest.raises(InputError, match="sigma"):
        load_arrays(arrays | {"0.codebook.sigma": np.array(0.0)})


def test_words_of_another_width_are_refused():
    arrays = dict(np.load(STORED / "spm/model.npz"))
    with pytest.raises(InputError, match="do not match the recipe"):
        load_arrays(arrays | {"0.codebook.words": arrays["0.codebook.words"][:, :-1]})


def test_oversized_recipe_is_refused_without_opening_it(tmp_path, monkeypatch):
    (path := tmp_path / "recipe.json").write_bytes(bytes(2 << 20))
    monkeypatch.setattr(Path, "open", lambda *_: pytest.fail("the file was opened"))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_recipe_file(path)


def test_oversized_run_is_refused(monkeypatch):
    monkeypatch.setattr(envelope, "MAX_DOCUMENT_BYTES", {"run": 1 << 20})
    with pytest.raises(InputError, match="limit of 1 MB"):
        parse_run((STORED / "spm/run.json").read_bytes() + b" " * (1 << 20))
