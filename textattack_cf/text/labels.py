"""Class labels, as users type them."""

from __future__ import annotations

from collections.abc import Sequence

from textattack_cf.errors import UsageError, unknown


def find_label(label: str | int, names: Sequence[str]) -> int:
    """A class by its name, in any letter case, or else by its number."""
    typed = str(label).strip()
    if typed in names:
        return names.index(typed)
    folded = [name.casefold() for name in names]
    if typed.casefold() in folded:
        return folded.index(typed.casefold())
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
    try:
        return None if typed is None else names[find_label(typed, names)]
    except UsageError:
        return typed
