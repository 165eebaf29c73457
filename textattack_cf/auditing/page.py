"""Writing report.html for an audit or a replay, with the data of its searchable table of rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.asking import truncated
from textattack_cf.auditing.figures import (
    SearchCase,
    SearchFigures,
    confidence,
    edit_size,
    edited_words,
    swaps_in,
)
from textattack_cf.auditing.findings import MAX_EXAMPLES, Example, Finding
from textattack_cf.auditing.gates import Verdict
from textattack_cf.auditing.metrics import Rate
from textattack_cf.auditing.result import opening_lines, reader_note, training_note
from textattack_cf.auditing.row_changes import Changes, ReplayedRow
from textattack_cf.auditing.training import TrainingRows, shortened
from textattack_cf.errors import first_line
from textattack_cf.models.occlusion import measure_effects
from textattack_cf.records import Explanation
from textattack_cf.report.page import field_segments, write_page
from textattack_cf.text.edits import Edit
from textattack_cf.text.effects import WordEffects
from textattack_cf.text.words import Fields

_EFFECTS_BUDGET, _EFFECTS_BUDGET_IF_SLOW = 8000, 1000
"""The characters of misclassified text for which each word's effect is measured."""
_MAX_LABEL_LENGTH = 200


def write_audit_page(
    path: Path,
    about: Mapping[str, object],
    training: TrainingRows | None,
    effects: Mapping[int, WordEffects | str],
    summary: Mapping[str, Any],
    verdict: Verdict,
    figures: SearchFigures,
    cases: Iterable[SearchCase],
) -> None:
    """Write an audit's page. `about` is listed under the heading, and `cases` fill the table."""
    write_page(
        "audit.html",
        path,
        **_shared_values(about, summary, verdict),
        figures=figures,
        effects=effects,
        shaded=_shaded,
        nearest=lambda case: _nearest_rows(case, training) if training else [],
        table=_with_findings(
            (_case_row(case, training, effects) for case in cases), _findings(summary)
        ),
    )


def write_replay_page(
    path: Path,
    about: Mapping[str, object],
    summary: Mapping[str, Any],
    verdict: Verdict,
    changes: Changes,
) -> None:
    """Write a replay's page. `about` is listed under the heading."""
    table = _with_findings(map(_replayed_row, changes.rows), _findings(summary))
    values = _shared_values(about, summary, verdict)
    write_page("audit_replay.html", path, **values, changes=changes, table=table)


def effects_on_mistakes(context: AuditContext) -> dict[int, WordEffects | str]:
    """Measure each word's effect on the wrong label, for the most confident mistakes.

    Returns the effects by row, or why they could not be measured.
    """
    classifier, found = context.classifier, dict[int, WordEffects | str]()
    budget = _EFFECTS_BUDGET if classifier.cheap else _EFFECTS_BUDGET_IF_SLOW
    wrong = (row for row in context.rows if row.is_wrong)
    for row in sorted(wrong, key=lambda row: -row.scores.max()):
        if row.length > budget:
            continue
        budget -= row.length
        try:
            found[row.row] = measure_effects(classifier, row.fields, row.label)
        except Exception as error:  # The user's own model may raise anything.
            found[row.row] = f"Word effects could not be measured ({first_line(error)})."
    return found


def _findings(summary: Mapping[str, Any]) -> list[Finding]:
    return list(map(Finding.from_dict, [*summary["findings"], *summary.get("new_findings", [])]))


def _shared_values(
    about: Mapping[str, object], summary: Mapping[str, Any], verdict: Verdict
) -> dict[str, Any]:
    """Return the template variables that both pages use."""
    user_rules = {"allowed": summary["allow"] or None, "forbidden": summary["forbid"] or None}
    return {
        "about": {**about, **user_rules},
        "summary": summary,
        "verdict": verdict,
        "opening": [*filter(None, [verdict.words]), *opening_lines(summary)],
        "findings": _findings(summary),
        "reader_note": reader_note(summary),
        "training_note": training_note,
        "rate": Rate.from_dict,
    }


