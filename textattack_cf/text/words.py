"""What a word is: the unit that gets replaced, and the unit that the cap counts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import Levenshtein
import regex

Fields = Mapping[str, str]
"""A row's texts, by column name."""

MAX_CHARACTERS = 20_000
"""The longest row that is explained."""
CORPUS_ROWS = 1000
"""How many of a run's rows a recipe may learn from."""

# These scripts put no spaces between words, so each character stands for one.
_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_RUN = rf"(?:(?!{_IDEOGRAPH})\w)+"
_NAME = r"[\p{Latin}\d][\p{Latin}\d_-]{0,62}+"
_IN_PATH = rf"(?!{_IDEOGRAPH})[^\s<>\"()\u3000-\u303f\uff00-\uffef]"
# Punctuation at the end belongs to the sentence.
_PATH = rf"(?:{_IN_PATH}|\((?:{_IN_PATH})*+\))+(?<![.,;:!?'’”\]])"
# "movie.It" is a missing space, so a bare domain needs a path or a well-known ending.
_DOMAIN_END = r"(?:(?i:com|org|edu|gov)|net|info|io|co|uk|de|fr|ru|ly|[a-z]{2,6}(?=/))(?![\w-])"
_ADDRESS = (
    r"(?<![\p{Latin}\d])(?=[\p{Latin}\d][\w'+%-]{0,63}+[@.:]\S)"  # Rules out most words quickly.
    rf"(?:(?i:[a-z]{{2,9}}://|www\.){_PATH}"
    rf"|[\p{{Latin}}\d_.'+%-]{{1,64}}+@{_NAME}(?:\.{_NAME})+"
    rf"|(?:{_NAME}\.){{1,5}}{_DOMAIN_END}(?:(?=[/?]\w){_PATH})?)"
    rf"|(?<![\w@&#])(?:@|#(?=\p{{L}})){_RUN}"
)
_MARKUP = r"</?[A-Za-z][\w:-]*+(?:\s[^<>=]{0,80}+=[^<>]*+|\s*/?)>|&#?[A-Za-z\d]{2,8};"
_WORD = (
    rf"{_ADDRESS}"
    r"|(?:\p{L}\.){2,}(?!\w)"  # U.S.
    r"|\d+(?:[.,:/]\d+)+\w*"  # 3.5, 10/10
    rf"|{_IDEOGRAPH}"
    rf"|(?=[\p{{L}}\p{{N}}]){_RUN}(?:['’-]{_RUN})*"  # it’s, well-made
)
WHOLE_WORD = f"{_MARKUP}|{_WORD}"
# A word put in a tag's place would run into its neighbours, so tags are passed over.
_whole_word = regex.compile(rf"(?:{_MARKUP})(*SKIP)(*FAIL)|{_WORD}")
_unit = regex.compile(f"{_MARKUP}|{_ADDRESS}")
_counted_word = regex.compile(rf"{_unit.pattern}|{_IDEOGRAPH}|{_RUN}")
TOKEN = regex.compile(rf"{_counted_word.pattern}|\X(?<=\S)")
"""What the cap counts, or any other character but a space."""
_ideograph = regex.compile(_IDEOGRAPH)


class Word(NamedTuple):
    """A whole word, and where it stands."""

    field: str
    start: int
    end: int
    text: str


def whole_words(fields: Fields) -> list[Word]:
    """The words that may be replaced. `it’s`, `3.5`, `U.S.` and an address are one each."""
    return [word for item in fields.items() for word in _found(_whole_word, *item)]


def units(fields: Fields) -> list[Word]:
    """What is never edited inside: web and mail addresses, mentions, hashtags and markup."""
    return [word for item in fields.items() for word in _found(_unit, *item)]


@lru_cache(maxsize=64)
def _found(pattern: regex.Pattern[str], field: str, text: str) -> list[Word]:
    return [Word(field, one.start(), one.end(), one.group()) for one in pattern.finditer(text)]


def is_ideograph(word: str) -> bool:
    return _ideograph.match(word) is not None


def is_spaced_word(token: str) -> bool:
    """Whether it is one word, in a script that sets words apart with spaces."""
    return _whole_word.fullmatch(token) is not None and not is_ideograph(token)


@lru_cache(maxsize=64)
def _counted_words(text: str) -> list[str]:
    return list(_counted_word.findall(text))


def word_count(texts: Iterable[str]) -> int:
    """What the cap counts: units, and runs of letters and digits, so `well-made` is two."""
    return sum(len(_counted_words(text)) for text in texts)


def word_distance(original: Fields, edited: Fields) -> int:
    """Word-level edit distance: a substitution, an insertion or a deletion costs one."""
    return sum(
        Levenshtein.distance(_counted_words(text), _counted_words(edited[field]))
        for field, text in original.items()
        if text != edited[field]
    )


def edit_cap(original: Fields, rate: float) -> int:
    """How many word edits a rate allows."""
    # Rounded first, because 0.3 * 10 is a hair over 3.
    return math.ceil(round(rate * word_count(original.values()), 9))


def fits_cap(original: Fields, edited: Fields, rate: float) -> bool:
    return word_distance(original, edited) <= edit_cap(original, rate)


def match_case(new: str, old: str) -> str:
    """`new`, in the case of the word that it replaces."""
    if old.isupper() and sum(map(str.isalpha, old)) > 1:
        return new.upper()
    if old[:1].isupper():
        return new[:1].upper() + new[1:].lower()
    return new.lower()


def refusal(fields: Fields) -> str | None:
    """Why a row cannot be explained, if that is plain without a model."""
    length = sum(map(len, fields.values()))
    if length > MAX_CHARACTERS:
        return f"The text has {length:,} characters, and the limit is {MAX_CHARACTERS:,}."
    if not any(text.strip() for text in fields.values()):
        return "The text is empty."
    if not any(_whole_word.search(text) for text in fields.values()):
        return "The text has no words to edit."
    return None
