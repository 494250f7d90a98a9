"""Trees that contain the same classes several times: as nested copies, batches or versions."""

from vizbow.data.formats.file_tree import Directory
from vizbow.data.formats.names import get_specific_words, is_generic_name
from vizbow.data.formats.split_directories import contains_classes, get_class_names, skip_wrappers
from vizbow.data.formatting import format_examples
from vizbow.errors import InputError

_VERSION_WORDS = frozenset(
    {"aug", "augmented", "color", "colour", "cropped", "gray", "grayscale", "grey", "greyscale"}
    | {"original", "preprocessed", "processed", "segmented"}
)


def find_repeated_classes(parent: Directory) -> list[Directory]:
    """Return the class directories of `parent` if some of its children only repeat the classes.

    Equal subdirectories alone do not show that: cat/ and dog/ may both have indoor/ and outdoor/.

    Raises
    ------
    InputError
        If the children are versions of one data set, such as color/ and grayscale/.
    """
    containers = [child for child in parent.children if contains_classes(child)]
    if len(set(map(get_class_names, containers))) != 1:
        return []
    direct_classes = [child for child in parent.children if child not in containers]
    inner_classes = [inner for child in containers for inner in skip_wrappers(child).children]
    if direct_classes:
        is_repeated = {child.name for child in direct_classes} == get_class_names(containers[0])
        return direct_classes + inner_classes if is_repeated else []
    if len(containers) < 2:
        return []
    words = [get_specific_words(child.name) for child in containers]
    if any(words) and all(not names or not _VERSION_WORDS.isdisjoint(names) for names in words):
        raise InputError(
            f"{parent.name} contains several versions of one data set: "
            f"{format_examples([child.name for child in containers])}. Open one of them."
        )
    return inner_classes if any(is_generic_name(child.name) for child in containers) else []
