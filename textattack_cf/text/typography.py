"""A word's neighbours, and the spaces and capitals that go with inserting or deleting one."""

from __future__ import annotations

import re

from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word, is_ideograph, match_case

_last_word = re.compile(r"([\w'’-]+) +$")
_next_word = re.compile(r" +([\w'’-]+)")


def neighbours(word: Word, text: str) -> tuple[str, str]:
    """The words before and after, in lower case. Empty where anything but spaces comes between."""
    before = _last_word.search(text, max(word.start - 40, 0), word.start)
    after = _next_word.match(text, word.end)
    return before[1].lower() if before else "", after[1].lower() if after else ""


def swapped(new: str, old: Word, text: str) -> Edit:
    """In the old word's case, unless that is the capital which "I" has anywhere."""
    is_plain = _is_pronoun_i(old) and not _starts_sentence(old, text) and not text.isupper()
    return Edit(*old[:3], new.lower() if is_plain else match_case(new, old.text))


def inserted(new: str, before: Word, text: str) -> Edit:
    space = "" if is_ideograph(new) else " "
    if _starts_sentence(before, text):
        old = before.text if _is_pronoun_i(before) else before.text[0].lower() + before.text[1:]
        return Edit(before.field, before.start, before.end, f"{new.capitalize()}{space}{old}")
    new = new.upper() if text.isupper() else new.lower()
    return Edit(before.field, before.start, before.start, new + space)


def deleted(word: Word, text: str) -> Edit:
    if text[word.end : word.end + 1] == " ":
        if _starts_sentence(word, text) and text[word.end + 1 : word.end + 2].islower():
            return Edit(word.field, word.start, word.end + 2, text[word.end + 1].upper())
        return Edit(word.field, word.start, word.end + 1, "")
    start = word.start - (text[word.start - 1 : word.start] == " ")
    return Edit(word.field, start, word.end, "")


def removed(word: Word, text: str) -> Edit:
    """Takes out a word or emoji with a space beside it, but runs no other words together."""
    field, start, end, _ = word
    before, after = text[start - 1 : start], text[end : end + 1]
    if after == " " and not before.strip():
        return Edit(field, start, end + 1, "")
    if before == " " and after in ("", *".,;:!?)"):
        return Edit(field, start - 1, end, "")
    parts_words = all(side.isalnum() and not is_ideograph(side) for side in (before, after))
    return Edit(field, start, end, " " if parts_words else "")


def _is_pronoun_i(word: Word) -> bool:
    return word.text.replace("’", "'").partition("'")[0] == "I"


def _starts_sentence(word: Word, text: str) -> bool:
    capitalised = word.text[0].isupper() and not any(map(str.isupper, word.text[1:]))
    follows_a_stop = text[: word.start].rstrip()[-1:] in ("", ".", "!", "?")
    return capitalised and follows_a_stop and not text.isupper()


def printable(text: str) -> str:
    """Keep a text's escape characters from driving the terminal."""
    return text.replace("\x1b", "\\x1b").replace("\x9b", "\\x9b")
