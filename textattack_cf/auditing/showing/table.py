"""The rows of the table that the page searches, sorts and filters in the browser."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from textattack_cf.auditing.search.cases import Case, confidence
from textattack_cf.auditing.search.figures import edited_words, swaps_in
from textattack_cf.auditing.training import TrainingRows, shortened
from textattack_cf.records import Explanation
from textattack_cf.report.page import field_segments
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Fields


def table_row(
    result: Explanation, edits: Sequence[Edit], tags: Sequence[str], notes: Sequence[str | None]
) -> dict[str, Any]:
    """The keys are read by audit_table.js. Empty ones are left out, to keep the page small."""
    row = {
        "row": result.row,
        "tags": tags,
        "diff": _diff(result.original, edits if result.flipped else []),
        "before": _scored(result.original_label, result.original_probabilities),
        "gold": result.gold_label,
        "notes": list(filter(None, notes)),
    }
    if result.flipped:
        row |= {
            "after": _scored(result.counterfactual_label, result.counterfactual_probabilities),
            "edits": Case(result).word_edits,
        }
    return {key: value for key, value in row.items() if value not in (None, [])}


def case_row(case: Case, cited: Sequence[str], training: TrainingRows | None) -> dict[str, Any]:
    """`cited` are tags for the findings that cite the row."""
    result = case.result
    flags = {"misclassified": case.misclassified, "disputed": case.disputed}
    tags = [result.status, *(tag for tag, is_set in flags.items() if is_set), *cited]
    dispute = f"The judge calls the edited text {case.judge_label}." if case.disputed else None
    row = table_row(result, case.shown(result.edits), tags, [dispute, *result.notes])
    row |= {"reason": result.reason} if result.reason else {}
    if result.flipped:
        row |= {"words": edited_words(result), "swaps": [] if case.may_insult else swaps_in(result)}
    if case.correction and case.correction.edits != (result.edits if result.flipped else None):
        row["correction"] = _diff(result.original, case.shown(case.correction.edits))
    if training and case.misclassified:
        row["nearest"] = nearest_rows(case, training)
    return row


def nearest_rows(case: Case, training: TrainingRows) -> list[dict[str, Any]]:
    """The training rows nearest to a misclassified one, under its prediction and its gold label."""
    result = case.result
    return [
        {"row": near.row, "label": near.label, "text": shortened(near.fields)}
        for label in (result.original_label, result.gold_label)
        for near in training.nearest(result.original, str(label), 2)
    ]


def _diff(original: Fields, edits: Sequence[Edit]) -> list[Any]:
    return [[field, field_segments(text, field, edits)] for field, text in original.items()]


def _scored(label: str | None, probabilities: dict[str, float] | None) -> list[Any]:
    probability = confidence(label, probabilities)
    return [] if probability is None else [label, round(probability, 4)]
