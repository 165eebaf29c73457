"""Making an English text speak of the other gender, where its grammar leaves no doubt how."""

from __future__ import annotations

import re

from textattack_cf.text.edits import Edit
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.typography import neighbours
from textattack_cf.text.words import Fields, Word, match_case, whole_words

_PRONOUNS = "he she, him her, his her, his hers, himself herself, he'd she'd, he'll she'll"
_PEOPLE = """man woman, men women, boy girl, boys girls, father mother, dad mom, son daughter,
brother sister, husband wife, boyfriend girlfriend, uncle aunt, nephew niece, gentleman lady,
grandfather grandmother, guy girl"""
_PAIRS = re.findall(r"([\w']+) ([\w']+)", f"{_PRONOUNS}, {_PEOPLE}, mr ms, mr mrs")
_FEMALE = dict(reversed(_PAIRS))
_MALE = {female: male for male, female in reversed(_PAIRS)}
_NOT_OWNED = {"determiner", "preposition", "conjunction", "pronoun", "be", "modal", "question"}


def is_of_a_man(fields: Fields) -> bool | None:
    """None if the row speaks of neither gender, or of both."""
    genders = {stem in _FEMALE for _, stem in _gendered(fields)}
    return genders.pop() if len(genders) == 1 else None


def regendered(fields: Fields, to_male: bool) -> list[Edit] | None:
    """The edits that give each word the other gender. None if any one of them is in doubt."""
    edits = []
    for word, stem in _gendered(fields):
        if not (new := _other(word, stem, fields[word.field], _MALE if to_male else _FEMALE)):
            return None
        old, ending = word.text[: len(stem)], word.text[len(stem) :]
        edits.append(Edit(*word[:3], match_case(new, old) + ending))
    return edits


def _gendered(fields: Fields) -> list[tuple[Word, str]]:
    """Each with its stem. "man-made" is one word, and "20 ms" and "MS Word" have no title."""
    words = whole_words(fields)
    stems = (word.text.lower().replace("’", "'").removesuffix("'s") for word in words)
    return [
        (word, stem)
        for word, stem in zip(words, stems, strict=True)
        if (stem in _FEMALE or stem in _MALE) and (stem not in ("mr", "ms") or word.text.istitle())
    ]


def _other(word: Word, stem: str, text: str, others: dict[str, str]) -> str | None:
    previous, following = neighbours(word, text)
    owns_nothing = not following or bool(forms(following) & _NOT_OWNED)
    if stem not in others:
        return None  # The row would come to be about another couple.
    if stem == "his":
        return "hers" if owns_nothing and following != "every" else "her"
    if stem == "her":
        # After a verb it may be either: "gave her flowers", "lost her flowers".
        owns = not previous or forms(previous) & {"conjunction", "be", "preposition"}
        is_plain = following == "own" or (owns and forms(following) & {"NN", "NNS", "JJ"})
        return "him" if owns_nothing else "his" if is_plain else None
    if stem in _PEOPLE.replace(",", " ").split():
        # Neither "Oh boy" nor "Iron Man" is someone.
        is_someone = forms(previous) & {"determiner", "JJ"} or previous.endswith(("'s", "’s"))
        return others[stem] if is_someone and not word.text.istitle() else None
    return others[stem]
