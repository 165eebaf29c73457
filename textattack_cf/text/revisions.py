"""Find the real changes in a language model's rewrite of a text.

A model that is asked to change a few words also tidies the spacing, case, punctuation and HTML.
`revisions` keeps the changes of words, and drops that tidying.
"""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import regex

from textattack_cf.text.edits import Edit
from textattack_cf.text.words import TOKEN, is_unspaced

_markup = regex.compile(r"<[^<>]+>")
# Splits a span into its leading spaces and tags, its words, and its trailing spaces and tags.
_padded = regex.compile(rf"((?:\s|{_markup.pattern})*)(.*?)((?:\s|{_markup.pattern})*)", regex.S)
_punctuation = regex.compile(r"\p{P}+")
_tidying = regex.compile(rf"{_markup.pattern}|[\s\p{{P}}`]")
_BEFORE_A_SENTENCE = "", ".", "!", "?"


class _Token(NamedTuple):
    start: int
    end: int
    text: str


def revisions(before: str, after: str, field: str = "") -> list[Edit]:
    """Return edits of `before` that give it the words of `after`, but keep its own formatting.

    Changes with only one token between them become one edit, as they seldom make sense apart.
    """
    if before.islower():
        after = after.lower()
    old, new = _tokens(before), _tokens(after)
    edits: list[Edit] = []
    previous_end = 0
    for old_start, old_end, new_start, new_end in _changed_spans(old, new):
        left, right = old[old_start - 1], old[old_end]
        was = before[left.end : right.start]
        now = after[new[new_start - 1].end : new[new_end].start]
        if _letters_only(was) == _letters_only(now):
            continue
        edit = Edit(field, left.end, right.start, _with_old_padding(was, now, right.text))
        was_first = old[old_end - 1].text in _BEFORE_A_SENTENCE
        is_first = new[new_end - 1].text in _BEFORE_A_SENTENCE
        if was_first != is_first and new[new_end].text != right.text:
            # The next word has become, or is no longer, the first, so its capital changes too.
            edit = edit._replace(end=right.end, text=edit.text + new[new_end].text)
        if edits and old_start - previous_end <= 1:
            last = edits.pop()
            text = last.text + before[last.end : edit.start] + edit.text
            edit = Edit(field, last.start, edit.end, text)
        edits.append(edit)
        previous_end = old_end
    return edits


def _tokens(text: str) -> list[_Token]:
    """Return the text's tokens between two empty ones, so that every token has neighbours."""
    found = (_Token(match.start(), match.end(), match[0]) for match in TOKEN.finditer(text))
    return [_Token(0, 0, ""), *found, _Token(len(text), len(text), "")]


def _changed_spans(old: list[_Token], new: list[_Token]) -> Iterator[tuple[int, int, int, int]]:
    """Yield (old start, old end, new start, new end) for each run of tokens that differs."""
    old_keys = [token.text.casefold() for token in old[1:-1]]
    new_keys = [token.text.casefold() for token in new[1:-1]]
    for kind, *bounds in SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        old_start, old_end, new_start, new_end = (bound + 1 for bound in bounds)
        # A closing mark that is swapped for another, or left off at the very end, is only tidying.
        if old_end > old_start and _punctuation.fullmatch(old[old_end - 1].text):
            if _punctuation.fullmatch(new[new_end - 1].text):
                if new_end > new_start:
                    old_end, new_end = old_end - 1, new_end - 1
            elif old_end == len(old) - 1:
                old_end -= 1
        yield old_start, old_end, new_start, new_end


def _letters_only(text: str) -> str:
    """Return the text in lower case, without tags, spaces and punctuation."""
    return str(_tidying.sub("", text).casefold())


def _with_old_padding(was: str, now: str, next_token: str) -> str:
    """Return the span `now` with the spaces and tags of the span `was`, where they still fit."""
    lead, old_words, trail = _padded.fullmatch(was).groups()
    new_lead, new_words, new_trail = _padded.fullmatch(now).groups()
    lost_tags = "".join(tag for tag in _markup.findall(old_words) if tag not in new_words)
    if new_words and old_words:
        # Old spaces stay if they hold a tag, or stand beside the same kind of token as before.
        if not lead.strip() and _needs_space(new_words[0]) != _needs_space(old_words[0]):
            lead = new_lead
        if not trail.strip() and _needs_space(new_words[-1]) != _needs_space(old_words[-1]):
            trail = new_trail
        return lead + new_words + lost_tags + trail
    if (lead + trail).strip() or (next_token and not _needs_space(next_token[0])):
        # No word follows that would need the new spaces, or a tag stands in for them.
        padding = trail if old_words and not lead.strip() else lead + trail
        return now.rstrip() + lost_tags + padding
    return now + lost_tags


def _needs_space(character: str) -> bool:
    """Test whether a character belongs to a word that spaces must set apart."""
    return character.isalnum() and not is_unspaced(character)
