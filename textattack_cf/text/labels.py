"""Match the labels that users type, or that files hold, to a model's class names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from textattack_cf.errors import UsageError, names_of, unknown

_number = re.compile(r"-?\d+(?:\.\d+)?")
# Any number in a name. A hyphen is a minus sign in "score -1", but not in "tier-1".
_number_in_name = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?")
# A number that is a word of its own, as in "4 stars" but not "w2".
_number_as_word = re.compile(rf"(?<![^\W_]){_number.pattern}(?![^\W_])")

# The name of the second class, until a function that returns only its top label has named one.
UNSEEN = "another label"


class DiscoveredNames(list[str]):
    """Class names in the order in which a function happened to give them, which means nothing."""


class ClassNumber(str):
    """A label that a data set stores as a number, with the names of that data set's classes."""

    classes: Sequence[str]

    @classmethod
    def of(cls, number: int, classes: Sequence[str]) -> ClassNumber:
        """Return the label for the class at position `number` of `classes`."""
        label = cls(number)
        label.classes = classes
        return label

    @property
    def name(self) -> str:
        """The data set's name for the class."""
        return self.classes[int(self)]


def find_label(label: str | int, names: Sequence[str]) -> int:
    """Return the position of a class, given its name in any usual spelling, or a number.

    Where the classes are named by numbers, as in "4 stars", a number means the class that holds
    it. Only otherwise is it a position, counted from 0.
    """
    if label in names:
        return names.index(label)
    key, keys = _label_key(str(label)), list(map(_label_key, names))
    if key in keys:
        return keys.index(key)
    if _number.fullmatch(key):
        if numbers := _class_numbers(tuple(names)):
            holders = [at for at, own in enumerate(numbers) if float(key) in own]
            if len(holders) == 1:
                return holders[0]
        elif key.isdecimal() and int(key) < len(names):
            return int(key)
    raise unknown("label", label, names)


def check_numbering(
    typed: Iterable[str | None], names: Sequence[str], *, is_sample: bool = False
) -> None:
    """Refuse gold numbers that may be counted otherwise than the model's classes.

    Labels such as -1/0/1 do not say which of three named classes each one is, and nor do 0 to 4 for
    the classes "1 star" to "5 stars". A number that is a class's whole name is never in doubt.

    Args:
        typed: The gold labels as the input has them.
        names: The model's class names.
        is_sample: Whether these are only a few rows, which may lack a 0 by chance.
    """
    keys = {_label_key(label) for label in typed if label and not isinstance(label, ClassNumber)}
    numbers = sorted(filter(_number.fullmatch, keys - set(map(_label_key, names))), key=float)
    matched = [number for number in numbers if gold_label(number, names) in names]
    if _class_numbers(tuple(names)):
        # If every class has its number, the others are classes that the model lacks.
        is_doubtful = matched != numbers and len(matched) < len(names)
        fault = "are not all numbers of classes"
    elif isinstance(names, DiscoveredNames) and not _surely_sorted(names, is_sample):
        is_doubtful, fault = True, "are numbers, and the model's classes have no order"
    else:
        # With two classes, a 1 alone means "true".
        may_count_from_one = "0" not in matched and len(names) > 2 and not is_sample
        is_doubtful = matched != numbers or may_count_from_one
        fault = f"do not count from 0 to {len(names) - 1}"
    if matched and is_doubtful:
        raise UsageError(
            f"The labels {', '.join(numbers[:8])} {fault}, so they do not say which of "
            f"{names_of(names[:8])} they mean. Write the classes' names in the input, or give its "
            "numbers in the order of those classes with `label_names=`."
        )


def _surely_sorted(names: Sequence[str], is_sample: bool) -> bool:
    """Test whether names are in alphabetical order, which is how scikit-learn numbers classes."""
    seen = [name for name in names if name != UNSEEN]
    return seen == sorted(seen) and (is_sample or UNSEEN not in names)


