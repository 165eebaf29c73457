"""`UsageError`, and helpers that word its messages for Python and for the command line."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable, Sequence

# Quoted text, which must come through as it is, or `keyword=value` (groups 1 and 2).
_QUOTED_OR_KEYWORD = re.compile(r"“[^”]*”|(?<!\w)'[^']*'(?!\w)|`([a-z_]+)=([^`]*)`")
# The keywords whose flag has another name.
_FLAG_NAMES = {"format": "input_format", "text_columns": "text_column"}


class UsageError(ValueError):
    """A mistake that the user must put right, such as an unknown option or an unreadable file.

    It ends the run, whereas a fault in one row only gives that row the status `error`. Its one
    argument is the message, a single line that names the fix. The message writes a setting as a
    keyword in backticks, such as `label_names=`, which the command line shows as a flag.

    Example:
        >>> try:
        ...     explain_all("missing.csv", model)
        ... except UsageError as error:
        ...     print(error)
        No such file: missing.csv.
    """


def refuse_to_replace(input_name: str | None, output: str | os.PathLike[str]) -> None:
    """Raise a `UsageError` if the file that a run would write is the one that it reads."""
    if input_name and os.path.realpath(input_name) == os.path.realpath(output):
        raise UsageError("The output would replace the input. Name another `output=`.")


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """Return the error for a `name` that is not in `known`. `kind` is a noun, such as "column"."""
    choices = list(known)
    close = difflib.get_close_matches(str(name), choices, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return UsageError(f"Unknown {kind} {name!r}.{guess} Choose from: {names_of(choices)}.")


def names_of(names: Iterable[str]) -> str:
    """Join names for a message, quoting any that `with_flags` could take for a keyword."""
    return ", ".join(f"“{name}”" if "`" in name else name for name in names)


def first_line(error: BaseException) -> str:
    """Return an error's type and the first line of its message, to quote in one of ours."""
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
        name = _FLAG_NAMES.get(keyword, keyword).replace("_", "-")
        return f"--{name} {value.removesuffix('True')}".rstrip()

    return _QUOTED_OR_KEYWORD.sub(flag, message)
