"""Whether an output folder holds an earlier attempt at this same audit or replay.

A model's name need not change with its weights, so a model is recognised by its answers.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from textattack_cf.auditing.checking import Evaluation
from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.terms import squeezed_text
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.cache import digest
from textattack_cf.runs.resume import Log
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields

_ROUNDING = 1e-3
"""A smaller change in a probability is ignored."""
_MAX_NOISE = 0.05
"""A larger change in a probability always means another model."""
_NOISE_PROBES = 8
"""The number of texts that are scored again to measure a model's own randomness."""


class _Comparison(NamedTuple):
    """A text with its stored probabilities, and with those that the model gives now."""

    where: str
    fields: Fields
    stored: Mapping[str, float]
    now: Mapping[str, float] | None

    @property
    def gap(self) -> float:
        return _gap(self.stored, self.now)


def rows_key(evaluation: Evaluation) -> str:
    """Return a digest of the texts and their gold labels."""
    return digest([[(g.text, g.gold) for g in own.grades] for own in evaluation.gradebooks])


def answers_key(evaluation: Evaluation) -> str:
    """Return a digest of the rows and of the model's label for each."""
    labels = [[grade.label for grade in own.grades] for own in evaluation.gradebooks]
    return digest(rows_key(evaluation), labels)


def audit_difference(folder: AuditFolder, evaluation: Evaluation) -> str | None:
    """Describe what the folder holds, or return None if it is part of this audit."""
    summary, contexts = folder.stored_summary() or {}, evaluation.contexts
    others = summary.get("other_labels") or []
    if others and others != evaluation.other_labels:
        return "an audit of other labels"
    files = [folder.results, *map(folder.other_label, range(len(others)))]
    for context, file in zip(contexts, files, strict=False):
        entries = Log(file, b'{"format_version"')
        if (row := _changed_row(entries, context)) is not None:
            return f"an audit of other input (row {row} differs)"
        compared = list(_compare_predictions(entries, context))
        if context is evaluation.context:
            compared += _compare_edits(entries, summary.get("findings", []), context)
        if changed := _beyond_noise(compared, context):
            how = "answers differently" if changed.now else "answered where this one fails"
            return f"an audit of a model that {how} ({changed.where})"
    return None


def replay_difference(folder: AuditFolder, records: Mapping[int, Any]) -> str | None:
    """Describe what the folder holds, or return None if it agrees with this replay's records."""
    answered = (old for old in Log(folder.replay, b"{") if old.get("original_probabilities"))
    is_same = all(old["error"] or _nearly_equal(old, records.get(old["row"])) for old in answered)
    return None if is_same else "another replay"


def _changed_row(entries: Log, context: AuditContext) -> int | None:
    """Return a stored row that the input lacks. Gold labels may change until a row is searched."""
    now = {row.index: row for row in context.given_rows}
    for entry in filter(None, entries):
        row, names = now.get(entry["row"]), context.label_names
        if row is None or squeezed_text(entry["original"]) != squeezed_text(row.fields):
            return int(entry["row"])
        golds = {gold_label(gold, names) for gold in (entry["gold_label"], row.label)}
        if entry.get("settings") and len(golds) > 1:
            return int(entry["row"])
    return None


def _compare_predictions(entries: Log, context: AuditContext) -> Iterator[_Comparison]:
    now = {row.row: row for row in context.rows}
    for entry in (entry for entry in entries if entry.get("original_probabilities")):
        row, stored = now.get(entry["row"]), entry["original_probabilities"]
        scores = context.by_label(row.scores) if row else None
        yield _Comparison(f"row {entry['row']}", row.fields if row else {}, stored, scores)


def _compare_edits(
    entries: Log, findings: list[dict[str, Any]], context: AuditContext
) -> Iterator[_Comparison]:
    """Score the stored flips and the findings' examples again, as a model may differ only there."""
    edits = [(f"the flip of row {e['row']}", e) for e in entries if e.get("status") == "flipped"]
    edits += [
        (f"a case of finding {number}", case)
        for number, finding in enumerate(findings, start=1)
        for case in finding["examples"][:_NOISE_PROBES]
        if case["counterfactual_label"] in context.label_names
    ]
    cells = {row.row: cells_of(row.fields) for row in context.rows}
    texts = [
        with_cells(edit["counterfactual"], cells.get(edit["row"], cells_of({})))
        for _, edit in edits
    ]
    again = answers(context.probabilities, texts, "Checking stored edits")
    for (where, edit), text, answer in zip(edits, texts, again, strict=True):
        now = None if isinstance(answer, str) else context.by_label(answer)
        yield _Comparison(where, text, edit["counterfactual_probabilities"], now)


def _beyond_noise(compared: list[_Comparison], context: AuditContext) -> _Comparison | None:
    """Return a text whose scores have changed by more than the model's own randomness explains."""
    moved = sorted((one for one in compared if one.gap > _ROUNDING), key=lambda one: -one.gap)
    if not moved or moved[0].gap > _MAX_NOISE:
        return next(iter(moved), None)
    probes = moved[:_NOISE_PROBES]
    alone = answers(context.probabilities, [one.fields for one in probes], "Checking noise", 1)
    noise = max(
        0 if isinstance(answer, str) else _gap(context.by_label(answer), one.now)
        for one, answer in zip(probes, alone, strict=True)
    )
    return moved[0] if moved[0].gap > 10 * noise else None


def _gap(first: Mapping[str, float], second: Mapping[str, float] | None) -> float:
    """Return the largest difference between two sets of probabilities, or 1 without the second."""
    return max(abs(second.get(name, 0) - score) for name, score in first.items()) if second else 1


def _nearly_equal(stored: Any, new: Any) -> bool:
    """Compare JSON values. Scores may differ in their last digits, as batches are cut otherwise."""
    if isinstance(stored, dict) and isinstance(new, dict):
        return stored.keys() == new.keys() and all(_nearly_equal(stored[k], new[k]) for k in new)
    numbers = isinstance(stored, float) and isinstance(new, float)
    return abs(stored - new) < 1e-4 if numbers else stored == new
