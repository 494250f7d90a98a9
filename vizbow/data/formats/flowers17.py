"""Flowers-17 (Nilsback and Zisserman) as distributed: 80 consecutive files a class in `jpg/`."""

import io
from pathlib import Path

lazy import scipy.io

from vizbow.data.collection import Part, Skipped
from vizbow.data.formats.listing import (
    OUTSIDE_REASON,
    Entry,
    Listing,
    is_inside,
    read_metadata_file,
)
from vizbow.errors import InputError

CLASSES = (
    "daffodil",
    "snowdrop",
    "lily_of_the_valley",
    "bluebell",
    "crocus",
    "iris",
    "tiger_lily",
    "tulip",
    "fritillary",
    "sunflower",
    "daisy",
    "coltsfoot",
    "dandelion",
    "cowslip",
    "buttercup",
    "windflower",
    "pansy",
)
_FOLD_COUNT = 3
_CLASS_SIZE = 80
_FILE_NAMES = [f"image_{number + 1:04}.jpg" for number in range(len(CLASSES) * _CLASS_SIZE)]
_PARTS_BY_PREFIX: frozendict[str, Part] = frozendict(trn="train", val="val", tst="test")


def find_flower_images(directory: Path) -> Path | None:
    """Return the image directory, if `directory` is the root of Flowers-17 or its `jpg/`."""
    if (directory / "jpg").is_dir() and find_splits_file(directory / "jpg"):
        return directory / "jpg"
    for image_directory in (directory / "jpg", directory):
        # Flowers-102 numbers its files with five digits, and other sets go on past the last.
        has_first_and_last = (image_directory / _FILE_NAMES[0]).is_file() and (
            image_directory / _FILE_NAMES[-1]
        ).is_file()
        if (
            has_first_and_last
            and not (image_directory / f"image_{len(_FILE_NAMES) + 1}.jpg").exists()
        ):
            return image_directory
    return None


def find_splits_file(image_directory: Path) -> Path | None:
    """Return the `datasplits.mat` in or beside `image_directory`, if there is one."""
    candidates = (image_directory.parent / "datasplits.mat", image_directory / "datasplits.mat")
    return next(filter(Path.is_file, candidates), None)


def list_flowers(image_directory: Path, fold: int, confined_to: Path | None) -> Listing:
    """List the images, with split `fold` of `datasplits.mat` if that file exists."""
    file = find_splits_file(image_directory)
    parts = _read_parts(file, fold % _FOLD_COUNT, confined_to) if file else {}
    listing = Listing(fold_count=_FOLD_COUNT if file else 1, layout="Flowers-17, 80 files a class")
    for index, name in enumerate(_FILE_NAMES):
        label, part = CLASSES[index // _CLASS_SIZE], parts.get(index + 1)
        if not is_inside(image_directory / name, confined_to):
            listing.skipped.append(Skipped(f"jpg/{name}", OUTSIDE_REASON))
        elif part or not file:
            listing.entries.append(Entry(f"jpg/{name}", image_directory / name, label, part))
        else:
            listing.skipped.append(Skipped(f"jpg/{name}", f"it is in no part of {file.name}"))
    return listing


def _read_parts(file: Path, fold: int, confined_to: Path | None) -> dict[int, Part]:
    """Map each 1-based image number to its part."""
    content = io.BytesIO(read_metadata_file(file, confined_to))
    keys = {f"{prefix}{fold + 1}": part for prefix, part in _PARTS_BY_PREFIX.items()}
    try:
        numbers = scipy.io.loadmat(content, variable_names=list(keys))
        return {int(number): part for key, part in keys.items() for number in numbers[key].flat}
    except Exception as error:  # SciPy has no one exception for a damaged file.
        raise InputError(f"{file.name} is damaged, or lacks {', '.join(keys)}.") from error
