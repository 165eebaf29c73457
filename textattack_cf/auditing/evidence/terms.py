"""Splitting texts into tokens, and adding a word or phrase to a text or taking it out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.words import EMOJI, ENGLISH_STOPWORDS, Fields, is_emoji

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}"
TOKEN = regex.compile(rf"{EMOJI}|[{_IDEOGRAPHS}]|[^\W{_IDEOGRAPHS}]+(?:['’]\p{{Latin}}+)?")
"""One emoji, one Chinese or Japanese character, or one word."""
_PHRASE_SHARE = 0.7
"""A word's neighbour is part of its phrase if it stands there in this share of the rows."""
_MAX_PHRASE_WORDS = 12
# A mark is punctuation or a space. A letter is one of a script that puts spaces between words.
_MARK = r"[^\w\p{Extended_Pictographic}\p{Regional_Indicator}]"
_LETTER = r"[^\W\p{M}\u3040-\u30ff\u4e00-\u9fff]"
_OPENING_MARKS = regex.compile(rf"(?<!\S)(?:(?!\s){_MARK})*$|$")
_CLOSING_MARKS = regex.compile(rf"(?:(?!\s){_MARK})*")


def tokenize(text: str) -> list[str]:
    """Return a text's tokens, in lower case."""
    return list(TOKEN.findall(text.lower()))


def tokens(fields: Fields) -> list[str]:
    """Return the tokens of all of a row's texts, in lower case."""
    return tokenize(" ".join(fields.values()))


def squeezed_text(fields: Fields) -> str:
    """Return a row's texts as one string with single spaces, for matching it with a stored row."""
    return " ".join(" ".join(fields.values()).split())


def is_content_word(word: str) -> bool:
    """Test whether a word is neither a stop word nor a contraction of one."""
    return ENGLISH_STOPWORDS.isdisjoint([word, word.replace("’", "'").partition("'")[0]])


class TokenKind(NamedTuple):
    """A class of tokens, such as emoji or digits."""

    phrase: str
    """Its name, as it reads after "rows with"."""
    pattern: regex.Pattern[str]

    def is_in(self, fields: Fields) -> bool:
        """Test whether a row has such a token."""
        return any(map(self.pattern.search, fields.values()))

    def found_in(self, fields: Fields) -> list[str]:
        """Return a row's tokens of this kind."""
        return [token for text in fields.values() for token in self.pattern.findall(text)]

    def removed(self, fields: Fields) -> dict[str, str]:
        """Return a row's texts without such tokens."""
        return {name: self.pattern.sub("", text) for name, text in fields.items()}


TOKEN_KINDS = [
    TokenKind(name, regex.compile(pattern))
    for name, pattern in {
        "a digit": r"\d",
        "a long number": r"\d{5,}",
        "a currency sign": r"\p{Sc}",
        "a web or mail address": r"(?i)(?:https?://|www\.)\S+|\w+@\w+\.\S+",
        "a word in capitals": r"\b\p{Lu}{3,}\b",
        "a question mark": r"\?",
        "an exclamation mark": r"!",
        "markup": r"</?\w[^<>]{0,80}>|&#?\w{2,8};",
        "an emoji": EMOJI,
        "an emoticon": r"(?<![\w:;])[:;=]['-]?[()DPp/|](?![\w/])",
        "a letter outside a to z": r"(?![A-Za-z])\p{L}",
        "a negation": r"(?i)\b(?:not|never|no)\b|n['’]t\b",
    }.items()
]


class Term(NamedTuple):
    """A word or phrase as the user's rows write it, and where in a row it usually stands."""

    text: str
    field: str
    """The text column that it occurs in."""
    at_start: bool
    apart: bool = True
    """Whether it mostly opens or ends a text, rather than standing inside a sentence."""

    def added(self, fields: Fields) -> dict[str, str]:
        """Return a row's texts with the term added at the start or the end, and its other cells."""
        name = self.field if self.field in fields else list(fields)[-1]
        parts = (self.text, fields[name]) if self.at_start else (fields[name].rstrip(), self.text)
        return with_cells({**fields, name: " ".join(parts)}, cells_of(fields))

    def removed(self, fields: Fields) -> dict[str, str] | None:
        """Return a row's texts without the term, or None if they lack it or hold nothing else."""
        rest = {name: _removal_pattern(self.text).sub("", text) for name, text in fields.items()}
        if rest == fields or not all(map(TOKEN.search, rest.values())):
            return None
        return {name: text if text == fields[name] else text.strip() for name, text in rest.items()}


