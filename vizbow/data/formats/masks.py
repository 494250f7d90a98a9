"""Segmentation masks that are stored beside their images, and are not samples."""

import re
from dataclasses import replace

from vizbow.data.formats.file_tree import Directory, File
from vizbow.data.formats.names import get_specific_words, is_generic_name, parse_split_name

_MASK_WORD = r"(masks?|seg|segmentations?|gt|ground[-_ ]?truths?|trimaps?|labels?|annotations?)"
_MASK_AFFIX = re.compile(rf"[-_. ]{_MASK_WORD}([-_ ]?\d+)?$|^{_MASK_WORD}[-_. ]", re.IGNORECASE)
_MASK_DIRECTORY = re.compile(rf"(^|_){_MASK_WORD}$")


def remove_masks(directory: Directory) -> tuple[Directory, list[File]]:
    """Return a copy of the tree without its masks, and the masks.

    A name is not enough, because `mask` is also a class: the image that it belongs to must exist.
    """
    stems = {file.stem for file in directory.files if file.is_image}
    files: list[File] = []
    masks: list[File] = []
    for file in directory.files:
        image_stem = _MASK_AFFIX.sub("", file.stem)
        is_mask = image_stem != file.stem and image_stem in stems and file.is_image
        (masks if is_mask else files).append(file)
    subdirectories = []
    for subdirectory in directory.subdirectories:
        if _is_mask_directory(subdirectory, directory):
            masks += subdirectory.iterate_images()
        else:
            remainder, nested_masks = remove_masks(subdirectory)
            subdirectories.append(remainder)
            masks += nested_masks
    return replace(directory, files=files, subdirectories=subdirectories), masks


def _is_mask_directory(directory: Directory, parent: Directory) -> bool:
    words = get_specific_words(directory.name)
    if not _MASK_DIRECTORY.search("_".join(words)):
        return False
    masks = set(directory.iterate_images())
    images = [file for file in parent.iterate_images() if file not in masks]
    stems = {file.stem for file in images}
    paired_count = sum(_MASK_AFFIX.sub("", mask.stem) in stems for mask in masks)
    if 2 * paired_count <= len(masks):
        return False
    # Classes that number their files also share stems, so the structure must agree too.
    siblings = [child for child in parent.children if child is not directory]
    return (
        2 * sum(file.is_image for file in parent.files) > len(images)
        or bool(directory.child_names & parent.child_names)
        or (len(siblings) > 1 and paired_count >= len(images))
        or all(is_generic_name(sibling.name) for sibling in siblings)
        or any(
            get_specific_words(sibling.name) == words[:-1]
            and (words[-1] != "mask" or parse_split_name(sibling.name) is not None)
            and not sibling.name.isdigit()
            for sibling in siblings
        )
    )
