"""Objects through the public interfaces, on textured cards pasted at known poses."""

import io
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from vizbow import ImageClassifier, InputError
from vizbow.constellations.objects.learned import LearnedObjects
from vizbow.data.collection import Item
from vizbow.geometry.similarity import Similarity
from vizbow.inspection.attribution import attribute_scores
from vizbow.inspection.contributions import crop_training_patches
from vizbow.pipeline.detection import list_level_sides, list_tile_origins
from vizbow.pipeline.objects import select_distinct_images
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.storage.builtin_models import load_builtin_model

SETTINGS = {"words": 32, "object_parts": 100, "objects": 1}
CARD_SIDE, SCENE_SIDE = 100, 160


def create_texture(seed, side):
    noise = np.random.default_rng(seed).integers(0, 256, (side // 8, side // 8, 3), np.uint8)
    return cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)


def paste_card(scene, pose):
    matrix = pose.compose(Similarity(-CARD_SIDE / 2, -CARD_SIDE / 2)).to_matrix()
    card, size = create_texture(0, CARD_SIDE), scene.shape[1::-1]
    return cv2.warpAffine(card, matrix, size, scene, borderMode=cv2.BORDER_TRANSPARENT)


def create_photos():
    rng = np.random.default_rng(0)
    poses = [Similarity(*rng.uniform([60, 60, 0.9, -0.1], [100, 100, 1.1, 0.1])) for _ in range(8)]
    return [paste_card(create_texture(seed, SCENE_SIDE), p) for seed, p in enumerate(poses, 1)]


@pytest.fixture(scope="module")
def training():
    images = create_photos() + [create_texture(seed, SCENE_SIDE) for seed in range(10, 18)]
    labels = ["card"] * 8 + ["noise"] * 8
    items = [
        Item.from_pixels(image, "", label) for image, label in zip(images, labels, strict=True)
    ]
    return TrainingSet(sorted(items, key=lambda item: item.fingerprint), ("card", "noise"))


@pytest.fixture(scope="module")
def classifier(training):
    labels = [item.label for item in training.items]
    with pytest.warns(UserWarning, match=r"No stable arrangement.*: noise \("):
        return ImageClassifier("objects", settings=SETTINGS).fit(training.items, labels)


def test_unstable_class_has_an_empty_bin_even_in_its_training_images(classifier, training):
    for item in training.items:
        (trace,) = classifier.model_.trace_image(item)
        assert trace.histogram[-2:] == pytest.approx([int(item.label == "card"), 0], abs=0.3)
        assert trace.histogram[-1] == 0


def test_rotated_object_is_classified_and_explained(classifier, training):
    scene = paste_card(create_texture(20, 240), Similarity(150, 100, 1.2, 2))
    assert classifier.predict([scene, create_texture(21, 240)]).tolist() == ["card", "noise"]
    result = attribute_scores(classifier.model_, Item.from_pixels(scene), [0, 1])
    assert result.features[0].sum(axis=1) + result.mean_score == pytest.approx(result.scores, 1e-2)
    strongest = result.contributions[0]
    assert (strongest.kind, strongest.index) == ("object", 0)
    assert np.hypot(*(strongest.poses[0, :, :2] - [150, 100]).T).max() < 90
    crops = crop_training_patches(classifier.model_, training, strongest, 4)
    assert [item.label for item, _ in crops] == ["card"] * 4


def test_small_and_large_objects_are_found_once_in_full_size_pixels(classifier):
    poses = [Similarity(700, 250, 4, 0), Similarity(330, 100, 0.8, np.pi / 2)]
    scene = np.full((500, 1000, 3), 128, np.uint8)
    for pose in poses:
        paste_card(scene, pose)
    present = [each for each in classifier.detect([scene])[0] if each.present]
    assert len(present) == 2
    for detection, pose in zip(sorted(present, key=lambda each: -each.x), poses, strict=True):
        assert (detection.x, detection.y) == pytest.approx((pose.x, pose.y), abs=12 * pose.scale)
        assert detection.scale == pytest.approx(pose.scale, rel=0.15)
        assert np.cos(np.radians(detection.angle) - pose.angle) > 0.98


def test_small_object_is_found_among_thousands_of_larger_keypoints():
    classifier = ImageClassifier.load("caltech")
    objects, scene = classifier.model_.encoders[0].objects, create_texture(0, 560)
    motorbike = cv2.resize(objects.mean_images[2], (100, 100), interpolation=cv2.INTER_AREA)
    scene[300:400, 100:200] = motorbike
    best = classifier.detect([scene])[0][0]
    assert (best.label, best.present) == ("motorbike", True)
    assert (best.x, best.y) == pytest.approx((150, 350), abs=10)


def test_levels_and_tiles_cover_a_large_photo():
    assert list_level_sides(520, 520, 300) == list_level_sides(4000, 640, 2000) == []
    assert list_level_sides(4000, 640, 300) == [1600, 4000]
    assert list_tile_origins((1600, 500)) == [(0, 0), (480, 0), (960, 0)]


def test_near_duplicates_are_learned_once(photos):
    paths = sorted((photos / "fish").iterdir())[:2]
    copy = io.BytesIO()
    Image.open(paths[0]).convert("RGB").save(copy, "JPEG", quality=60)
    items = [Item.from_file(path, "a") for path in paths]
    items.append(Item.from_pixels(Image.open(copy), label="a"))
    assert select_distinct_images(TrainingSet(items, ("a",))).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("part_words", lambda array: array + 32),
        ("part_words", lambda array: -array),
        ("part_offsets", lambda array: array + 1),
        ("part_templates", lambda array: array[:, :-1]),
        ("part_slopes", lambda array: array[1:]),
        ("part_poses", lambda array: array * np.nan),
        ("part_poses", lambda array: array + np.array([0, 0, 0, 20])),
        ("class_indices", lambda array: array + 2),
    ],
)
def test_damaged_arrays_are_refused(classifier, name, damage):
    arrays = classifier.model_.encoders[0].objects.get_arrays()
    LearnedObjects.from_arrays(arrays)
    with pytest.raises(ValueError, match=name):
        LearnedObjects.from_arrays(arrays | {name: damage(arrays[name])})


