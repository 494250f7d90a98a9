"""The teaching set `objects`, and the built-in model that was learned from it."""

from functools import cache

from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.inspection.objects import ObjectCatalogue
from vizbow.inspection.posed_images import select_class_items
from vizbow.storage.builtin_models import load_builtin_model


@cache
def load_split():
    return split_collection(open_collection("objects"))


@cache
def load_catalogue():
    model = load_builtin_model("drawings")
    return ObjectCatalogue(model.encoders[0], model.classes, load_split().train)


def select_test_items(label, count):
    return select_class_items(load_split().test, label, count)
