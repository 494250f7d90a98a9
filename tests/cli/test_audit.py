import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vizbow.data.collection import Item
from vizbow.data.loader import open_collection
from vizbow.inspection.copies import group_copies, measure_agreement

QUICK_RECIPE = "--preset", "bow", "--set", "words=40", "--set", "max_side=96"


def test_audit_reports_edited_copies_and_blank_images(vizbow, photos):
    original = min((photos / "monuments").iterdir())
    image = Image.open(original).convert("RGB")
    image.crop((60, 40, image.width - 40, image.height - 30)).save(photos / "fish/cropped.jpg")
    image.rotate(115, Image.BICUBIC, expand=True).save(photos / "monuments/rotated.jpg")
    Image.new("RGB", (200, 150), "grey").save(photos / "tools/blank.png")
    report = json.loads(vizbow("audit", photos, "--json", *QUICK_RECIPE).stdout)
    groups = [{Path(path).name for path in group} for group in report["near_duplicates"]]
    assert groups == [{original.name, "cropped.jpg", "rotated.jpg"}]
    assert report["blank_images"] == [str(photos / "tools/blank.png")]
    margins = [issue["margin"] for issue in report["label_issues"]]
    assert len(margins) == 20
    assert margins == sorted(margins)
    assert "1 group of near-duplicates with different labels." in report["notes"]


@pytest.mark.parametrize("is_blank", [False, True])
def test_audit_accepts_one_unlabelled_picture_and_its_copy(vizbow, photos, tmp_path, is_blank):
    (directory := tmp_path / "tiny").mkdir()
    image = Image.new("RGB", (9, 9)) if is_blank else Image.open(min((photos / "fish").iterdir()))
    image.save(directory / "a.png")
    shutil.copy(directory / "a.png", directory / "b.png")
    output = vizbow("audit", directory).stdout
    assert "a.png = b.png" in output
    assert "no labels" in output


def test_same_geometry_with_other_content_is_not_a_copy(photos):
    first, second = (Item.from_file(path).read() for path in sorted(photos.glob("monu*/*"))[:2])
    changed = first.copy()
    half = first.shape[1] // 2
    changed[:, half:] = Image.fromarray(second).resize((first.shape[1] - half, len(first)))
    points = np.random.default_rng(0).uniform(0, half, (12, 1, 2)).repeat(2, axis=1)
    item = Item.from_pixels(first)
    assert measure_agreement(item, Item.from_pixels(first // 2 + 60), points) > 0.95
    assert measure_agreement(item, Item.from_pixels(changed), points) < 0.7


def test_drawings_with_the_same_shapes_are_not_copies():
    items = open_collection("arrangement").items[::12]
    assert group_copies(items).tolist() == list(range(len(items)))
