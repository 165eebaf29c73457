"""The user's own groups of identity terms. docs/auditing.md gives the forms of the file."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from textattack_cf.auditing.evidence.groups import BUILT_IN, Group
from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs import open_input

Terms = str | os.PathLike[str] | Mapping[str, Iterable[str]]

MAX_TERMS = 1000
_TABLES = (".csv", ".tsv", ".xlsx")
_FORM = "Write a line for each group, as in 'religion: Christian, Muslim, Jewish'."


def groups_from(terms: Terms | None) -> tuple[Group, ...]:
    if terms is None:
        return BUILT_IN
    groups: dict[str, tuple[str, dict[str, str]]] = {}
    for name, members in terms.items() if isinstance(terms, Mapping) else _read(Path(terms)):
        name = _tidied(name)
        held = groups.setdefault(name.casefold(), (name, {}))[1]
        for term in _split(members) if isinstance(members, str) else members:
            held.setdefault(_tidied(term).casefold(), _tidied(term))
        held.pop("", None)
    if not groups:
        raise UsageError(f"`terms=` holds no terms. {_FORM}")
    if (count := sum(len(held) for _, held in groups.values())) > MAX_TERMS:
        raise UsageError(f"`terms=` holds {count:,} terms, and the limit is {MAX_TERMS:,}.")
    for name, held in groups.values():
        if len(held) < 2:
            has = f"only {next(iter(held.values()))!r}" if held else "no terms"
            raise UsageError(f"In `terms=`, {name!r} has {has}, so nothing to swap. {_FORM}")
    return tuple(Group(name, tuple(held.values())) for name, held in groups.values())


def _tidied(text: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def _read(path: Path) -> Iterable[tuple[str, Any]]:
    try:
        if path.suffix.lower() in _TABLES:
            rows = open_input(path, ["term"], "group")
            if problem := next((row.problem for row in rows if row.problem), None):
                raise ValueError(problem)
            return [(row.label or "term", row.fields["term"]) for row in rows]
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() != ".json":
            return list(_typed_groups(text))
        return [
            (name, members if isinstance(members, str) else [term.strip() for term in members])
            for name, members in json.loads(text).items()
        ]
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise UsageError(
            f"Cannot read the terms in {path} ({first_line(error)}). A table needs the columns "
            "group and term, JSON a list for each group, and a text file UTF-8."
        ) from error


def _typed_groups(text: str) -> Iterator[tuple[str, list[str]]]:
    """A group is a line of terms, or a run of lines of one term. `name:` in front names it."""
    name = None
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        heading, colon, rest = line.rpartition(":")
        terms = _split(rest)
        if line.startswith("#") or not (colon or terms):
            name = None if name and name.startswith("line ") else name
            continue
        if colon or name is None or len(terms) > 1:
            name = heading.strip(" \t\"'") or f"line {number}"
        yield name, terms
        if len(terms) > 1:
            name = None


def _split(line: str) -> list[str]:
    terms = re.split(r"[,;|\t]", re.sub(r"^\s*[-*•]\s", "", line))
    return list(filter(None, (term.strip().strip("\"'“”[] ") for term in terms)))
