"""The two images that the current one is compared with."""

import numpy as np

from vizbow.data.collection import Item
from vizbow.inspection.thumbnails import shuffle_tiles
from vizbow.ui.state import view

_IMAGE_COUNT = 3
# A prime stride visits all classes, whose images are consecutive in a collection.
_STRIDE = 7919


def select_comparison_images(use_copies: bool, pair_index: int) -> dict[str, Item]:
    """Return by role the current image, one of its class and one of another class.

    With `use_copies`, or in too small a collection, rearranged copies take the last roles.
    """
    current = view.get_item()
    others = [] if use_copies else [item for item in view.get_collection().items if item != current]
    candidates_by_role = {
        "Same class" if current.label else "Another image": [
            item for item in others if item.label == current.label
        ],
        "Another class": [item for item in others if item.label != current.label],
    }
    items = {"This image": current}
    for role, candidates in candidates_by_role.items():
        if count := len(candidates):
            items[role] = candidates[(count // 2 + _STRIDE * (pair_index + 1)) % count]
    if missing_count := _IMAGE_COUNT - len(items):
        pixels = view.get_working_image(current).pixels
        copies = (
            ("Shifted", np.roll(pixels, pixels.shape[1] // 8, axis=1)),
            ("Shuffled", shuffle_tiles(pixels, abs(pair_index))),
        )
        for role, copy in copies[:missing_count]:
            items[role] = Item.from_pixels(copy, f"{current.name}, {role.lower()}", current.label)
    return items
