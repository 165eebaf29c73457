"""Reading and checking a recipe's options, without loading torch or TextAttack.

On the command line, options follow the recipe's name: `closs-eo^beam_width=5,prune=true`.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any, get_origin

from pydantic import ValidationError

from textattack_cf.errors import UsageError, unknown
from textattack_cf.options.common import Options

# A text in quotes. The apostrophe inside a word opens none.
_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*')"""
# A text in quotes or brackets, inside which a comma separates nothing.
_ENCLOSED = rf"{_QUOTED}|\[(?:{_QUOTED}|[^\]])*+\]|\([^)]*\)|\{{[^}}]*\}}"
# The text up to the next comma.
_ITEM = re.compile(rf"(?:{_ENCLOSED}|[^,])+")
# One `name=value`, up to the next `,name=` or `^name=`.
_OPTION = re.compile(
    rf"\s*([\w-]+)\s*=\s*((?:{_ENCLOSED}|.)*?)\s*(?:[,^](?=\s*[\w-]+\s*=)|\Z)", re.DOTALL
)


def split_recipes(listing: str, is_recipe: Callable[[str], bool]) -> list[str]:
    """Split a list of recipes, such as `a^x=1,y=2,b` into `a^x=1,y=2` and `b`.

    Commas also separate a recipe's options and the items of a list. So after a recipe with options,
    a new one starts only at a name that `is_recipe` knows.
    """
    recipes: list[str] = []
    for item in filter(str.strip, _ITEM.findall(listing)):
        name = item.partition("^")[0].strip()
        if recipes and "^" in recipes[-1] and ("=" in name or not is_recipe(name)):
            recipes[-1] += f",{item}"
        else:
            recipes.append(item)
    return [recipe.strip() for recipe in recipes]


def split_recipe(spec: str, kind: type[Options] | None = None) -> tuple[str, dict[str, Any]]:
    """Split `name^a=1,b=x,y` into the name and a dict of options. No code in it is run.

    Args:
        spec: A name, with or without options.
        kind: The class of the options. A value is split at its commas only if it is a list there.
    """
    fields = kind.model_fields if kind else {}
    lists = {option for option, field in fields.items() if get_origin(field.annotation) is tuple}
    name, _, rest = spec.partition("^")
    options: dict[str, Any] = {}
    while rest:
        match = _OPTION.match(rest)
        if not match:
            raise UsageError(f"Cannot read {rest!r}. Write options as {name}^option=value,b=2.")
        option, items = match[1].replace("-", "_"), _ITEM.findall(match[2])
        if option in lists and len(items) > 1:
            options[option] = [_literal(item.strip()) for item in items]
        else:
            options[option] = None if match[2].lower() == "none" else _literal(match[2])
        rest = rest[match.end() :]
    return name.strip(), options


def _literal(text: str) -> object:
    """Return a quoted text or a bracketed list as its Python value, and anything else as typed."""
    if text[:1] not in "\"'[(":
        return text  # Converted by the option's own type, so that `protect=007` stays as typed.
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def check_options(kind: type[Options], values: Mapping[str, Any]) -> Options:
    """Return `values` as a `kind`, or raise a `UsageError` that names the first bad one."""
    for name in values:
        if name not in kind.model_fields:
            raise unknown("option", name, kind.model_fields)
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f"{problem['loc'][0]}={problem['input']!r}" if problem["loc"] else "values"
        raise UsageError(f"Bad option {where}: {problem['msg']}.") from None
