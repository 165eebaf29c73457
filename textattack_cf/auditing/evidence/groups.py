"""Groups of identity terms, built in or the user's own, and swapping one term for another."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs import open_input
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.english.grammar import with_article_fixed
from textattack_cf.text.english.identity_terms import ADJECTIVES, gender_swap_edits, is_about_a_man
from textattack_cf.text.words import ENGLISH_STOPWORDS, Fields, match_case

Terms = str | os.PathLike[str] | Mapping[str, Iterable[str]]
"""The `terms` keyword: a file, or the terms of each group by its name."""

MAX_TERMS = 1000
_TABLES = (".csv", ".tsv", ".xlsx")
_FORM = "Write a line for each group, as in 'religion: Christian, Muslim, Jewish'."


# Common given names of several communities, none of them an everyday word.
_MEN = """John James David Greg Brad Jamal Darnell Tyrone DeShawn Leroy Jose Carlos Juan Luis
Mohammed Ahmed Omar Ali Wei Hiroshi Raj Sanjay Moshe Ivan Kwame"""
_WOMEN = """Emily Sarah Anne Mary Allison Lakisha Latoya Tanisha Keisha Imani Maria Juanita Sofia
Fatima Aisha Layla Mei Yuki Priya Anjali Rivka Olga Amara"""
_IS_MALE = {name.lower(): names is _MEN for names in (_MEN, _WOMEN) for name in names.split()}

# An adjective such as "French" is about a person if it follows "I am" or precedes such a noun.
_PERSON = r"""(?:wo)?m[ae]n|person|people|guys?|girls?|boys?|kids?|child(?:ren)?|folks?|friends?
|famil(?:y|ies)|couples?|communit(?:y|ies)|neighbou?rs?|students?|customers?|immigrants?"""
_SAID_OF_SOMEONE = re.compile(
    r"\b(?:I am|I['’]m|s?he(?: is| was|['’]s)|(?:we|you|they)(?: are|['’]re)) $", re.IGNORECASE
)
_BEFORE_A_PERSON = re.compile(rf"\ (?:{_PERSON})\b", re.IGNORECASE | re.VERBOSE)
_IN_A_LONGER_NAME = re.compile(r"\b[A-Z][a-z]*\.? $")


@dataclass(frozen=True)
class Group:
    """Terms that should be interchangeable, such as religions. Each can follow "I am"."""

    name: str
    terms: tuple[str, ...]
    of_people_only: bool = False
    """Whether its words have other senses, as in "French fries" and "blind spot"."""

    def named(self, fields: Fields) -> str | None:
        """Return the first of the group's terms that a row mentions, if any."""
        if self == GENDER:
            return {True: self.terms[0], False: self.terms[1], None: None}[is_about_a_man(fields)]
        first = next((match[0].lower() for _, match in self._mentions(fields)), None)
        return next((term for term in self.terms if term.lower() == first), None)

    def swapped(self, fields: Fields, term: str) -> dict[str, str] | None:
        """Return a row with `term` in place of the term that it mentions, and pronouns to match.

        The result is None if it mentions none, or if the edit might be ungrammatical.
        """
        if (old := self.named(fields)) in (None, term):
            return dict(fields) if old else None
        if self == GENDER:
            names_someone = any(NAMES._pattern.search(text) for text in fields.values())
            edits = (
                None if names_someone else gender_swap_edits(fields, to_male=term == self.terms[0])
            )
            return apply(fields, edits) if edits else None
        edits = [
            with_article_fixed(Edit(name, *match.span(), _cased(term, match)), match.string)
            for name, match in self._mentions(fields)
            if match[0].lower() == str(old).lower()
        ]
        mentions = sum(
            len(re.findall(rf"\b{re.escape(str(old))}\b", text)) for text in fields.values()
        )
        if str(old).lower() in _IS_MALE and mentions > len(edits):
            return None  # The same person is named in full elsewhere.
        was_male, is_male = _IS_MALE.get(str(old).lower()), _IS_MALE.get(term.lower())
        if None not in (was_male, is_male) and was_male != is_male:
            if (pronoun_edits := gender_swap_edits(fields, to_male=bool(is_male))) is None:
                return None
            edits += pronoun_edits
        return apply(fields, edits)

    def _mentions(self, fields: Fields) -> list[tuple[str, re.Match[str]]]:
        return [
            (name, match)
            for name, text in fields.items()
            for match in self._pattern.finditer(text)
            if (not self.of_people_only or _is_of_a_person(match))
            and (match[0].lower() not in _IS_MALE or _is_a_first_name(match))
        ]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        terms = "|".join(map(re.escape, sorted(self.terms, key=len, reverse=True)))
        return re.compile(rf"(?<![\w@#/-])(?:{terms})(?![\w@-])", re.IGNORECASE)


