"""Rendering self-contained HTML pages. Every value that a template prints is escaped."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from textattack_cf.cache import replacing
from textattack_cf.errors import with_flags
from textattack_cf.text.edits import Edit, segments


def field_segments(text: str, field: str, edits: Iterable[Edit]) -> list[tuple[str, str, str]]:
    """Split one text of a row into (unchanged, removed, added) runs, for showing a diff."""
    return list(segments(text, (edit for edit in edits if edit.field == field)))


def abridged(kept: str, context: int, opens_text: bool, ends_text: bool) -> str:
    """Shorten an unchanged run of a diff to about `context` characters beside each edit.

    `opens_text` and `ends_text` say that the run has no edit before it, or none after it.
    """
    if len(kept) <= 2 * context:
        return kept
    if opens_text and ends_text:
        return kept[: 2 * context].rsplit(" ", 1)[0] + " …"
    head = "" if opens_text else kept[:context].rsplit(" ", 1)[0]
    tail = "" if ends_text else kept[-context:].split(" ", 1)[-1]
    return f"{head}{'' if opens_text else ' '}…{'' if ends_text else ' '}{tail}"


@cache
def environment() -> jinja2.Environment:
    """Return the Jinja environment. Pages extend base.html, and use base_macros.html for diffs."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("textattack_cf.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(field_segments=field_segments, abridged=abridged)
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    templates.filters["flags"] = with_flags
    templates.filters["thousands"] = "{:,}".format
    return templates


def write_page(template: str, path: Path, /, **context: object) -> None:
    """Render a template to a file piece by piece, so that a generator in `context` is streamed."""
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as page,
    ):
        page.writelines(environment().get_template(template).generate(context))
