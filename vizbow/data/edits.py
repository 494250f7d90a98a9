"""Edits of a collection's labels and members. They never modify its files."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from vizbow.data.class_names import fold_class_name, sort_class_names
from vizbow.data.collection import Collection, Item, normalise_name
from vizbow.errors import InputError

MAX_CLASS_NAME_LENGTH = 80
NO_LABEL = ""


@dataclass(frozen=True)
class ImageEdit:
    """The edit of one image. `digest` identifies it, and `name` distinguishes identical copies."""

    digest: str
    name: str
    label: str | None = None
    """None keeps the source's label, and `NO_LABEL` removes it."""
    excluded: bool = False


@dataclass(frozen=True)
class AddedImage:
    """An image that is stored with the edits."""

    name: str
    file_name: str


@dataclass(frozen=True)
class Edits:
    """One state of the edits, relative to the unedited collection."""

    source: str
    """The unedited collection: `built-in:NAME`, or a path that may be relative to the edit file."""
    classes: tuple[str, ...] = ()
    """The order in which classes are edited. It includes those without images."""
    images: tuple[ImageEdit, ...] = ()
    added: tuple[AddedImage, ...] = ()


def match_edits(edits: Edits, items: Sequence[Item]) -> dict[str, ImageEdit]:
    """Map item names to their edits. The edit of a renamed file is matched by digest alone."""
    remaining = {(edit.digest, edit.name): edit for edit in edits.images}
    matches = {
        item.name: edit for item in items if (edit := remaining.pop((item.digest, item.name), None))
    }
    edits_by_digest = defaultdict(list)
    for edit in reversed(remaining.values()):
        edits_by_digest[edit.digest].append(edit)
    for item in items:
        if item.name not in matches and (candidates := edits_by_digest.get(item.digest)):
            matches[item.name] = candidates.pop()
    return matches


