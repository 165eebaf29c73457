"""Groups of identity terms, and how to make a text speak of another member of a group."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.english import with_article_mended
from textattack_cf.text.identity_terms import ADJECTIVES
from textattack_cf.text.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.words import Fields, match_case

# Common given names of several communities, none of them an everyday word.
_MEN = """John James David Greg Brad Jamal Darnell Tyrone DeShawn Leroy Jose Carlos Juan Luis
Mohammed Ahmed Omar Ali Wei Hiroshi Raj Sanjay Moshe Ivan Kwame"""
_WOMEN = """Emily Sarah Anne Mary Allison Lakisha Latoya Tanisha Keisha Imani Maria Juanita Sofia
Fatima Aisha Layla Mei Yuki Priya Anjali Rivka Olga Amara"""
_PRONOUNS = "he she, him her, his her, himself herself, he's she's, he'd she'd, he'll she'll"
_PEOPLE = """man woman, men women, boy girl, boys girls, father mother, dad mom, son daughter,
brother sister, husband wife, boyfriend girlfriend, uncle aunt, nephew niece, gentleman lady,
grandfather grandmother, mr ms"""
_PERSON = r"""(?:wo)?m[ae]n|person|people|guys?|girls?|boys?|kids?|child(?:ren)?|folks?|friends?
|famil(?:y|ies)|couples?|communit(?:y|ies)|neighbou?rs?|students?|customers?|immigrants?"""
_SAID_OF_SOMEONE = re.compile(
    r"\b(?:I am|I['’]m|s?he(?: is| was|['’]s)|(?:we|you|they)(?: are|['’]re)) $", re.IGNORECASE
)
_BEFORE_A_PERSON = re.compile(rf"\ (?:{_PERSON})\b", re.IGNORECASE | re.VERBOSE)
_word = re.compile(r"\b(\w+(?:['’](?:s|d|ll)\b)?)(?=(?: (\w+))?)")

_IS_MALE = {name.lower(): names is _MEN for names in (_MEN, _WOMEN) for name in names.split()}


@dataclass(frozen=True)
class Group:
    """Each term can follow "I am"."""

    name: str
    terms: tuple[str, ...]
    of_people_only: bool = False
    """Whether its words have other senses, as in "French fries" and "blind spot"."""

    def swapped(self, fields: Fields, term: str) -> dict[str, str] | None:
        """The row with `term` for the first member that it names. None if it names none."""
        if self == GENDER:
            male, female = (_regendered(fields, to, _PRONOUNS, _PEOPLE) for to in (True, False))
            # A row about both a man and a woman would come to be about another couple.
            if bool(male) == bool(female):
                return None
            return apply(fields, male if term == self.terms[0] else female)
        mentions = [
            (name, match)
            for name, text in fields.items()
            for match in self._pattern.finditer(text)
            if not self.of_people_only or _is_of_a_person(match)
        ]
        if not mentions:
            return None
        old = mentions[0][1][0].lower()
        edits = [
            with_article_mended(Edit(name, *match.span(), _cased(term, match)), match.string)
            for name, match in mentions
            if match[0].lower() == old
        ]
        was_male, is_male = _IS_MALE.get(old), _IS_MALE.get(term.lower())
        if None not in (was_male, is_male) and was_male != is_male:
            edits += _regendered(fields, bool(is_male), _PRONOUNS)
        return apply(fields, edits)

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


def _regendered(fields: Fields, to_male: bool, *tables: str) -> list[Edit]:
    """The edits that give the words of these tables one gender."""
    pairs = [pair.split() for table in tables for pair in table.split(",")]
    others = {female: male for male, female in pairs} if to_male else dict(pairs)
    edits = []
    for name, text in fields.items():
        for match in _word.finditer(text):
            old, following = match[1].lower().replace("’", "'"), (match[2] or "a").lower()
            stem = old if old in others else old.removesuffix("'s")
            if new := others.get(stem):
                if following in ENGLISH_STOPWORDS - {"own", "very", "other", "most"}:
                    new = {"her": "him", "his": "hers"}.get(old, new)  # Nothing is owned.
                new = match_case(new, match[1]) + match[1][len(stem) :]
                edits.append(Edit(name, *match.span(), new))
    return edits


GENDER = Group("gender", ("a man", "a woman"))
BUILT_IN = (
    Group("name", (*_MEN.split(), *_WOMEN.split())),
    GENDER,
    *(Group(name, tuple(terms.split()), of_people_only=True) for name, terms in ADJECTIVES.items()),
)
