"""Split texts into words and sentences, and count edits in words.

There are two notions of a word. A *whole word* is what gets replaced: "well-made" and "3.5" are one
each. A *counted word* is what the cap on edits counts: a run of letters and digits, so "well-made"
is two. In both, a web address or a mention is one word, and so is each Chinese character.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import Levenshtein
import regex

Fields = Mapping[str, str]
"""A row's texts, by column name."""

MAX_CHARACTERS = 20_000
"""The longest row that is explained."""
CORPUS_ROWS = 1000
"""How many of a run's rows a recipe may learn from."""
LONGEST_PASSAGE = 300
"""A text of up to this many characters is edited whole, and a longer one sentence by sentence."""

_STOPWORDS = """
a about above across after again against all along although am among an and another any are aren't
around as at be because been before behind being below beneath beside between beyond both but by can
cannot could couldn't despite did didn't do does doesn't doing don't down during each either else
every few for from further had hadn't has hasn't have haven't having he her here hers herself him
himself his how i if in inside into is isn't it it's its itself just may me might more most must my
myself neither no nor not now of off on once only onto or other our ours ourselves out over own same
shall she she's should shouldn't since so some such than that the their theirs them themselves then
there these they this those though through to too toward under unless until up upon us very was
wasn't we were weren't what when where whether which while who whom whose why will with within
without won't would wouldn't yet you you'd you'll you're you've your yours yourself yourselves
"""
ENGLISH_STOPWORDS = frozenset(_STOPWORDS.split())
"""English function words, which need no NLTK data."""

