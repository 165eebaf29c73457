"""Class labels, as users type them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from textattack_cf.errors import UsageError, unknown

_number = re.compile(r"-?\d+(?:\.\d+)?")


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
    """A class by its name, however a file may spell that, or else by its number."""
    if label in names:
        return names.index(label)
    key, keys = _key(str(label)), list(map(_key, names))
    if key in keys:
        return keys.index(key)
    # Where the classes are named by numbers, such as stars, a number is never a position.
    if key.isdecimal() and int(key) < len(names) and not all(map(_number.fullmatch, keys)):
        return int(key)
    raise unknown("label", label, names)


def check_numbering(typed: Iterable[str | None], names: Sequence[str]) -> None:
    """Refuse labels such as 1/2 or -1/1 for named classes. Some would pass for positions."""
    keys = {_key(label) for label in typed if label and not isinstance(label, ClassNumber)}
    numbers = sorted(filter(_number.fullmatch, keys - set(map(_key, names))))
    fitting = {number for number in numbers if gold_label(number, names) in names}
    if fitting and len(fitting) < len(numbers) and "0" not in fitting:
        raise UsageError(
            f"The labels {', '.join(numbers[:8])} do not count from 0, so they do not say which of "
            f"{', '.join(names[:8])} they mean. Give them in the order of those classes with "
            "`label_names=`."
        )


def renamed(own: Sequence[str], given: Sequence[str] | None) -> list[str]:
    """A model's classes under the user's names, which go by position unless they are its own."""
    by_key = {_key(name): name for name in given or ()}
    if len(given or ()) != len(own) or by_key.keys() != set(map(_key, own)):
        return list(given or own)
    return [by_key[_key(name)] for name in own]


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


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    """Spreadsheets and pandas save 1 as 1.0 or as True."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip().removesuffix(".")
    whole = folded.removesuffix(".0") if _number.fullmatch(folded) else folded
    return {"true": "1", "false": "0"}.get(whole, whole)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, _key(name)))