@lru_cache(maxsize=8)
def _class_numbers(names: tuple[str, ...]) -> list[set[float]]:
    """Return the numbers in each class's name, or nothing if the classes are not numbered."""
    numbers = [set(map(float, _number_in_name.findall(_label_key(name)))) for name in names]
    if all(numbers):
        return numbers
    # A scale may have a class with no number, such as "unrated". "w2" and "top 40" are no scale.
    words = [set(map(float, _number_as_word.findall(_label_key(name)))) for name in names]
    is_scale = any(abs(number) <= len(names) for own in words for number in own)
    return words if is_scale else []


def renamed(own: Sequence[str], given: Sequence[str] | None) -> list[str]:
    """Return a model's class names, `own`, under the names that the user has `given`.

    The given names go by position, unless they are the model's own names in another order.
    """
    by_key = {_label_key(name): name for name in given or ()}
    if len(given or ()) != len(own) or by_key.keys() != set(map(_label_key, own)):
        return list(given or own)
    return [by_key[_label_key(name)] for name in own]


def match_spelling(names: Sequence[str], others: Sequence[str]) -> list[str]:
    """Return the names, each in the spelling that `others` have for it, if they have it."""
    spelling = {_label_key(name): name for name in others if name not in names}
    return [name if name in others else spelling.get(_label_key(name), name) for name in names]


def binary_classes(label: str) -> list[str]:
    """Return the two class names for one label of a multi-label model: `not X` and `X`."""
    return [f"not {label}", label]


def are_binary_classes(names: Sequence[str]) -> bool:
    """Test whether class names are those that `binary_classes` gives for some label."""
    return len(names) == 2 and list(names) == binary_classes(names[1])


def check_label_count(names: Sequence[str], classes: int) -> None:
    """Raise a `UsageError` unless there is one distinct name for each class."""
    if len(set(names)) != classes or len(names) != classes:
        raise UsageError(
            f"The model has {classes} classes, but the label names are {names_of(names)}. Give "
            "one distinct name for each with `label_names=`."
        )


def gold_label(typed: str | None, names: Sequence[str]) -> str | None:
    """Return the model's name for a file's label, or the label as typed if it has none."""
    if isinstance(typed, ClassNumber) and names:
        return _match_classes(tuple(typed.classes), tuple(names)).get(typed.name, typed.name)
    try:
        return None if typed is None else names[find_label(typed, names)]
    except UsageError:
        return typed


@lru_cache(maxsize=8)
def _match_classes(classes: tuple[str, ...], names: tuple[str, ...]) -> dict[str, str]:
    """Map a data set's classes to a model's names: by name or abbreviation, the rest in order."""
    found = {}
    for theirs in classes:
        same = [name for name in names if _letters(name) == _letters(theirs)]
        alike = same or [name for name in names if _one_abbreviates_other(name, theirs)]
        if len(alike) == 1:
            found[theirs] = alike[0]
    if found and len(classes) != len(names):
        return found
    if len(found) < len(classes):  # "1" of the classes 1 and 2 is not "1" of the classes 0 and 1.
        found = {theirs: name for theirs, name in found.items() if not theirs.isdecimal()}
    free = (name for name in names if name not in found.values())
    return found | dict(zip((c for c in classes if c not in found), free, strict=False))


def _one_abbreviates_other(one: str, other: str) -> bool:
    short, long = sorted([_letters(one), _letters(other)], key=len)
    return len(short) > 2 and long.startswith(short)


@lru_cache(maxsize=4096)
def _label_key(name: str) -> str:
    """Return a label in a standard spelling, in which 1, 1.0, +1 and True are the same."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip().removesuffix(".")
    folded = folded.removeprefix("__label__")  # fastText's prefix
    signed = folded.replace("−", "-").removeprefix("+")
    whole = signed.removesuffix(".0") if _number.fullmatch(signed) else folded
    return {"true": "1", "false": "0"}.get(whole, whole)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, _label_key(name)))
