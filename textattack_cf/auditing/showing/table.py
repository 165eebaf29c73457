"""The rows of the table that the page searches, sorts and filters in the browser."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from textattack_cf.auditing.evidence.asking import within_limit
from textattack_cf.auditing.findings import Example, Finding
from textattack_cf.auditing.search.cases import Case, confidence, edit_size
from textattack_cf.auditing.search.figures import edited_words, swaps_in
from textattack_cf.auditing.training import TrainingRows, shortened
from textattack_cf.records import Explanation
from textattack_cf.report.page import field_segments
from textattack_cf.text.edits import Edit
from textattack_cf.text.effects import WordEffects
from textattack_cf.text.words import Fields

_LONGEST_LABEL = 200


def table_row(
    result: Explanation, edits: Sequence[Edit], tags: Sequence[str], notes: Sequence[str | None]
) -> dict[str, Any]:
    """The keys are read by audit_table.js. Empty ones are left out, to keep the page small."""
    row = {
        "row": result.row,
        "tags": tags,
        "diff": _diff(within_limit(result.original), edits if result.flipped else []),
        "before": _scored(result.original_label, result.original_probabilities),
        "gold": result.gold_label and result.gold_label[:_LONGEST_LABEL],
        "notes": list(filter(None, notes)),
    }
    if result.flipped:
        row |= {
            "after": _scored(result.counterfactual_label, result.counterfactual_probabilities),
            "edits": Case(result).word_edits,
        }
    return {key: value for key, value in row.items() if value not in (None, [])}


def with_findings(
    rows: Iterable[dict[str, Any]], findings: Sequence[Finding]
) -> Iterator[dict[str, Any]]:
    """Tag each row with the findings that cite it, and add the edits that they tried on it."""
    cited, edits = defaultdict(list), defaultdict[int | None, dict[str, Any]](dict)
    for number, finding in enumerate(findings, start=1):
        for index in finding.rows:
            cited[index].append(f"finding {number}")
        for case in finding.examples:
            if case.counterfactual and case.counterfactual_label and case.row in finding.rows:
                edits[case.row].setdefault(f"finding {number}", _tried(case, finding.label))
    for row in rows:
        own = {"tags": [*row["tags"], *cited.get(row["row"], [])]}
        yield row | own | ({"tried": edits[row["row"]]} if row["row"] in edits else {})


def _tried(case: Example, watched: str | None) -> dict[str, Any]:
    """What the table shows in place of the search's edit, when it is filtered by the finding."""
    return {
        "diff": _diff(case.original, case.edits),
        "before": _scored(case.original_label, case.original_probabilities),
        "after": _scored(case.counterfactual_label, case.counterfactual_probabilities),
        "edits": edit_size(case.original, case.counterfactual or {}),
        "notes": [] if case.flipped else [case.in_words(watched)],
    }


def case_row(
    case: Case, training: TrainingRows | None, effects: Mapping[int, WordEffects | str]
) -> dict[str, Any]:
    result = case.result
    flags = {"misclassified": case.misclassified, "disputed": case.disputed}
    tags = [result.status, *(tag for tag, is_set in flags.items() if is_set)]
    dispute = f"The judge calls the edited text {case.judge_label}." if case.disputed else None
    row = table_row(result, case.shown(result.edits), tags, [dispute, *result.notes])
    row |= {"reason": result.reason} if result.reason else {}
    if result.flipped:
        row |= {"words": edited_words(result), "swaps": [] if case.may_insult else swaps_in(result)}
    if case.correction and case.correction.edits != (result.edits if result.flipped else None):
        row["correction"] = _diff(result.original, case.shown(case.correction.edits))
    if isinstance(measured := effects.get(result.row), WordEffects):
        row["effects"] = [shaded(measured, field) for field in result.original]
    if training and case.misclassified:
        row["nearest"] = nearest_rows(case, training)
    return row


def shaded(effects: WordEffects, field: str) -> list[tuple[str, float | None, float | None, bool]]:
    """Return a text's pieces, each with its effect, its shade and whether it is ignored."""
    return [
        (piece, None, None, False)
        if word is None or word.effect is None
        else (piece, round(word.effect, 2), round(effects.strength(word), 2), word.ignored)
        for piece, word in effects.segments(field)
    ]


def nearest_rows(case: Case, training: TrainingRows) -> list[dict[str, Any]]:
    """The training rows nearest to a misclassified one, under its prediction and its gold label."""
    result = case.result
    return [
        {"row": near.row, "label": near.label, "text": shortened(near.fields)}
        for label in (result.original_label, result.gold_label)
        for near in training.nearest(result.original, str(label), 2)
    ]


def _diff(original: Fields, edits: Sequence[Edit]) -> list[Any]:
    return [[name, field_segments(text, name, edits)] for name, text in original.items()]


def _scored(label: str | None, probabilities: dict[str, float] | None) -> list[Any]:
    probability = confidence(label, probabilities)
    return [] if probability is None else [label, round(probability, 4)]
