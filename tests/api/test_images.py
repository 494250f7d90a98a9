import pickle
import warnings

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image
from sklearn.model_selection import cross_val_score, train_test_split

from vizbow import (
    BagOfWords,
    ImageClassifier,
    InputError,
    extract_dense_sift,
    load_split,
    read_image,
)
from vizbow.api.images import open_images
from vizbow.data.collection import Item


def test_split_image_opens_upright_in_pillow_and_numpy(photos):
    for path in photos.glob("*/*"):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 6
        Image.open(path).convert("RGB").resize((90, 70)).save(path, "JPEG", exif=exif)
    image = pickle.loads(pickle.dumps(load_split(photos)[0][0]))
    expected = np.rot90(np.asarray(Image.open(image.path)), -1)
    assert image.size == Image.open(image).size == (70, 90)
    for pixels in np.asarray(image), Image.open(image), read_image(image), read_image(image.path):
        assert np.array_equal(pixels, expected)
    assert np.asarray(image, float).dtype == float


def test_splitters_and_tables_do_not_decode_split_images(split, monkeypatch):
    train, _, labels, _ = split
    with monkeypatch.context() as patch:
        patch.delattr(Item, "read")
        first, second = train_test_split(train, stratify=labels, random_state=0)
        assert {*first, *second} == set(train)
        assert len(open_images(pd.DataFrame({"image": train}))) == len(train)
    assert len(cross_val_score(ImageClassifier(words=8, max_side=64), train, labels, cv=2)) == 2


def test_one_column_tables_equal_lists(split, classifier):
    paths = [str(image.path) for image in split[1][:4]]
    series, expected = pd.Series(paths, index=[7, 3, 9, 1]), classifier.decision_function(paths)
    for images in series, series.to_frame("file"), np.array(paths)[:, None]:
        assert np.array_equal(classifier.decision_function(images), expected)
    with pytest.raises(InputError, match=r"shape \(4, 2\).*one column"):
        classifier.predict(pd.DataFrame({"file": paths, "label": "fish"}))


def test_descriptor_matrices_are_not_taken_for_grey_images(split):
    grey = cv2.cvtColor(np.asarray(split[0][0]), cv2.COLOR_RGB2GRAY)
    dense = extract_dense_sift(grey)[1]
    sift = cv2.SIFT.create().detectAndCompute(grey, None)[1]
    for descriptors in dense, dense[:128], np.sqrt(sift / sift.sum(1)[:, None]), sift.astype("u1"):
        with pytest.raises(InputError, match=r"X\[0\].* descriptors.*register_extractor"):
            BagOfWords().fit([descriptors])
    with pytest.raises(InputError, match="matrix of descriptors"):
        BagOfWords().fit(dense)
    binary = cv2.ORB.create().detectAndCompute(grey, None)[1]
    for descriptors in binary, np.random.default_rng(0).normal(size=(300, 64)):
        with pytest.warns(UserWarning, match="resembles descriptors") as records:
            open_images([descriptors] * 2)
        assert [record.filename for record in records] == [__file__]


def test_grey_images_of_a_descriptors_width_are_accepted(split):
    greys = [np.asarray(Image.open(image).convert("L").resize((128, 90))) for image in split[0]]
    noise = np.random.default_rng(0).random((90, 128, 1))
    with warnings.catch_warnings(action="error"):
        items = open_images([*greys, greys[0] / 255, np.full((90, 128), 45, np.uint8), noise])
    assert {item.size for item in items} == {(128, 90)}


def test_read_image_reduces_and_names_a_bad_input(split, tmp_path):
    assert max(read_image(str(split[0][0].path), max_side=50).shape) == 50
    with pytest.raises(InputError, match=r"absent\.png: there is no such file"):
        read_image(tmp_path / "absent.png")
    with pytest.raises(InputError, match="max_side is -1"):
        read_image(split[0][0], -1)
