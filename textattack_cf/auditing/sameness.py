"""Whether a stored audit is of the same rows and the same model as the one that is asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.examination import Examination
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.cache import digest
from textattack_cf.runs.resume import Log
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields

_ROUNDING, _MOST_NOISE = 1e-3, 0.05
_NOISE_PROBES = 8


class _Answer(NamedTuple):
    """A text, what the stored audit says of it, and what the model says now."""

    where: str
    fields: Fields
    stored: Mapping[str, float]
    now: Mapping[str, float] | None

    @property
    def gap(self) -> float:
        return _gap(self.stored, self.now)


def rows_key(examination: Examination) -> str:
    """Return a digest of the texts and their gold labels."""
    return digest([[(g.text, g.gold) for g in own.grades] for own in examination.accounts])


def answers_key(examination: Examination) -> str:
    """Return a digest of the rows and of the model's label for each."""
    labels = [[grade.label for grade in own.grades] for own in examination.accounts]
    return digest(rows_key(examination), labels)


def difference(folder: AuditFolder, examination: Examination) -> str | None:
    """Describe what the folder holds, if it is not part of this audit."""
    summary, subjects = folder.stored_summary() or {}, examination.subjects
    others = summary.get("other_labels") or []
    if others and others != examination.other_labels:
        return "an audit of other labels"
    files = [folder.results, *map(folder.other_label, range(len(others)))]
    for subject, file in zip(subjects, files, strict=False):
        entries = Log(file, b'{"format_version"')
        if (row := _other_row(entries, subject)) is not None:
            return f"an audit of other input (row {row} differs)"
        compared = list(_predictions(entries, subject))
        if subject is examination.subject:
            compared += _edits(entries, summary.get("findings", []), subject)
        if changed := _beyond_noise(compared, subject):
            how = "answers differently" if changed.now else "answered where this one fails"
            return f"an audit of a model that {how} ({changed.where})"
    return None


def _other_row(entries: Log, subject: Subject) -> int | None:
    """Return a stored row that the input lacks. Gold labels may change until a row is searched."""
    now = {row.index: row for row in subject.given_rows}
    for entry in filter(None, entries):
        row, names = now.get(entry["row"]), subject.label_names
        if row is None or _words(entry["original"]) != _words(row.fields):
            return int(entry["row"])
        golds = {gold_label(gold, names) for gold in (entry["gold_label"], row.label)}
        if entry.get("settings") and len(golds) > 1:
            return int(entry["row"])
    return None


def _predictions(entries: Log, subject: Subject) -> Iterator[_Answer]:
    now = {row.row: row for row in subject.rows}
    for entry in (entry for entry in entries if entry.get("original_probabilities")):
        row, stored = now.get(entry["row"]), entry["original_probabilities"]
        scores = subject.by_label(row.scores) if row else None
        yield _Answer(f"row {entry['row']}", row.fields if row else {}, stored, scores)


def _edits(entries: Log, findings: list[dict[str, Any]], subject: Subject) -> Iterator[_Answer]:
    """Ask again about the stored flips and the findings' cases, where a model may differ too."""
    edits = [(f"the flip of row {e['row']}", e) for e in entries if e.get("status") == "flipped"]
    edits += [
        (f"a case of finding {number}", case)
        for number, finding in enumerate(findings, start=1)
        for case in finding["examples"][:_NOISE_PROBES]
        if case["counterfactual_label"] in subject.label_names
    ]
    cells = {row.row: cells_of(row.fields) for row in subject.rows}
    texts = [
        with_cells(edit["counterfactual"], cells.get(edit["row"], cells_of({})))
        for _, edit in edits
    ]
    again = answers(subject.probabilities, texts, "Checking stored edits")
    for (where, edit), text, answer in zip(edits, texts, again, strict=True):
        now = None if isinstance(answer, str) else subject.by_label(answer)
        yield _Answer(where, text, edit["counterfactual_probabilities"], now)


def _beyond_noise(compared: list[_Answer], subject: Subject) -> _Answer | None:
    """Return an answer that has moved further than the model's own do when it is asked again."""
    moved = sorted((one for one in compared if one.gap > _ROUNDING), key=lambda one: -one.gap)
    if not moved or moved[0].gap > _MOST_NOISE:
        return next(iter(moved), None)
    probes = moved[:_NOISE_PROBES]
    alone = answers(subject.probabilities, [one.fields for one in probes], "Checking noise", 1)
    noise = max(
        0 if isinstance(answer, str) else _gap(subject.by_label(answer), one.now)
        for one, answer in zip(probes, alone, strict=True)
    )
    return moved[0] if moved[0].gap > 10 * noise else None


def _gap(first: Mapping[str, float], second: Mapping[str, float] | None) -> float:
    return max(abs(second.get(name, 0) - score) for name, score in first.items()) if second else 1


def _words(fields: Fields) -> list[str]:
    return " ".join(fields.values()).split()
