"""Recipe options, checked without loading torch or TextAttack."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any, get_origin

from pydantic import ValidationError

from textattack_cf.errors import UsageError, unknown
from textattack_cf.options.common import Options

# No separator counts inside quotes or brackets. An apostrophe opens no quote.
_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*')"""
_ENCLOSED = rf"{_QUOTED}|\[(?:{_QUOTED}|[^\]])*+\]|\([^)]*\)|\{{[^}}]*\}}"
_ITEM = re.compile(rf"(?:{_ENCLOSED}|[^,])+")
# One `name=value`, up to the next `,name=` or `^name=`.
_OPTION = re.compile(
    rf"\s*([\w-]+)\s*=\s*((?:{_ENCLOSED}|.)*?)\s*(?:[,^](?=\s*[\w-]+\s*=)|\Z)", re.DOTALL
)


def split_recipes(listing: str, is_recipe: Callable[[str], bool]) -> list[str]:
    """`a^x=1,y=2,b` as `a^x=1,y=2` and `b`: commas part options and their values, too."""
    recipes: list[str] = []
    for item in filter(str.strip, _ITEM.findall(listing)):
        name = item.partition("^")[0].strip()
        if recipes and "^" in recipes[-1] and ("=" in name or not is_recipe(name)):
            recipes[-1] += f",{item}"
        else:
            recipes.append(item)
    return [recipe.strip() for recipe in recipes]


def split_recipe(spec: str, kind: type[Options] | None = None) -> tuple[str, dict[str, Any]]:
    """Read `name^a=1,b=x,y`, as far as `kind` has a list `b`. This evaluates nothing."""
    fields = kind.model_fields if kind else {}
    lists = {option for option, field in fields.items() if get_origin(field.annotation) is tuple}
    name, _, rest = spec.partition("^")
    options = {}
    while rest:
        match = _OPTION.match(rest)
        if not match:
            raise UsageError(f"Cannot read {rest!r}. Write options as {name}^option=value,b=2.")
        option, items = match[1].replace("-", "_"), _ITEM.findall(match[2])
        is_list = option in lists and len(items) > 1
        options[option] = [_literal(i.strip()) for i in items] if is_list else _value(match[2])
        rest = rest[match.end() :]
    return name.strip(), options


def _value(text: str) -> object:
    return None if text.lower() == "none" else _literal(text)


def _literal(text: str) -> object:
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