def without_terms(terms: Iterable[str], fields: Fields) -> Fields:
    """Return a row's texts with each of the terms removed, as long as some word is left."""
    for term in terms:
        fields = Term(term, "", False).removed(fields) or fields
    return fields


@lru_cache(maxsize=64)
def _removal_pattern(text: str) -> regex.Pattern[str]:
    """Match a term, with its brackets and with the punctuation that it alone needed."""
    words = tokenize(text)
    loose = f"{_MARK}*".join(map(regex.escape, words))
    # An emoji may touch a word, and a word may not.
    before = "" if not words or is_emoji(words[0]) else rf"(?<!{_LETTER})(?<!\w['’-])"
    after = "" if not words or is_emoji(words[-1]) else rf"(?!{_LETTER}|['’-]\w)"
    term = rf"{before}(?:{regex.escape(text)}|[#@]?{loose}){after}"
    opening, closing = rf"^{_MARK}*{term}(?:(?![\"“(#@]){_MARK})*", rf"(?<=[.!?])\s*{term}{_MARK}*$"
    return regex.compile(rf"{opening}|{closing}|\s*[\[(]{term}[\])]|\s*{term}", regex.IGNORECASE)


class _Mention(NamedTuple):
    """The first occurrence of a word in one text."""

    field: str
    text: str
    words: Sequence[regex.Match[str]]
    position: int

    def word(self, offset: int) -> str | None:
        i = self.position + offset
        return self.words[i][0].lower() if 0 <= i < len(self.words) else None


def term_around(word: str, rows: Sequence[Fields], is_common: Callable[[str], bool]) -> Term | None:
    """Extend a word to the phrase that it usually stands in: "tablet" to "Sent from my tablet".

    Args:
        word: A token, in lower case.
        rows: Texts that contain it. If none does, the result is None.
        is_common: Tests whether another word is also common in rows without this one. The phrase
            does not begin or end with such a word.
    """
    mentions = []
    for field, text in (item for fields in rows for item in fields.items()):
        matches = list(TOKEN.finditer(text))
        if word in (lowered := [match[0].lower() for match in matches]):
            mentions.append(_Mention(field, text, matches, lowered.index(word)))
    if not mentions:
        return None
    # The offsets of the phrase's first and last word from `word`, by the direction of growth.
    ends, quorum = {-1: 0, 1: 0}, max(_PHRASE_SHARE * len(mentions), 3)
    for step in ends:
        while ends[1] - ends[-1] < _MAX_PHRASE_WORDS:
            [(beside, count)] = Counter(m.word(ends[step] + step) for m in mentions).most_common(1)
            if beside is None or count < quorum:
                break
            ends[step] += step
            mentions = [m for m in mentions if m.word(ends[step]) == beside]
        while ends[step] and is_common(str(mentions[0].word(ends[step]))):
            ends[step] -= step
    bare, marked, starts, stops = Counter[str](), Counter[str](), 0, 0
    for _, text, words, position in mentions:
        first, last = position + ends[-1], position + ends[1]
        start, end = words[first].start(), words[last].end()
        bare[text[start:end]] += 1
        # With the marks that cling to it, as in "[forwarded]" and "&lt;#&gt;".
        before, after = _OPENING_MARKS.search(text, 0, start), _CLOSING_MARKS.match(text, end)
        marked[f"{before and before[0]}{text[start:end]}{after and after[0].rstrip('.!?')}"] += 1
        starts, stops = starts + (first == 0), stops + (last == len(words) - 1)
    [(text, _)] = (marked if max(marked.values()) >= quorum else bare).most_common(1)
    return Term(text, mentions[0].field, starts >= quorum, max(starts, stops) >= quorum)
