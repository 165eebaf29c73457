"""What a writer really changed in a text, apart from tidying it."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import regex

from textattack_cf.text.edits import Edit
from textattack_cf.text.words import TOKEN, is_ideograph

_markup = regex.compile(r"<[^<>]+>")
_spaced = regex.compile(rf"((?:\s|{_markup.pattern})*)(.*?)((?:\s|{_markup.pattern})*)", regex.S)
_punctuation = regex.compile(r"\p{P}+")
_tidying = regex.compile(rf"{_markup.pattern}|[\s\p{{P}}`]")


class _Token(NamedTuple):
    start: int
    end: int
    text: str


def revisions(before: str, after: str, field: str = "") -> list[Edit]:
    """Edits that give `after`'s words, and keep `before`'s spacing, case, punctuation and markup.

    Changes with only a word between them are one edit, as they seldom make sense apart.
    """
    if before.islower():
        after = after.lower()
    old, new = _tokens(before), _tokens(after)
    runs: list[list[Edit]] = []
    reached = -2
    for i, j, k, m in _changed_spans(old, new):
        was, now = (
            before[old[i - 1].end : old[j].start],
            after[new[k - 1].end : new[m].start],
        )
        if _bare(was) == _bare(now):
            continue
        if i - reached > 1 or not runs:
            runs.append([])
        runs[-1].append(_edit(field, old[i - 1], old[j], was, now, new[m]))
        reached = j
    return [_joined(run, before) for run in runs]


def _tokens(text: str) -> list[_Token]:
    """Between two empty ones, so that every token has neighbours."""
    found = (_Token(match.start(), match.end(), match[0]) for match in TOKEN.finditer(text))
    return [_Token(0, 0, ""), *found, _Token(len(text), len(text), "")]


def _changed_spans(old: list[_Token], new: list[_Token]) -> Iterator[tuple[int, int, int, int]]:
    was, now = ([token.text.casefold() for token in side[1:-1]] for side in (old, new))
    for kind, i, j, k, m in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        if kind != "equal":
            was_closed, is_closed = (_punctuation.fullmatch(t.text) for t in (old[j], new[m]))
            # A closing mark that is swapped, or left off at the very end, is only tidying.
            if j > i and m - k >= bool(is_closed) and was_closed and (is_closed or j == len(was)):
                j, m = j - 1, m - bool(is_closed)
            yield i + 1, j + 1, k + 1, m + 1


def _bare(text: str) -> str:
    return str(_tidying.sub("", text).casefold())


def _edit(field: str, left: _Token, right: _Token, was: str, now: str, new_right: _Token) -> Edit:
    """The edit of all that lies between two tokens that stay."""
    lead, old, trail = _spaced.fullmatch(was).groups()
    new_lead, words, new_trail = _spaced.fullmatch(now).groups()
    lost = "".join(tag for tag in _markup.findall(old) if tag not in words)
    if words and old:
        # The old spaces stay where they part the same kinds of token as before.
        is_alike = [_is_word(words[at]) == _is_word(old[at]) for at in (0, -1)]
        lead = lead if is_alike[0] or lead.strip() else new_lead
        trail = trail if is_alike[1] or trail.strip() else new_trail
        now = lead + words + lost + trail
    elif (lead + trail).strip() or (right.text and not _is_word(right.text[0])):
        # No word follows that would need the new spaces, or markup stands in for them.
        now = now.rstrip() + lost + (trail if old and not lead.strip() else lead + trail)
    else:
        now += lost
    if not (left.text and left.text not in ".!?") and new_right.text != right.text:
        # A sentence's first word has moved, and its capital with it.
        return Edit(field, left.end, right.end, now + new_right.text)
    return Edit(field, left.end, right.start, now)


def _is_word(character: str) -> bool:
    return character.isalnum() and not is_ideograph(character)


def _joined(run: list[Edit], before: str) -> Edit:
    text, end = run[0].text, run[0].end
    for edit in run[1:]:
        text, end = text + before[end : edit.start] + edit.text, edit.end
    return run[0]._replace(end=end, text=text)
