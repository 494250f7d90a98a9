"""PASCAL VOC as distributed: `JPEGImages/`, `Annotations/`, and the lists in `ImageSets/`.

There is a list for each class and part. Main lists read `id label`, and their sample is the image.
Action lists read `id object label`, and their sample is the box of that object, a person.
A copy that has no lists is labelled from its annotations, as the Main lists were.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from vizbow.data.collection import Box, Part, PrecisionKind, Skipped, normalise_name
from vizbow.data.formats.listing import (
    OUTSIDE_REASON,
    Entry,
    Listing,
    check_file_count,
    is_inside,
    read_metadata_file,
    read_text,
)
from vizbow.errors import InputError

type _Sample = tuple[str, int]
"""An image's id, and an object's number from 1, or 0 for the whole image."""
type _Tags = dict[_Sample, dict[str, int]]

_YEAR_IN_NAME = re.compile(r"VOC[-_ ]?(20[01][0-9])", re.IGNORECASE)
_YEAR_IN_ID = re.compile(r"(20[01][0-9])_[0-9]+")
_LAST_11_POINT_YEAR = 2009


def find_voc_lists(directory: Path) -> Path | None:
    """Return `directory` if it contains VOC lists, or else its Main or Action directory."""
    if directory.parent.name == "ImageSets" and directory.name in ("Main", "Action"):
        return directory
    tasks = (directory / "ImageSets" / "Main", directory / "ImageSets" / "Action")
    return next(filter(Path.is_dir, tasks), None)


def list_voc(list_directory: Path, confined_to: Path | None) -> Listing:
    """List the samples of an `ImageSets/Main` or `ImageSets/Action` directory."""
    root = list_directory.parent.parent
    parts: dict[Part, _Tags] = {
        "train": _read_tags(list_directory, "train", confined_to)
        or _read_tags(list_directory, "trainval", confined_to),
        "val": _read_tags(list_directory, "val", confined_to),
        "test": _read_tags(list_directory, "test", confined_to),
    }
    # From 2008 on the test labels are withheld, and every line of a test list says 0.
    if not any(any(tags.values()) for tags in parts["test"].values()):
        del parts["test"]
    samples = {sample for tags in parts.values() for sample in tags}
    if not samples:
        raise InputError(f"ImageSets/{list_directory.name} has no lists such as person_train.txt.")
    check_file_count(len(samples), root.name)

    listing = Listing(average_precision="voc2010", layout=f"PASCAL VOC {list_directory.name} lists")
    if list_directory.name == "Main":  # The Action task began in 2010.
        year = _parse_year(root.name) or _infer_year(image for image, _ in samples)
        listing.average_precision = _get_precision_kind(year)
    for part, tags_by_sample in parts.items():
        for (image, number), tags in tags_by_sample.items():
            path = root / "JPEGImages" / f"{image}.jpg"
            name = _get_item_name(path) + (f"#{number}" if number else "")
            try:
                if not is_inside(path, confined_to):
                    raise InputError(OUTSIDE_REASON)
                box = _read_box(root, image, number, confined_to) if number else None
            except InputError as error:
                listing.skipped.append(Skipped(name, str(error).rstrip(".")))
            else:
                listing.entries.append(Entry(name, path, None, part, box, frozendict(tags)))
    if list_directory.name == "Action":
        listing.entries = _convert_to_single_labels(listing.entries)
    return listing


def is_annotated(directory: Path) -> bool:
    """Return whether `directory` contains VOC images and annotations."""
    return (directory / "JPEGImages").is_dir() and (directory / "Annotations").is_dir()


def list_annotated(root: Path, confined_to: Path | None) -> Listing:
    """Label images by their objects. A class with only difficult objects is ignored."""
    images = sorted((root / "JPEGImages").glob("[!.]*"))
    check_file_count(len(images), root.name)
    precision_kind = _get_precision_kind(_parse_year(root.name))
    listing, tags_by_path = (
        Listing(average_precision=precision_kind, layout="PASCAL VOC annotations"),
        {},
    )
    for path in images:
        try:
            if not is_inside(path, confined_to):
                raise InputError(OUTSIDE_REASON)
            objects = _read_objects(root, path.stem, confined_to)
        except InputError as error:
            listing.skipped.append(Skipped(_get_item_name(path), str(error).rstrip(".")))
            continue
        tags = tags_by_path[path] = dict[str, int]()
        for element in objects:
            if name := normalise_name(element.findtext("name", "").strip()):
                is_difficult = element.findtext("difficult", "").strip() == "1"
                tags[name] = max(tags.get(name, 0), int(not is_difficult))
    absent_tags = dict.fromkeys(
        sorted({name for tags in tags_by_path.values() for name in tags}), -1
    )
    listing.entries = [
        Entry(_get_item_name(path), path, tags=frozendict(absent_tags | tags))
        for path, tags in tags_by_path.items()
    ]
    return listing


def _parse_year(directory_name: str) -> int | None:
    match = _YEAR_IN_NAME.search(directory_name)
    return int(match[1]) if match else None


def _infer_year(image_ids: Iterable[str]) -> int | None:
    """Return the latest year in `image_ids`: each release adds to the previous ones."""
    years = []
    for image_id in image_ids:
        if match := _YEAR_IN_ID.fullmatch(image_id):
            years.append(int(match[1]))
        elif image_id.isdigit():  # Only 2007 uses bare numbers.
            years.append(2007)
        else:
            return None
    return max(years)


def _get_precision_kind(year: int | None) -> PrecisionKind:
    return "voc2007" if year and year <= _LAST_11_POINT_YEAR else "voc2010"


def _get_item_name(image: Path) -> str:
    return f"JPEGImages/{normalise_name(image.name)}"


def _convert_to_single_labels(entries: list[Entry]) -> list[Entry]:
    """Replace tags with labels, which allow a confusion matrix, if each box has one action."""
    labelled = []
    for entry in entries:
        match [(name, tag) for name, tag in (entry.tags or {}).items() if tag != -1]:
            case [(name, 1)]:
                labelled.append(replace(entry, label=name, tags=None))
            case _:
                return entries
    return labelled


def _read_tags(list_directory: Path, part: str, confined_to: Path | None) -> _Tags:
    tags: _Tags = defaultdict(dict)
    line_format = "id object label" if list_directory.name == "Action" else "id label"
    for file in sorted(list_directory.glob(f"[!.]*_{part}.txt", case_sensitive=False)):
        name = normalise_name(file.stem.rpartition("_")[0])
        for number, line in enumerate(read_text(file, confined_to).splitlines(), 1):
            match line.split():
                case []:
                    pass
                case [image, "1" | "0" | "-1" as tag] if list_directory.name == "Main":
                    tags[image, 0][name] = int(tag)
                case [image, person, "1" | "0" | "-1" as tag] if (
                    list_directory.name == "Action"
                    and re.fullmatch("0{0,5}[1-9][0-9]{0,5}", person)
                ):
                    tags[image, int(person)][name] = int(tag)
                case _:
                    raise InputError(
                        f"{file.name}, line {number} should read '{line_format}', with a label of "
                        f"1, 0 or -1, and reads {line.strip()[:60]!r}."
                    )
    return tags


def _read_objects(root: Path, image: str, confined_to: Path | None) -> list[ElementTree.Element]:
    content = read_metadata_file(root / "Annotations" / f"{image}.xml", confined_to)
    try:
        return ElementTree.fromstring(content).findall("object")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{image}.xml is damaged ({error})") from error


def _read_box(root: Path, image: str, number: int, confined_to: Path | None) -> Box:
    """VOC counts pixels from 1, and includes both ends."""
    objects = _read_objects(root, image, confined_to)
    try:
        left, top, right, bottom = (
            round(float(objects[number - 1].findtext(f"bndbox/{side}", "")))
            for side in ("xmin", "ymin", "xmax", "ymax")
        )
    except (IndexError, ValueError, OverflowError) as error:
        raise InputError(f"{image}.xml has no box for object {number}") from error
    return left - 1, top - 1, right, bottom
