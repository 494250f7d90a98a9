"""Synthetic runs with known results, and a collection whose names look like markup."""

import io
from datetime import UTC, datetime

import numpy as np
from PIL import Image

from vizbow.data.loader import open_collection
from vizbow.evaluation.run import Run, Setup, TestImage
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset

MARKUP_CLASS_NAMES = ("$x$", "**x**", "001", "<b>", "=1+1")


def create_run(
    true_classes,
    predicted_classes,
    classes=None,
    name="run",
    first_image=0,
    collection="gone",
    **settings,
):
    """Image i has the class true_classes[i], and scores highest for predicted_classes[i]."""
    classes = classes or tuple(f"class {index}" for index in range(max(true_classes) + 1))
    noise = np.random.default_rng(0).random((len(true_classes), len(classes)))
    scores = np.eye(len(classes))[predicted_classes] + 0.5 * noise
    labels = [[label] for label in true_classes]
    return create_run_from_scores(scores, labels, classes, name, first_image, collection, settings)


def create_run_from_scores(
    scores, labels, classes, name="run", first_image=0, collection="gone", settings=()
):
    """`scores` is (images, classes), and `labels` lists each image's class indices."""
    test = [
        TestImage(
            name=f"{number}.jpg",
            digest=f"{number:012}",
            labels=image_labels,
            predicted=int(row.argmax()),
            scores=row.tolist(),
        )
        for number, (row, image_labels) in enumerate(zip(scores, labels, strict=True), first_image)
    ]
    recipe = apply_overrides(get_preset("scc"), dict(settings))
    return Run(
        name=name,
        created=datetime.now(UTC),
        collection=collection,
        classes=classes,
        test=test,
        setup=Setup(source="no such directory", recipe=recipe),
        multi_label=any(len(image_labels) != 1 for image_labels in labels),
        precision_kind="plain",
        training_digest="none",
        training_images=10,
        images=10 + len(test),
        skipped=(),
        dimensions=int(dict(settings).get("words", 1000)),
        features=1,
        max_side=100,
        seconds=1,
    )


def encode_png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def create_markup_named_files():
    """Return the (name, content) of four small photos in each of `MARKUP_CLASS_NAMES`."""
    items = open_collection("samples").items[::6]
    return [
        (f"{MARKUP_CLASS_NAMES[number // 4]}/*{number}*.png", encode_png(item.read(96)))
        for number, item in enumerate(items[:20])
    ]