@pytest.mark.parametrize("override", [{"pca": 64}, {"features": "sift"}, {"constellations": 5}])
def test_incompatible_settings_are_refused(override):
    with pytest.raises(InputError, match=f"objects need {next(iter(override))}="):
        apply_overrides(get_preset("objects"), override)


def test_eight_unlabelled_photos_find_the_object_in_a_ninth(vizbow, tmp_path):
    (directory := tmp_path / "mug").mkdir()
    for index, photo in enumerate(create_photos()):
        Image.fromarray(photo).save(directory / f"IMG_{index}.png")
    model, ninth, empty = tmp_path / "model", tmp_path / "ninth.jpg", tmp_path / "empty.png"
    scene = paste_card(create_texture(20, 240), Similarity(150, 100, 1.2, 2))
    Image.fromarray(scene).save(ninth, quality=95)
    Image.fromarray(create_texture(21, 160)).save(empty)
    options = [f"--set={name}={value}" for name, value in SETTINGS.items()]
    assert vizbow("train", directory, "--preset=objects", *options, "--out", model).exit_code == 0

    content = ninth.read_bytes()
    result = vizbow("detect", model, ninth, "missing.png", empty, "--json", "--draw", tmp_path)
    found, failed, absent = json.loads(result.stdout)
    (detection,) = found["detections"]
    assert (result.exit_code, sorted(failed)) == (1, ["error", "path"])
    assert (detection["label"], detection["present"]) == ("mug", True)
    assert [detection[key] for key in ("x", "y", "angle")] == pytest.approx([150, 100, 115], abs=14)
    assert [each["present"] for each in absent["detections"]] == [False]
    assert ninth.read_bytes() == content
    assert Image.open(found["drawing"]).size == (240, 240)
    refusal = vizbow("predict", model, ninth)
    assert (refusal.exit_code, "detect" in refusal.stderr) == (2, True)


def test_one_image_a_class_falls_back_to_the_words(tmp_path):
    images = [create_texture(seed, SCENE_SIDE) for seed in (1, 2)]
    with pytest.warns(UserWarning, match="No stable arrangement"):
        ImageClassifier("objects", settings=SETTINGS).fit(images, [3, 7]).save(tmp_path / "model")
    loaded = ImageClassifier.load(tmp_path / "model")
    assert (loaded.predict(images).tolist(), loaded.detect(images)) == ([3, 7], [[], []])
    with pytest.raises(InputError, match="2 distinct photos"):
        ImageClassifier("objects", settings=SETTINGS).fit(images[:1] * 3)


def test_model_without_objects_cannot_detect(classifier):
    plain = ImageClassifier()
    plain.model_ = replace(
        classifier.model_, encoders=(replace(classifier.model_.encoders[0], objects=None),)
    )
    with pytest.raises(InputError, match="no objects"):
        plain.detect([])


def test_builtin_model_finds_each_class_in_its_mean_image():
    model = load_builtin_model("caltech")
    detections = ImageClassifier.load("caltech").detect(model.encoders[0].objects.mean_images)
    assert [(each[0].label, each[0].present) for each in detections] == [
        (name, True) for name in ("car", "face", "motorbike", "piano")
    ]
