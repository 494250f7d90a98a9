"""What the name of a directory or a table says about its content."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from vizbow.data.collection import Part

type Role = Literal["train", "trainval", "val", "eval", "test", "unlabeled"]

_ROLE_WORDS: dict[Role, str] = {
    "train": "train training trainings trn",
    "trainval": "trainval",
    "val": "val valid validation validate validating dev devel development",
    "eval": "eval evaluation",
    "test": "test tests testing tst holdout heldout",
    "unlabeled": "unlabeled unlabelled unsup unsupervised unsorted unseen unknown extra pred "
    "predict prediction predictions inference submission",
}
_ROLES = frozendict({word: role for role, words in _ROLE_WORDS.items() for word in words.split()})
_GENERIC_WORDS = frozenset(
    re.findall(
        r"\w+",
        "set sets data daten dataset datasets image images img imgs photo photos picture pictures "
        "pics file files dir folder split splits part batch fold seg jpg jpeg jpgs png tif raw "
        "all v input final public private resized sample samples example examples "
        "upload uploads",
    )
)
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TWO_WORD_ROLE = re.compile(r"(hold|held)[-_ ](out)")
_GENERIC_PATTERN, _ROLE_PATTERN = "|".join(sorted(_GENERIC_WORDS - {"v"})), "|".join(_ROLES)
_COMPOUND = re.compile(f"({_GENERIC_PATTERN})?({_ROLE_PATTERN})({_GENERIC_PATTERN})?")


class SplitName(NamedTuple):
    """A name that contains a split word."""

    role: Role
    qualifier: str
    """The words that are neither split words nor generic: "cars" in cars_train_images."""


def split_words(name: str) -> list[str]:
    """Return the lowercase words and numbers of `name`: train, set, 2 for TrainSet2."""
    text = _TWO_WORD_ROLE.sub(r"\1\2", _CAMEL_CASE_BOUNDARY.sub(" ", name).casefold())
    words: list[str] = []
    for word in _WORD.findall(text):
        compound = _COMPOUND.fullmatch(word)
        words += filter(None, compound.groups()) if compound else [word]
    return words


def get_specific_words(name: str) -> list[str]:
    """Return the words of `name` without numbers and generic words such as "images"."""
    return [word for word in split_words(name) if word not in _GENERIC_WORDS and not word.isdigit()]


def is_generic_name(name: str) -> bool:
    """Return whether `name` describes storage and not content, as images_part_1 does."""
    return not get_specific_words(name) and any(map(str.isalpha, name))


def parse_split_name(name: str) -> SplitName | None:
    """Return the split that `name` mentions, or None if it mentions none or several."""
    words = get_specific_words(name)
    roles = {_ROLES[word] for word in words if word in _ROLES}
    if roles == {"train", "val"}:
        roles = {"trainval"}
    elif "unlabeled" in roles:
        roles = {"unlabeled"}
    elif roles == {"test", "val"}:
        roles = {"test"}
    if len(roles) != 1:
        return None
    return SplitName(roles.pop(), "_".join(word for word in words if word not in _ROLES))


def find_role(names: Iterable[str]) -> Role | None:
    """Return the role of the last of `names` that mentions a split."""
    split_names = [split_name for name in names if (split_name := parse_split_name(name))]
    return split_names[-1].role if split_names else None


def resolve_part(role: Role | None, all_roles: set[Role]) -> Part | None:
    """Return the part that `role` has among `all_roles`, or None if it has none."""
    match role:
        case "trainval":
            return None if "train" in all_roles else "train"
        case "eval":
            return "test" if "val" in all_roles and "test" not in all_roles else "val"
        case "unlabeled":
            return None
        case _:
            return role
