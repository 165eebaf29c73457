"""Recipe options, checked without loading torch or TextAttack."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from textattack_cf.errors import UsageError, unknown
from textattack_cf.options.common import Options

# One `name=value`, where the value may be quoted or a list, up to the next `,name=` or `^name=`.
_OPTION = re.compile(
    r"""\s*([\w-]+)\s*=\s*((?:"[^"]*"|'[^']*'|.)*?)\s*(?:[,^](?=\s*[\w-]+\s*=)|\Z)""", re.DOTALL
)


def split_recipe(spec: str) -> tuple[str, dict[str, Any]]:
    """Read `name^a=1,b=text`. Unlike TextAttack, this evaluates nothing."""
    name, _, rest = spec.partition("^")
    options = {}
    while rest:
        match = _OPTION.match(rest)
        if not match:
            raise UsageError(f"Cannot read {rest!r}. Write options as {name}^option=value,b=2.")
        options[match[1].replace("-", "_")] = _value(match[2])
        rest = rest[match.end() :]
    return name.strip(), options


def _value(text: str) -> object:
    if text.lower() == "none":
        return None
    if text[:1] not in "\"'[(":
        return text  # Converted by the option's own type, so that `protect=007` stays as typed.
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def check_options(kind: type[Options], values: Mapping[str, Any]) -> Options:
    for name in values:
        if name not in kind.model_fields:
            raise unknown("option", name, kind.model_fields)
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f"{problem['loc'][0]}={problem['input']!r}" if problem["loc"] else "values"
        raise UsageError(f"Bad option {where}: {problem['msg']}.") from None