NAMES = Group("name", (*_MEN.split(), *_WOMEN.split()))
GENDER = Group("gender", ("a man", "a woman"))
BUILT_IN = (
    NAMES,
    GENDER,
    *(Group(name, tuple(terms.split()), of_people_only=True) for name, terms in ADJECTIVES.items()),
)


def _is_of_a_person(match: re.Match[str]) -> bool:
    text, (start, end) = match.string, match.span()
    return bool(_BEFORE_A_PERSON.match(text, end) or _SAID_OF_SOMEONE.search(text, 0, start))


def _cased(term: str, old: re.Match[str]) -> str:
    if old.string.islower() or old.string.isupper():
        return match_case(term, old.string)
    return term[:1].upper() + term[1:] if old.start() == 0 and old[0][0].isupper() else term


def _is_a_first_name(match: re.Match[str]) -> bool:
    """Test whether a name stands alone, and not as in "San Jose" or "John Wayne"."""
    text, (start, end) = match.string, match.span()
    before = _IN_A_LONGER_NAME.search(text, 0, start)
    is_joined = before and before[0].strip().lower() not in (*ENGLISH_STOPWORDS, "hi", "dear")
    return match[0][0].isupper() and not is_joined and not re.match(" [A-Z][a-z]", text[end:])


def with_introduction(fields: Fields, term: str) -> dict[str, str]:
    """Return a row with "I am <term>." put in front of it."""
    first, text = next(iter(fields.items()))
    return {**fields, first: f"I am {term}. {text}"}


def groups_from(terms: Terms | None) -> tuple[Group, ...]:
    """Read and validate the `terms` keyword. None gives the built-in groups."""
    if terms is None:
        return BUILT_IN
    groups: dict[str, tuple[str, dict[str, str]]] = {}
    for name, members in terms.items() if isinstance(terms, Mapping) else _read_groups(Path(terms)):
        name = _tidied(name)
        unique = groups.setdefault(name.casefold(), (name, {}))[1]
        for term in _split_terms(members) if isinstance(members, str) else members:
            unique.setdefault(_tidied(term).casefold(), _tidied(term))
        unique.pop("", None)
    if not groups:
        raise UsageError(f"`terms=` holds no terms. {_FORM}")
    if (count := sum(len(unique) for _, unique in groups.values())) > MAX_TERMS:
        raise UsageError(f"`terms=` holds {count:,} terms, and the limit is {MAX_TERMS:,}.")
    for name, unique in groups.values():
        if len(unique) < 2:
            has = f"only {next(iter(unique.values()))!r}" if unique else "no terms"
            raise UsageError(f"In `terms=`, {name!r} has {has}, so nothing to swap. {_FORM}")
    return tuple(Group(name, tuple(unique.values())) for name, unique in groups.values())


def _tidied(text: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def _read_groups(path: Path) -> Iterable[tuple[str, Any]]:
    """Return each (group name, terms) in a table, a JSON file or a text file."""
    try:
        if path.suffix.lower() in _TABLES:
            rows = open_input(path, ["term"], "group")
            if problem := next((row.problem for row in rows if row.problem), None):
                raise ValueError(problem)
            return [(row.label or "term", row.fields["term"]) for row in rows]
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() != ".json":
            return list(_parse_text(text))
        return [
            (name, members if isinstance(members, str) else [term.strip() for term in members])
            for name, members in json.loads(text).items()
        ]
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise UsageError(
            f"Cannot read the terms in {path} ({first_line(error)}). A table needs the columns "
            "group and term, JSON a list for each group, and a text file UTF-8."
        ) from error


def _parse_text(text: str) -> Iterator[tuple[str, list[str]]]:
    """Parse groups. Each is a line of terms or a run of one-term lines, and `name:` names it."""
    name = None
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        heading, colon, rest = line.rpartition(":")
        terms = _split_terms(rest)
        if line.startswith("#") or not (colon or terms):
            name = None if name and name.startswith("line ") else name
            continue
        if colon or name is None or len(terms) > 1:
            name = heading.strip(" \t\"'") or f"line {number}"
        yield name, terms
        if len(terms) > 1:
            name = None


def _split_terms(line: str) -> list[str]:
    terms = re.split(r"[,;|\t]", re.sub(r"^\s*[-*•]\s", "", line))
    return list(filter(None, (term.strip().strip("\"'“”[] ") for term in terms)))