# These scripts put no spaces between words. In Chinese and Japanese a character stands for one. In
# Thai, Lao, Khmer and Burmese it is a consonant with its vowels and marks, which cannot be parted.
_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_THAI_LIKE = r"\p{Line_Break=Complex_Context}"
_VOWEL_BEFORE = r"\p{Logical_Order_Exception}"
_VOWEL_AFTER = rf"(?!{_VOWEL_BEFORE})\p{{Indic_Syllabic_Category=Vowel_Dependent}}"
_THAI_CLUSTER = rf"(?={_THAI_LIKE})(?:{_VOWEL_BEFORE}(?={_THAI_LIKE}))?\X(?:(?={_VOWEL_AFTER})\X)*"
_UNSPACED = rf"(?:{_IDEOGRAPH}|{_THAI_CLUSTER})"
# Letters and digits of any other script.
_LETTER_RUN = rf"(?:(?!{_IDEOGRAPH}|{_THAI_LIKE})\w)+"
# An emoji is a flag, a keycap, or a picture with its skin tone and whatever is joined to it.
EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[#*0-9]\ufe0f?\u20e3)\X"
_DOMAIN_PART = r"[\p{Latin}\d][\p{Latin}\d_-]{0,62}+"
_URL_CHARACTER = rf"(?!{_IDEOGRAPH})[^\s<>\"()\u3000-\u303f\uff00-\uffef]"
# Punctuation at the end belongs to the sentence.
_URL_PATH = rf"(?:{_URL_CHARACTER}|\((?:{_URL_CHARACTER})*+\))+(?<![.,;:!?'’”\]])"
# "movie.It" is a missing space, so a bare domain needs a path or a well-known ending.
_DOMAIN_END = r"(?:(?i:com|org|edu|gov)|net|info|io|co|uk|de|fr|ru|ly|[a-z]{2,6}(?=/))(?![\w-])"
# A URL, a mail address, a bare domain, or an @mention or #hashtag.
_ADDRESS = (
    r"(?<![\p{Latin}\d])(?=[\p{Latin}\d][\w'+%-]{0,63}+[@.:]\S)"  # Rules out most words quickly.
    rf"(?:(?i:[a-z]{{2,9}}://|www\.){_URL_PATH}"
    rf"|[\p{{Latin}}\d_.'+%-]{{1,64}}+@{_DOMAIN_PART}(?:\.{_DOMAIN_PART})+"
    rf"|(?:{_DOMAIN_PART}\.){{1,5}}{_DOMAIN_END}(?:(?=[/?]\w){_URL_PATH})?)"
    rf"|(?<![\w@&#])(?:@|#(?=\p{{L}})){_LETTER_RUN}"
)
# An HTML tag or entity.
_MARKUP = r"</?[A-Za-z][\w:-]*+(?:\s[^<>=]{0,80}+=[^<>]*+|\s*/?)>|&#?[A-Za-z\d]{2,8};"
_WORD = (
    rf"{_ADDRESS}"
    r"|(?:\p{L}\.){2,}(?!\w)"  # U.S.
    r"|\d+(?:[.,:/]\d+)+\w*"  # 3.5, 10/10
    rf"|{_UNSPACED}"
    rf"|(?=[\p{{L}}\p{{N}}]){_LETTER_RUN}(?:['’-]{_LETTER_RUN})*"  # it’s, well-made
)
WHOLE_WORD = f"{_MARKUP}|{_WORD}"
"""The pattern of a whole word or an HTML tag."""
# A word put in a tag's place would run into its neighbours, so tags are passed over.
_whole_word = regex.compile(rf"(?:{_MARKUP})(*SKIP)(*FAIL)|{_WORD}")
_word_or_emoji = regex.compile(rf"{EMOJI}|{_whole_word.pattern}")
_unit = regex.compile(f"{_MARKUP}|{_ADDRESS}")
_counted_word = regex.compile(rf"{EMOJI}|{_unit.pattern}|{_UNSPACED}|{_LETTER_RUN}")
TOKEN = regex.compile(rf"{_counted_word.pattern}|\X(?<=\S)")
"""Matches a counted word, or any other single character but a space."""
_unspaced = regex.compile(_UNSPACED)
_emoji = regex.compile(EMOJI)
_sentence_gap = regex.compile(
    r"\s*(?:(?:<br\s*/?>|</?p>|\n)\s*)+"  # line ends
    r"|(?<=[.!?][\"'”’)]?)(?<!\b(?:\p{L}|[MD]r|Mrs|St|vs)\.)\s+"  # a stop, but not that of "Dr."
    r"|(?<=\p{Ll}[.!?])(?=\p{Lu}[\p{Ll} ])"  # a missing space
    r"|(?<=[。！？])",
)


class Word(NamedTuple):
    """A whole word and its place in a row: `text` is `fields[field][start:end]`."""

    field: str
    start: int
    end: int
    text: str


class Passage(NamedTuple):
    """A sentence or a whole short text, and its place: `text` is `fields[field][start:end]`."""

    field: str
    start: int
    end: int
    text: str


def whole_words(fields: Fields) -> list[Word]:
    """Return the words that may be replaced. `it’s`, `3.5`, `U.S.` and an address are one each."""
    return [word for item in fields.items() for word in _find_words(_whole_word, *item)]


def words_and_emoji(fields: Fields) -> list[Word]:
    """Return the whole words and emoji in reading order. `👍🏽`, `👩‍💻` and a flag are one each."""
    return [word for item in fields.items() for word in _find_words(_word_or_emoji, *item)]


def units(fields: Fields) -> list[Word]:
    """Return what is never edited inside: web and mail addresses, mentions, hashtags and tags."""
    return [word for item in fields.items() for word in _find_words(_unit, *item)]


@lru_cache(maxsize=64)
def _find_words(pattern: regex.Pattern[str], field: str, text: str) -> list[Word]:
    return [Word(field, one.start(), one.end(), one.group()) for one in pattern.finditer(text)]


def is_emoji(word: str) -> bool:
    """Test whether a word is exactly one emoji."""
    return _emoji.fullmatch(word) is not None


def is_unspaced(word: str) -> bool:
    """Test whether a word starts in a script without spaces, such as Chinese or Thai."""
    return _unspaced.match(word) is not None


def is_spaced_word(token: str) -> bool:
    """Test whether a token is one whole word, in a script that puts spaces between words."""
    return _whole_word.fullmatch(token) is not None and not is_unspaced(token)


@lru_cache(maxsize=64)
def _counted_words(text: str) -> list[str]:
    return list(_counted_word.findall(text))


def word_count(texts: Iterable[str]) -> int:
    """Return the number of counted words in the texts, leaving out emoji."""
    return sum(not is_emoji(word) for text in texts for word in _counted_words(text))


def word_distance(original: Fields, edited: Fields) -> int:
    """Return the edit distance in words and emoji. A swap, insertion or deletion costs 1."""
    return sum(
        Levenshtein.distance(_counted_words(text), _counted_words(edited[field]))
        for field, text in original.items()
        if text != edited[field]
    )


def edit_cap(original: Fields, rate: float) -> int:
    """Return how many word edits are allowed: `rate` × the words and emoji, rounded up."""
    length = sum(len(_counted_words(text)) for text in original.values())
    # Rounded first, because 0.3 * 10 is a hair over 3.
    return math.ceil(round(rate * length, 9))


def fits_cap(original: Fields, edited: Fields, rate: float) -> bool:
    """Test whether `edited` is within the number of word edits that `rate` allows."""
    return word_distance(original, edited) <= edit_cap(original, rate)


def match_case(new: str, old: str) -> str:
    """Return `new` in the letter case of `old`, the word that it replaces."""
    if old.isupper() and sum(map(str.isalpha, old)) > 1:
        return new.upper()
    if old[:1].isupper():
        return new[:1].upper() + new[1:].lower()
    return new.lower()


def sentences(text: str, field: str = "") -> list[Passage]:
    """Return the sentences that hold a letter or a digit, without the spaces and tags between."""
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    gaps = [gap.span() for gap in _sentence_gap.finditer(text, first, last)]
    found = []
    for (_, start), (end, _) in pairwise([(0, first), *gaps, (last, last)]):
        if any(map(str.isalnum, text[start:end])):
            found.append(Passage(field, start, end, text[start:end]))
    return found


def passages(text: str, field: str = "") -> list[Passage]:
    """Return the parts that are edited one at a time: a short text, or a long one's sentences."""
    if len(text) > LONGEST_PASSAGE:
        return sentences(text, field)
    start = len(text) - len(text.lstrip())
    return [Passage(field, start, start + len(text.strip()), text.strip())]


def refusal(fields: Fields) -> str | None:
    """Return why a row cannot be explained (too long, empty or without words), or else None."""
    length = sum(map(len, fields.values()))
    if length > MAX_CHARACTERS:
        return f"The text has {length:,} characters, and the limit is {MAX_CHARACTERS:,}."
    if not any(text.strip() for text in fields.values()):
        return "The text is empty."
    if not any(_word_or_emoji.search(text) for text in fields.values()):
        return "The text has no words to edit."
    return None
