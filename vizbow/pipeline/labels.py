"""Labels from Python: their validation, and their type, which a model file preserves."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vizbow.errors import InputError

type LabelType = Literal["str", "int", "float", "bool"]

_LABEL_TYPES: frozendict[str, LabelType] = frozendict(i="int", u="int", f="float", b="bool")


def validate_labels(y: ArrayLike, *, allow_continuous: bool = False) -> NDArray[Any]:
    """Return `y` as an array of shape (images,).

    Raises
    ------
    InputError
        If a label is missing (None, NaN, pandas.NA or blank text) or, without `allow_continuous`,
        is a number that is not whole.
    """
    # Without dtype=object, NaN in a list of strings would become the text "nan".
    array = np.asarray(y, dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not all(np.ndim(label) == 0 for label in array):
        raise InputError("y must be a sequence with exactly one label for each image.")
    values = [label.item() if isinstance(label, np.generic) else label for label in array]
    if missing := [index for index, label in enumerate(values) if _is_missing(label)]:
        count = "1 label is" if len(missing) == 1 else f"{len(missing):,} labels are"
        raise InputError(
            f"{count} missing, the first at index {missing[0]}. Label or remove those images."
        )
    continuous = [label for label in values if isinstance(label, float) and not label.is_integer()]
    if continuous and not allow_continuous:
        raise InputError(
            f"y has continuous values, such as {continuous[0]}. "
            "Class labels must be text, whole numbers or booleans."
        )
    labels = np.array(values)
    return labels + 0.0 if labels.dtype.kind == "f" else labels  # -0.0 and 0.0 are one class.


def get_label_type(labels: NDArray[Any]) -> LabelType:
    """Return the type with which `parse_labels` restores `labels` from text."""
    return _LABEL_TYPES.get(labels.dtype.kind, "str")


def parse_labels(names: Sequence[str], label_type: LabelType) -> NDArray[Any]:
    """Convert class names back to labels. Raises ValueError if one is not of `label_type`."""
    if label_type == "bool":
        return np.array([("False", "True").index(name) for name in names], bool)
    convert = {"str": str, "int": int, "float": float}[label_type]
    return np.array([convert(name) for name in names])


def _is_missing(label: object) -> bool:
    if isinstance(label, str | bytes):
        return not label.strip()
    # NaN and NaT differ from themselves, and a comparison with pandas.NA returns pandas.NA.
    return label is None or (label == label) is not True
