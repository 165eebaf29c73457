"""Class labels, as users type them."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from textattack_cf.errors import UsageError, unknown


class ClassNumber(str):
    """A label that a data set stores as a number, with the names of that data set's classes."""

    classes: Sequence[str]

    @classmethod
    def of(cls, number: int, classes: Sequence[str]) -> ClassNumber:
        label = cls(number)
        label.classes = classes
        return label

    @property
    def name(self) -> str:
        return self.classes[int(self)]


def find_label(label: str | int, names: Sequence[str]) -> int:
    """A class by its name, in any letter case, or else by its number."""
    typed = str(label).strip()
    if typed in names:
        return names.index(typed)
    folded = [_folded(name) for name in names]
    if _folded(typed) in folded:
        return folded.index(_folded(typed))
    number = typed.removesuffix(".0")  # as spreadsheets and pandas save whole numbers
    if number in names:
        return names.index(number)
    # Where the classes are named by numbers, such as stars, a number is never a position.
    if number.isdecimal() and int(number) < len(names) and not all(map(str.isdecimal, names)):
        return int(number)
    raise unknown("label", label, names)


def pick_label(label: str | None, names: Sequence[str]) -> int:
    if label is None:
        raise UsageError(
            "The model's scores do not add up to 1, so it is multi-label. Name the label to flip "
            f"with `target=`: one of {', '.join(names)}."
        )
    return find_label(label, names)


def absent_present(label: str) -> list[str]:
    return [f"not {label}", label]


def check_label_count(names: Sequence[str], classes: int) -> None:
    if len(set(names)) != classes or len(names) != classes:
        raise UsageError(
            f"The model has {classes} classes, but the label names are {', '.join(names)}. Give "
            "one distinct name for each with `label_names=`."
        )


def gold_label(typed: str | None, names: Sequence[str]) -> str | None:
    """A file's label by the model's name for it, or as typed if the model has no such class."""
    if isinstance(typed, ClassNumber) and names:
        return _matched(tuple(typed.classes), tuple(names)).get(typed.name, typed.name)
    try:
        return None if typed is None else names[find_label(typed, names)]
    except UsageError:
        return typed


@lru_cache(maxsize=8)
def _matched(classes: tuple[str, ...], names: tuple[str, ...]) -> dict[str, str]:
    """A data set's classes by a model's names: by name or abbreviation, and the rest in order."""
    found = {}
    for theirs in classes:
        keys = [(name, *sorted([_letters(name), _letters(theirs)], key=len)) for name in names]
        alike = [name for name, short, long in keys if short == long] or [
            name for name, short, long in keys if len(short) > 2 and long.startswith(short)
        ]
        if len(alike) == 1:
            found[theirs] = alike[0]
    if found and len(classes) != len(names):
        return found
    free = (name for name in names if name not in found.values())
    return found | dict(zip((c for c in classes if c not in found), free, strict=False))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, _folded(name)))
