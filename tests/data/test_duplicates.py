import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from pydantic import TypeAdapter
from sklearn.datasets import load_digits

from vizbow.data import candidates, index_files, indexing
from vizbow.data.collection import Collection, Item
from vizbow.data.duplicates import find_near_duplicates, group_fingerprints
from vizbow.data.loader import open_collection
from vizbow.data.splits import create_folds, restore_ungrouped_fold, select_fold, split_collection


def create_photo(seed, size=(160, 120)):
    """Noise with the 1 / frequency spectrum of a photo."""
    generator = np.random.default_rng(seed)
    octaves = (generator.normal(0, 18, (side, side, 3)) for side in (3, 6, 12, 24, 48))
    total = sum(cv2.resize(octave, size, interpolation=cv2.INTER_CUBIC) for octave in octaves)
    return Image.fromarray((total + 110).clip(0, 255).astype(np.uint8))


def recompress_image(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=40)
    return Image.open(file)


def add_watermark(image):
    image = image.copy()
    ImageDraw.Draw(image).rectangle((115, 100, 155, 115), "white")
    return image


EDITS = {
    "recompressed": recompress_image,
    "resized": lambda image: image.resize((90, 68)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.25),
    "contrast": lambda image: ImageEnhance.Contrast(image).enhance(0.7),
    "greyscale": lambda image: image.convert("L"),
    "cropped": lambda image: image.crop((8, 4, 154, 114)),
    "rotated": lambda image: image.rotate(4, Image.Resampling.BILINEAR),
    "watermarked": add_watermark,
    "mirrored": ImageOps.mirror,
}


@pytest.fixture(scope="module")
def originals():
    return [Item.from_pixels(create_photo(seed), f"{seed}", "ab"[seed % 2]) for seed in range(12)]


@pytest.fixture(scope="module")
def copies(originals):
    return [
        Item.from_pixels(edit(Image.fromarray(item.pixels)), f"{item.name} {name}", item.label)
        for item in originals
        for name, edit in EDITS.items()
    ]


def get_sources(items):
    return {item.name.split()[0] for item in items}


def count_groups(arrays):
    items = [Item.from_pixels(array.clip(0, 255).astype(np.uint8)) for array in arrays]
    return len(set(group_fingerprints(items).values()))


@pytest.mark.parametrize("name", EDITS)
def test_edited_copy_matches_its_original(name, originals, copies):
    queries = [item for item in copies if item.name.endswith(name)]
    assert find_near_duplicates(queries, originals[:10]) == [*range(10), None, None]


def test_empty_inputs_and_items_without_signatures(originals):
    bare = Item("", "digest", (1, 1))
    assert find_near_duplicates([], originals) == []
    assert find_near_duplicates(originals[:1], []) == [None]
    assert find_near_duplicates([bare, originals[0]], [bare]) == [0, None]


