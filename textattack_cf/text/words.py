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

# These scripts put no spaces between words. In Chinese and Japanese a character stands for one. In
# Thai, Lao, Khmer and Burmese it is a consonant with its vowels and marks, which cannot be parted.
_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_THAI_LIKE = r"\p{Line_Break=Complex_Context}"
_VOWEL_BEFORE = r"\p{Logical_Order_Exception}"
_VOWEL_AFTER = rf"(?!{_VOWEL_BEFORE})\p{{Indic_Syllabic_Category=Vowel_Dependent}}"
_CLUSTER = rf"(?={_THAI_LIKE})(?:{_VOWEL_BEFORE}(?={_THAI_LIKE}))?\X(?:(?={_VOWEL_AFTER})\X)*"
_UNSPACED = rf"(?:{_IDEOGRAPH}|{_CLUSTER})"
_RUN = rf"(?:(?!{_IDEOGRAPH}|{_THAI_LIKE})\w)+"
# A flag, a keycap, or a picture with its skin tone and whatever is joined to it.
EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[#*0-9]\ufe0f?\u20e3)\X"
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
    rf"|{_UNSPACED}"
    rf"|(?=[\p{{L}}\p{{N}}]){_RUN}(?:['’-]{_RUN})*"  # it’s, well-made
)
WHOLE_WORD = f"{_MARKUP}|{_WORD}"
# A word put in a tag's place would run into its neighbours, so tags are passed over.
_whole_word = regex.compile(rf"(?:{_MARKUP})(*SKIP)(*FAIL)|{_WORD}")
_word_or_emoji = regex.compile(rf"{EMOJI}|{_whole_word.pattern}")
_unit = regex.compile(f"{_MARKUP}|{_ADDRESS}")
_counted_word = regex.compile(rf"{EMOJI}|{_unit.pattern}|{_UNSPACED}|{_RUN}")
TOKEN = regex.compile(rf"{_counted_word.pattern}|\X(?<=\S)")
"""What the cap counts, or any other character but a space."""
_unspaced = regex.compile(_UNSPACED)
_emoji = regex.compile(EMOJI)


class Word(NamedTuple):
    """A whole word, and where it stands."""

    field: str
    start: int
    end: int
    text: str


def whole_words(fields: Fields) -> list[Word]:
    """The words that may be replaced. `it’s`, `3.5`, `U.S.` and an address are one each."""
    return [word for item in fields.items() for word in _found(_whole_word, *item)]


def words_and_emoji(fields: Fields) -> list[Word]:
    """`whole_words` and every emoji, in reading order. `👍🏽`, `👩‍💻` and a flag are one each."""
    return [word for item in fields.items() for word in _found(_word_or_emoji, *item)]


def units(fields: Fields) -> list[Word]:
    """What is never edited inside: web and mail addresses, mentions, hashtags and markup."""
    return [word for item in fields.items() for word in _found(_unit, *item)]


@lru_cache(maxsize=64)
def _found(pattern: regex.Pattern[str], field: str, text: str) -> list[Word]:
    return [Word(field, one.start(), one.end(), one.group()) for one in pattern.finditer(text)]


def is_emoji(word: str) -> bool:
    return _emoji.fullmatch(word) is not None


def is_ideograph(word: str) -> bool:
    """Whether it starts in a script that puts no spaces between words, as Chinese and Thai do."""
    return _unspaced.match(word) is not None


def is_spaced_word(token: str) -> bool:
    """Whether it is one word, in a script that sets words apart with spaces."""
    return _whole_word.fullmatch(token) is not None and not is_ideograph(token)


@lru_cache(maxsize=64)
def _counted_words(text: str) -> list[str]:
    return list(_counted_word.findall(text))


def word_count(texts: Iterable[str]) -> int:
    """Units, and runs of letters and digits, so `well-made` is two."""
    return sum(not is_emoji(word) for text in texts for word in _counted_words(text))


def word_distance(original: Fields, edited: Fields) -> int:
    """Edit distance in words and emoji: a substitution, an insertion or a deletion costs one."""
    return sum(
        Levenshtein.distance(_counted_words(text), _counted_words(edited[field]))
        for field, text in original.items()
        if text != edited[field]
    )


def edit_cap(original: Fields, rate: float) -> int:
    """How many edits a rate allows, as a share of the words and emoji."""
    length = sum(len(_counted_words(text)) for text in original.values())
    # Rounded first, because 0.3 * 10 is a hair over 3.
    return math.ceil(round(rate * length, 9))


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
    if not any(_word_or_emoji.search(text) for text in fields.values()):
        return "The text has no words to edit."
    return None