def partition_items(edits: Edits, items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Return the included and the excluded `items`, both with their edited labels."""
    matches, included, excluded = match_edits(edits, items), list[Item](), list[Item]()
    for item in items:
        edit = matches.get(item.name)
        keeps_label = edit is None or edit.label is None or item.tags is not None
        edited_item = replace(item, label=edit.label or None) if edit and not keeps_label else item
        (excluded if edit and edit.excluded else included).append(edited_item)
    return included, excluded


@dataclass(frozen=True)
class Editor:
    """Derives the next state of `edits`. Each operation returns a new editor."""

    base: Collection
    """The unedited collection, with the added images."""
    edits: Edits

    def list_classes(self) -> tuple[str, ...]:
        """Return the classes in editing order, with those that have no image."""
        labels = (item.label for item in partition_items(self.edits, self.base.items)[0])
        return tuple(dict.fromkeys([*self.edits.classes, *sort_class_names(filter(None, labels))]))

    def list_excluded(self) -> list[Item]:
        """Return the items that the edits exclude from the collection."""
        return partition_items(self.edits, self.base.items)[1]

    def add_class(self, name: str) -> Editor:
        """Append an empty class, unless it exists."""
        return self._replace_classes([*self.list_classes(), self._resolve_label(name)])

    def relabel_images(self, items: Iterable[Item], label: str) -> Editor:
        """Move `items` to the class `label`, which is created if necessary."""
        label = self._resolve_label(label)
        return self.add_class(label)._update_images(items, label=label, excluded=False)

    def set_excluded(self, items: Iterable[Item], *, excluded: bool) -> Editor:
        """Exclude or restore `items`. Raise InputError if no image would remain."""
        editor = self._update_images(items, excluded=excluded)
        if len(editor.list_excluded()) == len(self.base.items):
            raise InputError("A collection needs at least one image that is not excluded.")
        return editor

    def rename_class(self, old_name: str, new_name: str) -> Editor:
        """Rename a class. If `new_name` is another class, the two are merged."""
        new_name = self._resolve_label(new_name, ignored=old_name)
        classes = [new_name if name == old_name else name for name in self.list_classes()]
        editor = self._update_images(self._list_members(old_name), label=new_name)
        return editor._replace_classes(classes)

    def remove_class(self, name: str) -> Editor:
        """Remove a class. Its images remain, without a label."""
        classes = [other for other in self.list_classes() if other != name]
        editor = self._update_images(self._list_members(name), label=NO_LABEL)
        return editor._replace_classes(classes)

    def assign_groups(self, groups: Mapping[str, Sequence[Item]]) -> Editor:
        """Make each of `groups` a class, and remove the classes that this leaves empty."""
        editor = self
        for label, items in groups.items():
            editor = editor.relabel_images(items, label)
        emptied = self._collect_labels() - editor._collect_labels()
        return editor._replace_classes(n for n in editor.list_classes() if n not in emptied)

    def add_images(self, files: Mapping[str, Item], label: str | None) -> Editor:
        """Add the items of `files`, by stored file name. An image that is present is relabelled."""
        items_by_digest = {item.digest: item for item in self.base.items}
        names, added = {item.name for item in self.base.items}, list(self.edits.added)
        new_items = []
        for file_name, item in files.items():
            if item.digest not in items_by_digest:
                name = f"added/{item.name}"
                name = f"added/{item.digest[:8]}-{item.name}" if name in names else name
                names.add(name)
                added.append(AddedImage(name, file_name))
                new_items.append(items_by_digest.setdefault(item.digest, replace(item, name=name)))
        base = replace(self.base, items=(*self.base.items, *new_items))
        editor = Editor(base, replace(self.edits, added=tuple(added)))
        items = [items_by_digest[item.digest] for item in files.values()]
        if label is None:
            self._check_single_label()
            return editor.set_excluded(items, excluded=False)
        return editor.relabel_images(items, label)

    def _check_single_label(self) -> None:
        if self.base.multi_label:
            raise InputError("In a multi-label collection, images can only be excluded.")

    def _resolve_label(self, text: str, ignored: str | None = None) -> str:
        """Return the class that `text` spells in any letter case, or else a valid new name."""
        self._check_single_label()
        classes = [name for name in self.list_classes() if name != ignored]
        if text in classes:
            return text
        name = normalise_name(" ".join(text.split()))
        if not 1 <= len(name) <= MAX_CLASS_NAME_LENGTH or min(name) < " ":
            raise InputError(f"A class name has 1 to {MAX_CLASS_NAME_LENGTH} printable characters.")
        return {fold_class_name(other): other for other in classes}.get(fold_class_name(name), name)

    def _collect_labels(self) -> set[str | None]:
        return {item.label for item in partition_items(self.edits, self.base.items)[0]}

    def _list_members(self, label: str) -> list[Item]:
        included, excluded = partition_items(self.edits, self.base.items)
        return [item for item in (*included, *excluded) if item.label == label]

    def _replace_classes(self, classes: Iterable[str]) -> Editor:
        return Editor(self.base, replace(self.edits, classes=tuple(dict.fromkeys(classes))))

    def _update_images(
        self, items: Iterable[Item], *, label: str | None = None, excluded: bool | None = None
    ) -> Editor:
        keys = {(item.digest, item.name) for item in items}
        digests = {digest for digest, _ in keys}
        matches = match_edits(self.edits, self.base.items)
        # The edits of missing files are kept, because the files may return.
        images = list(set(self.edits.images).difference(matches.values()))
        for item in self.base.items:
            # Identical copies are recorded too, so that none is later taken for a renamed file.
            if item.digest in digests or item.name in matches:
                edit = replace(matches.get(item.name, ImageEdit(item.digest, "")), name=item.name)
                if (item.digest, item.name) in keys:
                    edit = replace(
                        edit,
                        label=edit.label if label is None else label,
                        excluded=edit.excluded if excluded is None else excluded,
                    )
                images.append(edit)
        images.sort(key=lambda edit: (edit.digest, edit.name))
        return Editor(self.base, replace(self.edits, images=tuple(images)))
