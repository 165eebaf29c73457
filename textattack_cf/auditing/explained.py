"""Reporting each flaw once: a finding that another one explains is no finding of its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from textattack_cf.auditing.evidence.corpus import tokens
from textattack_cf.auditing.findings import Checked, Finding, Kind, listed
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS

_MOST = {"label_error": 0.5, "blind_spot": 0.5, "shortcut": 0.8}
"""The share of a finding's errors that one of these kinds must account for. A strong shortcut
turns many rows whatever is wrong with them, so more is asked of it."""


def each_flaw_once(done: dict[Kind, Checked]) -> dict[Kind, Checked]:
    """Drop the findings that others explain. Their check has still found something, for a gate."""
    for kind, check in done.items():
        causes = [None if finding.accepted else _cause(finding, done) for finding in check.findings]
        if moved := sorted(set(filter(None, causes))):
            own = [f for f, cause in zip(check.findings, causes, strict=True) if not cause]
            note = f"{check.note} Some of what it saw is reported under {' and '.join(moved)}."
            done[kind] = replace(check, findings=own, note=note)
    return _rare_words_once(done)


def _cause(finding: Finding, done: Mapping[Kind, Checked]) -> Kind | None:
    """Return the kind of another finding that explains this one."""
    by_rows: dict[Kind, list[Kind]] = {
        "slice": ["label_error", "blind_spot", "shortcut"],
        "weak_class": ["label_error"],
    }
    for kind in by_rows.get(finding.kind, []):
        explained = {row for other in _open(done[kind]) for row in _errors_explained(other)}
        if len(explained.intersection(finding.rows)) > _MOST[kind] * len(finding.rows):
            return kind
    parts = {
        "shortcut": finding.terms,
        "slice": finding.terms if finding.details.get("family") == "word" else [],
        "paraphrase": [f"{rule['old']} {rule['new']}" for rule in finding.details.get("rules", [])],
    }.get(finding.kind)
    kinds: list[Kind] = ["identity"] if finding.kind == "shortcut" else ["identity", "shortcut"]
    for kind in kinds:
        terms = (
            term
            for other in _open(done[kind])
            if not other.is_of_rare_words
            for term in other.terms
        )
        words = set(tokens({"": " ".join(terms)})) - ENGLISH_STOPWORDS
        if parts and all(words & set(tokens({"": part})) for part in parts):
            return kind
    return None


def _open(check: Checked) -> list[Finding]:
    return [finding for finding in check.findings if not finding.accepted]


def _errors_explained(finding: Finding) -> list[int]:
    if finding.kind == "shortcut":
        return list(finding.details["mends"])
    # That errors go to the fallback class does not say why those rows fail.
    return [] if finding.kind == "blind_spot" and finding.label else finding.rows


def _rare_words_once(done: dict[Kind, Checked]) -> dict[Kind, Checked]:
    """A model that is swayed by one word that it has hardly seen is swayed by any."""
    rare = [f for check in done.values() for f in _open(check) if f.is_of_rare_words]
    if not rare:
        return done
    words = list(dict.fromkeys(word for finding in rare for word in finding.details["rare"]))
    first = replace(
        rare[0],
        title=f"Words that are rare in training sway the model: {listed(words, 4, 'and')}.",
        advice="Expect the same of any rare word. More training rows help, and so may leaving out "
        "rare words (min_df in scikit-learn) or a model that was pretrained.",
    )
    for kind in {finding.kind for finding in rare}:
        kept = [first if f is rare[0] else f for f in done[kind].findings if f not in rare[1:]]
        moved = f" Some of what it saw is reported under {first.kind}." * (kind != first.kind)
        done[kind] = replace(done[kind], findings=kept, note=done[kind].note + moved)
    return done
