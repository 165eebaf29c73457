"""The error that ends a run, as opposed to one that spoils a single row."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable, Sequence

# A message quotes users' text, which must come through as it is.
_QUOTED_OR_KEYWORD = re.compile(r"“[^”]*”|(?<!\w)'[^']*'(?!\w)|`([a-z_]+)=([^`]*)`")
_OTHER_FLAGS = {"format": "input_format", "text_columns": "text_column"}


class UsageError(ValueError):
    """Something that the user must put right. The message is one line, and names the fix.

    It names a setting as a keyword in backticks, `label_names=`, which a command shows as a flag.
    """


def refuse_to_replace(input_name: str | None, output: str | os.PathLike[str]) -> None:
    """Raise a `UsageError` if the file that a run would write is the one that it reads."""
    if input_name and os.path.realpath(input_name) == os.path.realpath(output):
        raise UsageError("The output would replace the input. Name another `output=`.")


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not one of `known`."""
    choices = list(known)
    close = difflib.get_close_matches(str(name), choices, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return UsageError(f"Unknown {kind} {name!r}.{guess} Choose from: {names_of(choices)}.")


def names_of(names: Iterable[str]) -> str:
    """List labels or columns in a message. One that could pass for a keyword is quoted."""
    return ", ".join(f"“{name}”" if "`" in name else name for name in names)


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside one of ours."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__


def with_flags(message: str, arguments: Sequence[str] = ()) -> str:
    """Reword a message for the command line: each `some_keyword=value` becomes its flag.

    The user's own words are left alone: what stands in quotation marks, and anything that is part
    of one of the command's `arguments`, such as a path.
    """

    def flag(match: re.Match[str]) -> str:
        keyword, value = match.groups()
        if keyword is None or any(match[0] in argument for argument in arguments):
            return match[0]
        name = _OTHER_FLAGS.get(keyword, keyword).replace("_", "-")
        return f"--{name} {value.removesuffix('True')}".rstrip()

    return _QUOTED_OR_KEYWORD.sub(flag, message)