def test_tree_search_finds_the_groups_of_exhaustive_search(originals, copies, monkeypatch):
    monkeypatch.setattr(candidates, "_LEAF_SIZE", 10)
    items = originals + copies[::-1][: 10 * len(EDITS)]
    groups = group_fingerprints(items)
    assert len({(groups[item.fingerprint], item.name.split()[0]) for item in items}) == 12
    assert len(set(groups.values())) == 12


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_on_one_side_of_every_split(seed, originals, copies):
    items = (*originals, *copies)
    collection = Collection("", "", items)
    parts = [replace(item, part=("train", "test")[n // 2 % 2]) for n, item in enumerate(items)]
    for train, _, test in (
        split_collection(collection, seed),
        split_collection(collection, seed, 20),
        split_collection(select_fold(Collection("", "", tuple(parts)), seed + 1)),
        *create_folds(items, 3, seed),
    ):
        assert train and test
        assert not get_sources(train) & get_sources(test)


def test_grouping_can_be_disabled_for_stored_runs(originals, copies):
    def get_names(collection, **options):
        return [[item.name for item in part] for part in split_collection(collection, **options)]

    items = (*originals, *copies)
    parts = [replace(item, part=("train", "test")[n % 2]) for n, item in enumerate(items)]
    for source in (items, parts):
        collection = select_fold(Collection("", "", tuple(source)), 1)
        bare = select_fold(Collection("", "", tuple(replace(i, pixels=None) for i in source)), 1)
        assert get_names(collection, group_near_duplicates=False) == get_names(bare)
        assert get_names(collection) != get_names(bare)
        assert restore_ungrouped_fold(collection).digest == bare.digest


def test_distinct_photos_keep_their_split(originals):
    collection = Collection("", "", tuple(originals))
    assert split_collection(collection) == split_collection(collection, group_near_duplicates=False)


def test_digits_gradients_and_blank_images_are_distinct():
    digits = [np.pad(cv2.resize(digit * 16, (20, 20)), 4) for digit in load_digits().images[:300]]
    gradients = [np.tile(np.linspace(40, end, 64), (64, 1)) for end in range(60, 250, 10)]
    blanks = [np.full((64, 64), level) for level in range(100, 110)]
    assert count_groups(digits + gradients + blanks) == 329


@pytest.mark.parametrize(("noise", "shading"), [(0, 0), (8, 0), (4, 80)])
@pytest.mark.parametrize("thickness", [3, cv2.FILLED])
def test_shifted_and_scaled_shapes_are_distinct(noise, shading, thickness):
    generator = np.random.default_rng(0)
    background = np.tile(np.linspace(200 - shading, 200, 128), (128, 1))
    drawings = [
        cv2.circle(background.copy(), (x, 64), radius, 30, thickness)
        + generator.normal(0, noise, background.shape)
        for x in range(56, 73, 4)
        for radius in range(30, 43, 3)
    ]
    assert count_groups(drawings) == 25


def test_shifted_stripes_are_distinct():
    phases = np.linspace(0, 2, 10)[:, None, None] + np.tile(np.arange(96) / 3, (96, 1))
    assert count_groups(128 + 80 * np.sin(phases)) == 10


def test_objects_on_a_shared_background_are_distinct():
    background = np.asarray(create_photo(0))
    centres = [(x, y) for x in range(30, 140, 25) for y in range(30, 100, 20)]
    scenes = [cv2.circle(background.copy(), centre, 10, (255,) * 3, -1) for centre in centres]
    assert count_groups(scenes) == 20


def test_small_objects_in_a_flat_region_of_a_fixed_view_are_distinct():
    background = np.array(create_photo(0))
    background[:60] = 200
    centres = [(x, y) for x in range(30, 140, 15) for y in (20, 30, 40)]
    scenes = [cv2.circle(background.copy(), centre, 3, (60,) * 3, -1) for centre in centres]
    assert count_groups(scenes) == 24


def test_class_of_one_group_is_reported_as_untested(clean_directory):
    (clean_directory / "copies").mkdir()
    for name in ("resized", "recompressed", "brighter"):
        EDITS[name](create_photo(0)).save(clean_directory / "copies" / f"{name}.png")
    notes = open_collection(clean_directory).notes
    assert any("no test image" in note and note.endswith(": copies.") for note in notes)


def test_chain_of_overlapping_crops_does_not_join_its_ends():
    panorama = np.hstack([np.asarray(create_photo(seed)) for seed in range(3)])
    items = [Item.from_pixels(panorama[:, left : left + 160]) for left in range(0, 320, 4)]
    groups = group_fingerprints(items)
    roots = [groups[item.fingerprint] for item in items]
    assert len(set(roots)) < len(items) / 2
    assert all(first != second for first, second in zip(roots, roots[20:], strict=False))


def test_large_image_matches_across_encodings_and_sizes(tmp_path, originals):
    create_photo(50).resize((2000, 1500)).save(tmp_path / "image.jpg")
    with Image.open(tmp_path / "image.jpg") as image:
        image.save(tmp_path / "image.bmp")
    jpeg, bitmap = (Item.from_file(tmp_path / name) for name in ("image.jpg", "image.bmp"))
    assert find_near_duplicates([jpeg], [*originals, bitmap]) == [12]
    upload = Item.from_pixels(jpeg.read(300))
    assert find_near_duplicates([upload], [bitmap]) == [0]
    assert find_near_duplicates([upload], originals) == [None]


@pytest.mark.parametrize(
    ("directories", "expected"),
    [
        (("a", "a"), ["2 images are duplicates or near-duplicates of 1 picture"]),
        (("a", "b"), ["2 images are", "different classes (1 picture): a/0.png = b/1.jpg"]),
        (("test/a", "train/a"), ["(1 picture): test/a/0.png = train/a/1.jpg"]),
    ],
)
def test_duplicate_notes(directories, expected, tmp_path):
    for directory, name in zip(directories, ("0.png", "1.jpg"), strict=True):
        (tmp_path / directory).mkdir(parents=True, exist_ok=True)
        create_photo(0).save(tmp_path / directory / name)
    notes = [note for note in open_collection(tmp_path).notes if "near-duplicate" in note]
    assert all(text in note for text, note in zip(expected, notes, strict=True))


def test_ignored_tiff_pages_are_counted_but_thumbnails_are_not(clean_directory, create_pixels):
    for seed, subfiletype in enumerate([0, 0, 1], 100):
        with tifffile.TiffWriter(clean_directory / "dog" / f"{seed}.tif") as writer:
            writer.write(create_pixels(seed))
            writer.write(create_pixels(seed)[::2, ::2], subfiletype=subfiletype)
    (note,) = open_collection(clean_directory).notes
    assert "2 TIFF files: dog/100.tif; dog/101.tif." in note


def test_damaged_index_gives_the_same_collection(clean_directory, monkeypatch):
    monkeypatch.setattr(indexing, "_TICK_NANOSECONDS", 0)
    expected = open_collection(clean_directory)
    path = index_files._get_index_path(expected.source)
    content = path.read_bytes()
    assert [i.signature for i in open_collection(clean_directory).items] == [
        i.signature for i in expected.items
    ]
    digest = expected.items[0].digest.encode()
    for damaged in (b"", b"[1]", b"\xff", content[:-9], content.replace(digest, digest[::-1])):
        path.write_bytes(damaged)
        assert open_collection(clean_directory) == expected
    for value in ([1], {"key": [1, 2]}, None):
        index_files.write_index(expected.source, TypeAdapter(object), value)
        assert open_collection(clean_directory) == expected
