"""Edits that change the meaning and not the prediction, such as a negation that is ignored."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, pairwise

from textattack_cf.auditing.cases import Rate
from textattack_cf.auditing.chance import least_share
from textattack_cf.auditing.findings import Checked, Example, Finding
from textattack_cf.auditing.subject import CannotCheck, Subject
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.english import (
    forms,
    toggled_verb,
    usual_forms,
    with_article_mended,
)
from textattack_cf.text.language import is_english
from textattack_cf.text.opposites import opposites
from textattack_cf.text.words import Fields, match_case, whole_words

_TOLERATED = 0.25
"""The reader errs too, so a smaller share of misses says little."""
_SHORT = 160
_EXAMPLES = 5
_sentence = re.compile(r"[^\s.!?<>][^.!?<>\n]*[.!?]*")
_negation = re.compile(r"(?<=\w) (?:not|n['’]t)\b(?! only)", re.IGNORECASE)

Probe = tuple[int, dict[str, str], dict[str, str], str, str]
"""A row, a text and its edit, and the reader's label for each."""


def _negated(field: str, text: str) -> list[Edit]:
    if match := _negation.search(text):
        return (
            [] if text[: match.start()].endswith(("ca", "wo")) else [Edit(field, *match.span(), "")]
        )
    words = whole_words({field: text})
    for word, following in pairwise(words[1:]):
        if new := toggled_verb(word.text, following.text):
            return [Edit(field, word.start, word.end, match_case(new, word.text))]
    return []


def _reversed(field: str, text: str) -> list[Edit]:
    edits = [
        with_article_mended(Edit(*word[:3], match_case(others[0], word.text)), text)
        for word in whole_words({field: text})
        if "JJ" in usual_forms(word.text) and (others := opposites(word.text))
        if "JJ" in forms(others[0])
    ]
    return edits if len(edits) <= 2 else []


_CHANGES: dict[str, tuple[Callable[[str, str], list[Edit]], str]] = {
    "negation": (_negated, "The model often ignores a negation."),
    "opposite": (_reversed, "The model often ignores that a word has become its opposite."),
}


def run(subject: Subject) -> Checked:
    findings, edits, changed = [], 0, 0
    for change, (edit, title) in _CHANGES.items():
        candidates = list(islice(_edited(subject, edit), subject.rows_to_spend(0.15, 20, 100)))
        probes = _changed_in_meaning(subject, candidates)
        edits, changed = edits + len(candidates), changed + len(probes)
        rate, missed = _missed(subject, probes)
        if least_share(rate, len(_CHANGES)) > _TOLERATED:
            finding = Finding(
                kind="missed_change",
                title=title,
                terms=["not"] if change == "negation" else [],
                rate=rate,
                counted="edits that change the meaning leave the prediction as it was",
                advice="Train on pairs that differ only in this way: `augment` writes them. A "
                "model of single words cannot learn a negation, so give it word pairs too.",
                examples=[example.brief() for example in missed[:_EXAMPLES]],
                rows=sorted(example.row for example in missed if example.row is not None),
                details={"change": change, "probes": [list(probe) for probe in probes]},
            )
            findings.append(finding)
    if not edits:
        raise CannotCheck("No row has an English sentence to negate or to reverse.")
    note = f"{edits:,} negations and opposites, of which {changed:,} changed the reader's label."
    findings.sort(key=lambda finding: -least_share(finding.rate))
    return Checked("missed_change", note, findings)


def retest(finding: Finding, subject: Subject) -> tuple[Rate, bool]:
    rate, _ = _missed(subject, finding.details["probes"])
    if not rate.total:
        raise CannotCheck("The model now misreads every unedited text.")
    return rate, least_share(rate, len(_CHANGES)) > _TOLERATED


def variants(finding: Finding, fields: Fields) -> list[dict[str, str]]:
    return []


def _edited(
    subject: Subject, edit: Callable[[str, str], list[Edit]]
) -> Iterator[tuple[int, dict[str, str], dict[str, str]]]:
    """One edit does not turn a long text, so of those a sentence is taken: the last that fits."""
    for row in subject.sample:
        field, text = list(row.original.items())[-1]
        is_long = len(text) > _SHORT and len(row.original) == 1
        passages = [s for s in _sentence.findall(text) if len(s) <= _SHORT] if is_long else [text]
        for passage in reversed(passages if is_english(text) else []):
            if edits := edit(field, passage):
                original = {**row.original, field: passage}
                yield row.row, original, apply(original, edits)
                break


def _changed_in_meaning(
    subject: Subject, candidates: list[tuple[int, dict[str, str], dict[str, str]]]
) -> list[Probe]:
    """Those that the reader is sure of on both sides. The classifier must agree on the first."""
    reader, edited = subject.reader, {row: new for row, _, new in candidates}
    rows = subject.predicted([(row, old, None) for row, old, _ in candidates])
    before = reader.sure_labels([row.original for row in rows])
    rows = [row for row, label in zip(rows, before, strict=True) if label == row.original_label]
    after = reader.sure_labels([edited[row.row] for row in rows])
    return [
        (row.row, row.original, edited[row.row], str(row.original_label), label)
        for row, label in zip(rows, after, strict=True)
        if label and label != row.original_label
    ]


def _missed(subject: Subject, probes: list[Probe]) -> tuple[Rate, list[Example]]:
    by_row = {row: (new, before, after) for row, _, new, before, after in probes}
    rows = subject.predicted([(row, old, None) for row, old, *_ in probes])
    tried = subject.tried(
        (row, by_row[row.row][0]) for row in rows if row.original_label == by_row[row.row][1]
    )
    missed = [replace(e, reader_label=by_row[e.row or 0][2]) for e in tried if not e.flipped]
    return Rate(len(missed), len(tried)), sorted(missed, key=lambda example: example.length)
