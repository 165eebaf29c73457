"""Phrases that say nothing. None is polite or rude, as a label may turn on that."""

from __future__ import annotations

import re
from collections.abc import Iterator

from textattack_cf.text.edits import Edit
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.paraphrasing.phrases import Change, is_question, is_tokenized, matching
from textattack_cf.text.words import Fields

_OPENINGS = ("Well,", "So,", "Anyway,", "By the way,", "For the record,", "To be clear,")
_STATEMENT_OPENINGS = (
    *("Basically,", "In short,", "You know,", "Honestly,", "Admittedly,", "All in all,"),
    *("Needless to say,", "I have to say,", "The thing is,", "Frankly,", "Overall,", "Truly,"),
    *("Put simply,", "In other words,", "As it turns out,", "Bottom line:", "Indeed,"),
)
_QUESTION_OPENINGS = (
    *("Quick question:", "Just wondering,", "One more thing:", "Tell me,", "Hello,"),
    *("I need to know:", "Just to check,", "Out of interest,"),
)
_CLOSINGS = (
    *("to be honest", "if you ask me", "in my opinion", "plain and simple", "to say the least"),
    *("no question", "frankly", "really", "you know", "I must say", "it seems", "at any rate"),
)
_LAST_SENTENCES = ("Just asking.", "Let me know.", "I need to know.", "Just checking.")
_OPENERS = ("hi", "hello", "hey", "dear", "oh", "yes", "no", "ok", "okay", "well", "please")
_CONNECTIVES = ("and", "but", "so", "or", "yet")


def added_phrases(fields: Fields) -> Iterator[Change]:
    for edit in (*_openings(fields), *_closings(fields)):
        yield Change("added_phrase", (edit,))


def _openings(fields: Fields) -> Iterator[Edit]:
    for word, _ in matching(r"^[a-z]+(?:['’-][a-z]+)*", fields):
        text, first = word.context, word.place.text
        opens_already = not word.after and not forms(word.key) & {"JJ"}
        if opens_already or word.key in (*_OPENERS, *_CONNECTIVES):
            continue
        stem = word.key.split("'")[0]
        is_common = forms(stem) and first[: len(stem)].istitle() and stem != "i"
        in_a_title = text[word.place.end :].lstrip()[:1].isupper() and word.after != "i"
        rest = first.lower() if is_common and not in_a_title else first
        own = _QUESTION_OPENINGS if is_question(text) else _STATEMENT_OPENINGS
        for opening in _OPENINGS + own:
            styled = _styled(opening, text)
            yield Edit(*word.place[:3], f"{styled.lower() if first.islower() else styled} {rest}")


def _closings(fields: Fields) -> Iterator[Edit]:
    for field, text in fields.items():
        if text.rstrip().endswith("?"):
            end = len(text.rstrip())
            yield from (Edit(field, end, end, _styled(f" {new}", text)) for new in _LAST_SENTENCES)
        elif (stop := re.search(r"(?<=\w) ?[.!]\s*$", text)) and not is_question(text):
            at = stop.start()
            yield from (Edit(field, at, at, _styled(f", {new}", text)) for new in _CLOSINGS)


def _styled(phrase: str, text: str) -> str:
    spaced = re.sub("(?=[,:.])", " ", phrase) if is_tokenized(text) else phrase
    return spaced.upper() if text.isupper() else spaced.lower() if text.islower() else spaced