def _table_row(
    result: Explanation, edits: Sequence[Edit], tags: Sequence[str], notes: Sequence[str | None]
) -> dict[str, Any]:
    """Return a row as audit_table.js reads it. Empty keys are left out, to keep the page small."""
    row = {
        "row": result.row,
        "tags": list(tags),
        "diff": _diff(truncated(result.original), edits if result.flipped else []),
        "before": _scored(result.original_label, result.original_probabilities),
        "gold": result.gold_label and result.gold_label[:_MAX_LABEL_LENGTH],
        "notes": list(filter(None, notes)),
    }
    if result.flipped:
        row |= {
            "after": _scored(result.counterfactual_label, result.counterfactual_probabilities),
            "edits": SearchCase(result).word_edits,
        }
    return {key: value for key, value in row.items() if value not in (None, [])}


def _case_row(
    case: SearchCase, training: TrainingRows | None, effects: Mapping[int, WordEffects | str]
) -> dict[str, Any]:
    """Return the table row of an audited row."""
    result = case.result
    flags = {"misclassified": case.misclassified, "disputed": case.disputed}
    tags = [result.status, *(tag for tag, is_set in flags.items() if is_set)]
    dispute = f"The judge calls the edited text {case.judge_label}." if case.disputed else None
    row = _table_row(result, case.shown(result.edits), tags, [dispute, *result.notes])
    row |= {"reason": result.reason} if result.reason else {}
    if result.flipped:
        row |= {"words": edited_words(result), "swaps": [] if case.may_insult else swaps_in(result)}
    if case.correction and case.correction.edits != (result.edits if result.flipped else None):
        row["correction"] = _diff(result.original, case.shown(case.correction.edits))
    if isinstance(measured := effects.get(result.row), WordEffects):
        row["effects"] = [_shaded(measured, field) for field in result.original]
    if training and case.misclassified:
        row["nearest"] = _nearest_rows(case, training)
    return row


def _replayed_row(row: ReplayedRow) -> dict[str, Any]:
    """Return the table row of a replayed row: the stored edit, with the new model's labels."""
    stored = row.stored.result
    labels = [stored.original_label, stored.counterfactual_label if stored.flipped else None]
    note = f"Stored run: {' → '.join(filter(None, labels))}" if labels[0] else stored.reason
    shown = replace(row.now, status=stored.status, counterfactual=stored.counterfactual)
    return _table_row(shown, row.stored.shown(stored.edits), row.tags, [row.error or note])


def _with_findings(
    rows: Iterable[dict[str, Any]], findings: Sequence[Finding]
) -> Iterator[dict[str, Any]]:
    """Tag each row with the findings that cite it, and add the edits that they tried on it."""
    citing = defaultdict(list)
    for number, finding in enumerate(findings, start=1):
        edited = {
            case.row: case for case in reversed(finding.examples) if case.counterfactual_label
        }
        for index in finding.rows:
            citing[index].append((f"finding {number}", finding.label, edited))
    for row in rows:
        for tag, label, edited in citing.get(row["row"], []):
            row["tags"].append(tag)
            if edited:
                case = edited.get(row["row"])
                shown = _finding_edit(case, label) if case else _without_edit(row)
                row.setdefault("tried", {})[tag] = shown
        yield row


def _without_edit(row: Mapping[str, Any]) -> dict[str, Any]:
    """Return what the table shows for a finding's row whose edit the finding did not store."""
    diff = [[name, [(kept + old, "", "") for kept, old, _ in runs]] for name, runs in row["diff"]]
    note = f"A finding keeps only its first {MAX_EXAMPLES} edits."
    return {"diff": diff, "before": row.get("before"), "notes": [note]}


def _finding_edit(case: Example, watched: str | None) -> dict[str, Any]:
    """Return the edit that the table shows for a row when it is filtered by a finding."""
    return {
        "diff": _diff(case.original, case.edits),
        "before": _scored(case.original_label, case.original_probabilities),
        "after": _scored(case.counterfactual_label, case.counterfactual_probabilities),
        "edits": edit_size(case.original, case.counterfactual or {}),
        "notes": [] if case.flipped else [case.describe(watched)],
    }


def _shaded(effects: WordEffects, field: str) -> list[tuple[str, float | None, float | None, bool]]:
    """Return a text's pieces, each with its effect, its shade and whether it is ignored."""
    return [
        (piece, None, None, False)
        if word is None or word.effect is None
        else (piece, round(word.effect, 2), round(effects.strength(word), 2), word.ignored)
        for piece, word in effects.segments(field)
    ]


def _nearest_rows(case: SearchCase, training: TrainingRows) -> list[dict[str, Any]]:
    """Return the training rows nearest to a mistake, under its prediction and its gold label."""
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
