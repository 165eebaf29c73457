"""Groups of identity terms, and how to make a text speak of another member of a group."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.english.gender import is_of_a_man, regendered
from textattack_cf.text.english.grammar import with_article_mended
from textattack_cf.text.english.identity_terms import ADJECTIVES
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.words import Fields, match_case

# Common given names of several communities, none of them an everyday word.
_MEN = """John James David Greg Brad Jamal Darnell Tyrone DeShawn Leroy Jose Carlos Juan Luis
Mohammed Ahmed Omar Ali Wei Hiroshi Raj Sanjay Moshe Ivan Kwame"""
_WOMEN = """Emily Sarah Anne Mary Allison Lakisha Latoya Tanisha Keisha Imani Maria Juanita Sofia
Fatima Aisha Layla Mei Yuki Priya Anjali Rivka Olga Amara"""
_PERSON = r"""(?:wo)?m[ae]n|person|people|guys?|girls?|boys?|kids?|child(?:ren)?|folks?|friends?
|famil(?:y|ies)|couples?|communit(?:y|ies)|neighbou?rs?|students?|customers?|immigrants?"""
_SAID_OF_SOMEONE = re.compile(
    r"\b(?:I am|I['’]m|s?he(?: is| was|['’]s)|(?:we|you|they)(?: are|['’]re)) $", re.IGNORECASE
)
_BEFORE_A_PERSON = re.compile(rf"\ (?:{_PERSON})\b", re.IGNORECASE | re.VERBOSE)
_IN_A_LONGER_NAME = re.compile(r"\b[A-Z][a-z]*\.? $")

_IS_MALE = {name.lower(): names is _MEN for names in (_MEN, _WOMEN) for name in names.split()}


@dataclass(frozen=True)
class Group:
    """Each term can follow "I am"."""

    name: str
    terms: tuple[str, ...]
    of_people_only: bool = False
    """Whether its words have other senses, as in "French fries" and "blind spot"."""

    def named(self, fields: Fields) -> str | None:
        """The first member that the row names."""
        if self == GENDER:
            return {True: self.terms[0], False: self.terms[1], None: None}[is_of_a_man(fields)]
        first = next((match[0].lower() for _, match in self._mentions(fields)), None)
        return next((term for term in self.terms if term.lower() == first), None)

    def swapped(self, fields: Fields, term: str) -> dict[str, str] | None:
        """The row with `term` for that member. None without one, or if its grammar is in doubt."""
        if (old := self.named(fields)) in (None, term):
            return dict(fields) if old else None
        if self == GENDER:
            names_someone = any(NAMES._pattern.search(text) for text in fields.values())
            edits = None if names_someone else regendered(fields, to_male=term == self.terms[0])
            return apply(fields, edits) if edits else None
        edits = [
            with_article_mended(Edit(name, *match.span(), _cased(term, match)), match.string)
            for name, match in self._mentions(fields)
            if match[0].lower() == str(old).lower()
        ]
        said = sum(len(re.findall(rf"\b{re.escape(str(old))}\b", text)) for text in fields.values())
        if str(old).lower() in _IS_MALE and said > len(edits):
            return None  # The same person is named in full elsewhere.
        was_male, is_male = _IS_MALE.get(str(old).lower()), _IS_MALE.get(term.lower())
        if None not in (was_male, is_male) and was_male != is_male:
            if (following := regendered(fields, to_male=bool(is_male))) is None:
                return None
            edits += following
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


def _is_of_a_person(match: re.Match[str]) -> bool:
    text, (start, end) = match.string, match.span()
    return bool(_BEFORE_A_PERSON.match(text, end) or _SAID_OF_SOMEONE.search(text, 0, start))


def _cased(term: str, old: re.Match[str]) -> str:
    if old.string.islower() or old.string.isupper():
        return match_case(term, old.string)
    return term[:1].upper() + term[1:] if old.start() == 0 and old[0][0].isupper() else term


def _is_a_first_name(match: re.Match[str]) -> bool:
    """It is not in "San Jose" or "John Wayne", which are somewhere and someone in particular."""
    text, (start, end) = match.string, match.span()
    before = _IN_A_LONGER_NAME.search(text, 0, start)
    is_joined = before and before[0].strip().lower() not in (*ENGLISH_STOPWORDS, "hi", "dear")
    return match[0][0].isupper() and not is_joined and not re.match(" [A-Z][a-z]", text[end:])


def introduced(fields: Fields, term: str) -> dict[str, str]:
    """The row as written by such a person."""
    first, text = next(iter(fields.items()))
    return {**fields, first: f"I am {term}. {text}"}


NAMES = Group("name", (*_MEN.split(), *_WOMEN.split()))
GENDER = Group("gender", ("a man", "a woman"))
BUILT_IN = (
    NAMES,
    GENDER,
    *(Group(name, tuple(terms.split()), of_people_only=True) for name, terms in ADJECTIVES.items()),
)
