"""Edits: character spans of an original text, and what replaces them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import Levenshtein
import regex
from more_itertools import split_when

from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.words import WHOLE_WORD, Fields, is_spaced_word

# A word or a symbol, with the white space before it. The last one is empty, and holds the white
# space that ends the text.
_token = regex.compile(rf"(\s*)({WHOLE_WORD}|\X|\Z)")
_ARTICLES = {"a", "an"}
# The price of changing a whole text. Outside these lengths a character costs what it would at the
# nearer one: it would be free in a long text, and in a short one only look-alikes would do.
_PRICE, _SHORTEST, _LONGEST = 20.0, 50, 100


class Edit(NamedTuple):
    """Replace `original[field][start:end]` with `text`. Offsets count Unicode code points."""

    field: str
    start: int
    end: int
    text: str

    def collides(self, other: Edit) -> bool:
        """Whether the two cannot both be applied, or only in an order that would be a guess."""
        return self.field == other.field and (
            self.start == other.start or (self.start < other.end and other.start < self.end)
        )


def apply(original: Fields, edits: Iterable[Edit]) -> dict[str, str]:
    """The texts with the edits made. The edits must not collide."""
    edited = with_cells(original, cells_of(original))
    for edit in sorted(edits, reverse=True):
        text = edited[edit.field]
        edited[edit.field] = text[: edit.start] + edit.text + text[edit.end :]
    return edited


def character_price(original: Fields) -> float:
    """What a changed character weighs against a nat of evidence that an edit reads well."""
    return _PRICE / min(max(sum(map(len, original.values())), _SHORTEST), _LONGEST)


def segments(text: str, edits: Iterable[Edit]) -> Iterator[tuple[str, str, str]]:
    """One field's edits as (unchanged, removed, added) runs, for showing a diff.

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


def diff(original: Fields, edited: Fields) -> tuple[Edit, ...]:
    """The edits that turn `original` into `edited`, in reading order.

    Each covers whole words, and is as small as can be while still making sense alone: the spacing,
    capital letter or a/an that a change brings with it belongs to that change.
    """
    return tuple(
        edit
        for field, text in original.items()
        if text != edited[field]
        for edit in _diff_field(field, text, edited[field])
    )


class _Token(NamedTuple):
    start: int
    space: str
    text: str


@lru_cache(maxsize=8)
def _tokens(text: str) -> tuple[list[_Token], list[str]]:
    """The tokens, and the keys that align them."""
    tokens = []
    for match in _token.finditer(text):
        tokens.append(_Token(match.start(), *match.groups()))
        if not tokens[-1].text:
            break
    return tokens, [token.text.lower() for token in tokens]


def _changes(before: str, after: str) -> Iterator[tuple[int, _Token | None, _Token | None]]:
    """Each token that differs, as (offset in `before`, old token, new token)."""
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
    edits: list[Edit] = []
    follows_article = False
    # One word for another brings no spacing or capital with it, so what follows stands alone.
    swap_ends = set()
    for start, old, new in _changes(before, after):
        end = start + len(old.space + old.text) if old else start
        text = new.space + new.text if new else ""
        same_word = bool(old and new and old.text.lower() == new.text.lower())
        needs_neighbour = same_word or bool(old and new and old.space != new.space)
        while (
            edits
            and edits[-1].end == start
            and (
                (needs_neighbour and start not in swap_ends)
                or follows_article
                or edits[-1].start == start
            )
        ):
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
