"""`Edit`, the replacement of one span of a text, and the ways to get and use edits.

- `apply` makes edits, and `segments` lays them out for display.
- `swapped`, `inserted`, `deleted` and `removed` build the edit of one word, with the right spaces
  and capitals.
- `diff` finds the edits between two texts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import Levenshtein
import regex
from more_itertools import split_when

from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.words import (
    WHOLE_WORD,
    Fields,
    Word,
    is_spaced_word,
    is_unspaced,
    match_case,
)

# A word or a symbol, with the white space before it. The last one is empty, and holds the white
# space that ends the text.
_token = regex.compile(rf"(\s*)({WHOLE_WORD}|\X|\Z)")
_ARTICLES = {"a", "an"}
_last_word = re.compile(r"([\w'’-]+) +$")
_next_word = re.compile(r" +([\w'’-]+)")
# The cost of changing every character of a text, in nats.
_WHOLE_TEXT_COST = 20.0
# A text's length is clamped to this range when that cost is shared among its characters. Otherwise
# a change would be free in a long text, and in a short one only look-alike words would be cheap.
_MIN_COSTED_LENGTH, _MAX_COSTED_LENGTH = 50, 100


class Edit(NamedTuple):
    """The replacement of `original[field][start:end]` by `text`.

    Attributes:
        field: The name of the text's column, such as "text" or "premise".
        start: Where the span starts in the original, counted in Unicode code points.
        end: Where it ends, exclusive. For an insertion it equals `start`.
        text: What takes the span's place. For a deletion it is empty.

    Example:
        >>> result = explain("A dull film.", model)
        >>> for edit in result.edits:
        ...     print(result.original[edit.field][edit.start : edit.end], "->", edit.text)
    """

    field: str
    start: int
    end: int
    text: str

    def collides(self, other: Edit) -> bool:
        """Test whether two edits overlap, or start at one place so that their order is unclear."""
        return self.field == other.field and (
            self.start == other.start or (self.start < other.end and other.start < self.end)
        )


def apply(original: Fields, edits: Iterable[Edit]) -> dict[str, str]:
    """Return the texts with the edits made. The edits must not collide."""
    edited = with_cells(original, cells_of(original))
    for edit in sorted(edits, reverse=True):
        text = edited[edit.field]
        edited[edit.field] = text[: edit.start] + edit.text + text[edit.end :]
    return edited


def character_cost(original: Fields) -> float:
    """Return the cost of one changed character in nats, for weighing size against fluency."""
    length = sum(map(len, original.values()))
    return _WHOLE_TEXT_COST / min(max(length, _MIN_COSTED_LENGTH), _MAX_COSTED_LENGTH)


def segments(text: str, edits: Iterable[Edit]) -> Iterator[tuple[str, str, str]]:
    """Yield one field's text as (unchanged, removed, added) runs, for showing its edits.

    Edits with only spaces between them are one run, so that a rewritten phrase reads as a phrase.
    """

    def are_apart(one: Edit, following: Edit) -> bool:
        return bool(text[one.end : following.start].strip(" "))

    position = 0
    for run in split_when(sorted(edits), are_apart):
        start, end = run[0].start, run[-1].end
        gaps = [text[one.end : following.start] for one, following in pairwise(run)]
        added = "".join(gap + edit.text for gap, edit in zip(["", *gaps], run, strict=True))
        yield text[position:start], text[start:end], added
        position = end
    yield text[position:], "", ""


def replace_word(word: Word, new: str) -> Edit:
    """Return the edit that puts exactly `new` in a word's place."""
    return Edit(word.field, word.start, word.end, new)


def swapped(new: str, old: Word, text: str) -> Edit:
    """Return the edit that replaces `old` by `new`, in the same letter case.

    The capital of "I" is not passed on, except at the start of a sentence.
    """
    if _is_pronoun_i(old) and not _starts_sentence(old, text) and not text.isupper():
        return replace_word(old, new.lower())
    return replace_word(old, match_case(new, old.text))


def inserted(new: str, before: Word, text: str) -> Edit:
    """Return the edit that puts `new` in front of `before`, taking over a sentence's capital."""
    space = "" if is_unspaced(new) else " "
    if _starts_sentence(before, text):
        old = before.text if _is_pronoun_i(before) else before.text[0].lower() + before.text[1:]
        return replace_word(before, f"{new.capitalize()}{space}{old}")
    new = new.upper() if text.isupper() else new.lower()
    return Edit(before.field, before.start, before.start, new + space)


def deleted(word: Word, text: str) -> Edit:
    """Return the edit that deletes a word and one space, passing on a sentence's capital."""
    field, start, end, _ = word
    if text[end : end + 1] == " ":
        if _starts_sentence(word, text) and text[end + 1 : end + 2].islower():
            return Edit(field, start, end + 2, text[end + 1].upper())
        return Edit(field, start, end + 1, "")
    return Edit(field, start - 1 if text[start - 1 : start] == " " else start, end, "")


