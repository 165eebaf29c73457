"""How each row of a stored audit fares under a new model, and the totals of those changes."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.figures import SHOWN, SearchCase, confidence
from textattack_cf.auditing.metrics import GatedRate, Rate
from textattack_cf.records import Explanation
from textattack_cf.text.cells import cells_of, with_cells

RowOutcome = Literal[
    "label_changed", "still_flips", "no_longer_flips", "same_label", "skipped", "error"
]


@dataclass(frozen=True)
class ReplayedRow:
    """A stored row beside the new model's answers for it."""

    stored: SearchCase
    now: Explanation
    """The new model's answers for the row and for its stored flip, or its error."""

    @cached_property
    def outcome(self) -> RowOutcome:
        """What has become of the row's label and of its stored flip."""
        now = self.now
        if now.status == "error":
            return "error"
        if now.original_label is None or self._was_never_asked:
            return "skipped"
        if now.original_label != self.stored.result.original_label:
            return "label_changed"
        if now.counterfactual_label is None:
            return "same_label"
        is_flip = now.counterfactual_label != now.original_label
        return "still_flips" if is_flip else "no_longer_flips"

    @property
    def _was_never_asked(self) -> bool:
        return self.stored.result.status == "skipped" and not self.stored.result.original_label

    @cached_property
    def tags(self) -> list[str]:
        """The outcome, with "now_right", "now_wrong" or "disputed" where they apply."""
        now, tags = self.now, [str(self.outcome)]
        was_right = now.gold_label == self.stored.result.original_label
        is_right = now.gold_label == now.original_label
        if now.gold_label and was_right != is_right and not self._was_never_asked:
            tags.append("now_wrong" if was_right else "now_right")
        agreeing = None, now.counterfactual_label
        if self.outcome == "still_flips" and self.stored.judge_label not in agreeing:
            tags.append("disputed")
        return tags

    @property
    def error(self) -> str | None:
        """Why the new model failed on the row, if it did."""
        return self.now.reason if self.now.status == "error" else None

    def to_dict(self) -> dict[str, Any]:
        """Return the row's record in replay.jsonl."""
        result, now = self.stored.result, self.now
        return {
            "format_version": 1,
            "row": result.row,
            "outcome": self.outcome,
            "error": self.error,
            "stored_original_label": result.original_label,
            "stored_counterfactual_label": result.counterfactual_label if result.flipped else None,
            "original_label": now.original_label,
            "counterfactual_label": now.counterfactual_label,
            "original_probabilities": now.original_probabilities,
            "counterfactual_probabilities": now.counterfactual_probabilities,
        }


def replayed_rows(
    cases: Sequence[Sequence[SearchCase]], contexts: Sequence[AuditContext]
) -> list[ReplayedRow]:
    """Return each row's fate, from the stored cases and the context of each watched label.

    A multi-label model's row is shown by a label that became wrong, or else by one that changed.
    """

    def importance(row: ReplayedRow) -> list[bool]:
        return [tag in row.tags for tag in ("error", "now_wrong", "label_changed")]

    by_label = map(_replayed_label, cases, contexts)
    return [max(versions, key=importance) for versions in zip(*by_label, strict=True)]


def _replayed_label(cases: Sequence[SearchCase], context: AuditContext) -> list[ReplayedRow]:
    """Pair each stored case with the new model's prediction, and score the stored flips again."""
    cells = {row.index: cells_of(row.fields) for row in context.given_rows}
    results = (case.result for case in cases if case.result.flipped)
    flips = {r.row: with_cells(r.counterfactual or {}, cells[r.row]) for r in results}
    asked = answers(context.probabilities, list(flips.values()), "Replaying flips")
    again, rows = dict(zip(flips, asked, strict=True)), []
    for case, now in zip(cases, context.records(), strict=True):
        answer = again.get(now.row)
        if isinstance(answer, str):
            now = replace(now, status="error", reason=answer)
        elif answer is not None:
            label, scores = context.label_names[answer.argmax()], context.rounded(answer)
            now = replace(now, counterfactual_label=label, counterfactual_probabilities=scores)
        rows.append(ReplayedRow(case, now))
    return rows


class Changes:
    """How many rows of a replay had each outcome, and the few of each that the page shows."""

    def __init__(self, rows: Sequence[ReplayedRow]) -> None:
        self.rows = rows
        self.tags = Counter(tag for row in rows for tag in row.tags)
        self._still_flipping = [row.stored for row in rows if row.outcome == "still_flips"]

    def surest(self, tag: str) -> list[ReplayedRow]:
        """Return the rows whose last tag is `tag`, those of which the new model is surest first."""

        def sureness(row: ReplayedRow) -> float:
            return confidence(row.now.original_label, row.now.original_probabilities) or 0

        return heapq.nlargest(SHOWN, (row for row in self.rows if row.tags[-1] == tag), sureness)

    def mended(self) -> list[ReplayedRow]:
        """Return the rows with the smallest stored edits that no longer flip."""
        rows = (row for row in self.rows if row.outcome == "no_longer_flips")
        return heapq.nsmallest(SHOWN, rows, lambda row: row.stored.word_edits)

    def rates(self) -> dict[str, Rate]:
        """Return the main rates, by their names in summary.json."""
        tags, rows = self.tags, len(self.rows)
        judged = sum(case.judge_label is not None for case in self._still_flipping)
        return {
            "changed_rate": Rate(tags["label_changed"], rows - tags["error"] - tags["skipped"]),
            "flip_rate": Rate(tags["still_flips"], tags["still_flips"] + tags["no_longer_flips"]),
            "disputed_rate": Rate(tags["disputed"], judged),
            "error_rate": Rate(tags["error"], rows),
        }

    def gated_rates(self, within_edits: int | None) -> dict[str, GatedRate]:
        """Return the rates as gates count them, with flips over `within_edits` left out."""
        rates, flips, rows = self.rates(), self._still_flipping, self.rows
        untested = sum(
            bool(r.error or (r.now.gold_label and not r.now.original_label)) for r in rows
        )
        untested_flips = sum(row.outcome == "error" and row.stored.result.flipped for row in rows)
        unjudged = len(flips) - rates["disputed_rate"].total + untested_flips
        small_flips = sum(case.word_edits <= (within_edits or case.word_edits) for case in flips)
        return {
            "changed_rate": GatedRate(rates["changed_rate"], untested),
            "flip_rate": GatedRate(Rate(small_flips, rates["flip_rate"].total), untested_flips),
            "disputed_rate": GatedRate(rates["disputed_rate"], unjudged),
            "error_rate": GatedRate(rates["error_rate"]),
        }

    def to_dict(self) -> dict[str, Any]:
        """Return the totals as summary.json stores them."""
        return {
            "rows": len(self.rows),
            "outcomes": {outcome: self.tags[outcome] for outcome in get_args(RowOutcome)},
            "now_right": self.tags["now_right"],
            "now_wrong": self.tags["now_wrong"],
            **{name: rate.to_dict() for name, rate in self.rates().items()},
        }