def removed(word: Word, text: str) -> Edit:
    """Return the edit that takes out a word or emoji and leaves all other words as they are.

    Unlike `deleted`, it changes no capital, and never runs the two neighbours together.
    """
    field, start, end, _ = word
    before, after = text[start - 1 : start], text[end : end + 1]
    if after == " " and not before.strip():
        return Edit(field, start, end + 1, "")
    if before == " " and after in ("", *".,;:!?)"):
        return Edit(field, start - 1, end, "")
    is_between_words = all(side.isalnum() and not is_unspaced(side) for side in (before, after))
    return Edit(field, start, end, " " if is_between_words else "")


def neighbours(word: Word, text: str) -> tuple[str, str]:
    """Return the words before and after, in lower case, or "" where punctuation comes between."""
    before = _last_word.search(text, max(word.start - 40, 0), word.start)
    after = _next_word.match(text, word.end)
    return before[1].lower() if before else "", after[1].lower() if after else ""


def _is_pronoun_i(word: Word) -> bool:
    return word.text.replace("’", "'").partition("'")[0] == "I"


def _starts_sentence(word: Word, text: str) -> bool:
    capitalised = word.text[0].isupper() and not any(map(str.isupper, word.text[1:]))
    follows_a_stop = text[: word.start].rstrip()[-1:] in ("", ".", "!", "?")
    return capitalised and follows_a_stop and not text.isupper()


def diff(original: Fields, edited: Fields) -> tuple[Edit, ...]:
    """Return the edits that turn `original` into `edited`, in reading order.

    Each covers whole words, and is as small as it can be while still making sense alone: the
    spacing, capital letter or a/an that a change brings with it belongs to that change.
    """
    return tuple(
        edit
        for field, text in original.items()
        if text != edited[field]
        for edit in _diff_field(field, text, edited[field])
    )


class _Token(NamedTuple):
    """A word or a symbol (`text`), the white space before it, and where that space starts."""

    start: int
    space: str
    text: str


@lru_cache(maxsize=8)
def _tokens(text: str) -> tuple[list[_Token], list[str]]:
    """Return a text's tokens, and their lower-case forms, by which two texts are aligned."""
    tokens = []
    for match in _token.finditer(text):
        tokens.append(_Token(match.start(), *match.groups()))
        if not tokens[-1].text:
            break
    return tokens, [token.text.lower() for token in tokens]


def _changed_tokens(before: str, after: str) -> Iterator[tuple[int, _Token | None, _Token | None]]:
    """Yield (offset in `before`, old token, new token) for each token that differs."""
    (old, old_keys), (new, new_keys) = _tokens(before), _tokens(after)
    for kind, old_from, old_to, new_from, new_to in Levenshtein.opcodes(old_keys, new_keys):
        if kind == "insert":
            yield from ((old[old_from].start, None, token) for token in new[new_from:new_to])
        elif kind == "delete":
            yield from ((token.start, token, None) for token in old[old_from:old_to])
        else:
            for was, now in zip(old[old_from:old_to], new[new_from:new_to], strict=True):
                if was.text != now.text or was.space != now.space:
                    yield was.start, was, now


def _diff_field(field: str, before: str, after: str) -> list[Edit]:
    """Return an edit for each changed token, joined to the one before where it depends on it."""
    edits: list[Edit] = []
    follows_article = False  # whether the last change was between "a" and "an"
    # Where plain swaps of words end. A swap brings no spacing or capital with it.
    swap_ends = set()
    for start, old, new in _changed_tokens(before, after):
        end = start + len(old.space + old.text) if old else start
        text = new.space + new.text if new else ""
        # A change of case or of spacing is usually the side effect of the change before it.
        is_side_effect = bool(
            old and new and (old.text.lower() == new.text.lower() or old.space != new.space)
        )
        while edits and edits[-1].end == start:
            follows_insertion = edits[-1].start == start
            depends = follows_article or (is_side_effect and start not in swap_ends)
            if not (depends or follows_insertion):
                break
            previous = edits.pop()
            start, text = previous.start, previous.text + text
            follows_article = False
        edits.append(Edit(field, start, end, text))
        if old and new and is_spaced_word(old.text) and is_spaced_word(new.text):
            swap_ends.add(end)
        follows_article = bool(old and new and {old.text.lower(), new.text.lower()} == _ARTICLES)
    return [_without_shared_tokens(edit, before) for edit in edits]


def _without_shared_tokens(edit: Edit, before: str) -> Edit:
    """Shrink an edit by the white space and the last word that both of its sides hold."""
    field, start, end, text = edit
    old, new = _tokens(before[start:end])[0], _tokens(text)[0]
    if len(old) > 1 and len(new) > 1:
        last = old[-2].text
        if last == new[-2].text and not old[-1].space and not new[-1].space:
            end, text = end - len(last), text[: -len(last)]
    while start < end and text[:1].isspace() and before[start] == text[0]:
        start, text = start + 1, text[1:]
    return Edit(field, start, end, text)
