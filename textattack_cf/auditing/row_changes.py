"""How each row of a stored audit fares under a new model, and the totals of those changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.figures import SearchCase, Shortlist, confidence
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

    @property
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

    @property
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


def replayed_rows(cases: Sequence[SearchCase], context: AuditContext) -> list[ReplayedRow]:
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


def _most_confident(row: ReplayedRow) -> float:
    return -(confidence(row.now.original_label, row.now.original_probabilities) or 0)


class Changes:
    """How many rows of a replay had each outcome, and the few of each that the page shows.

    `broken`, `fixed` and `changed` are rows whose label became wrong, right or neither. `mended`
    are rows whose stored edit no longer flips.
    """

    def __init__(self, rows: Sequence[ReplayedRow], within_edits: int | None) -> None:
        self.rows = rows
        self.tags = Counter[str](dict.fromkeys(get_args(RowOutcome), 0))
        self.broken, self.fixed = Shortlist(_most_confident), Shortlist(_most_confident)
        self.changed = Shortlist(_most_confident)

        self.mended = Shortlist[ReplayedRow](lambda row: row.stored.word_edits)
        self._counts = Counter[str]()
        for row in rows:
            stored, outcome, tags = row.stored, row.outcome, row.tags
            is_small = stored.word_edits <= (within_edits or stored.word_edits)
            self.tags.update(tags)
            self._counts.update(
                replayed=outcome not in ("error", "skipped"),
                judged=outcome == "still_flips" and stored.judge_label is not None,
                small_flips=outcome == "still_flips" and is_small,
                untested=outcome == "error"
                or bool(row.now.gold_label and not row.now.original_label),
                untested_flips=outcome == "error" and stored.result.flipped,
            )
            if "now_wrong" in tags:
                self.broken.offer(row)
            elif "now_right" in tags:
                self.fixed.offer(row)
            elif outcome == "label_changed":
                self.changed.offer(row)
            elif outcome == "no_longer_flips":
                self.mended.offer(row)

    def rates(self) -> dict[str, Rate]:
        """Return the main rates, by their names in summary.json."""
        tags, counts = self.tags, self._counts
        return {
            "changed_rate": Rate(tags["label_changed"], counts["replayed"]),
            "flip_rate": Rate(tags["still_flips"], tags["still_flips"] + tags["no_longer_flips"]),
            "disputed_rate": Rate(tags["disputed"], counts["judged"]),
            "error_rate": Rate(tags["error"], len(self.rows)),
        }

    def gated_rates(self) -> dict[str, GatedRate]:
        """Return the rates as gates count them, with flips over `within_edits` left out."""
        rates, counts = self.rates(), self._counts
        unjudged = self.tags["still_flips"] - counts["judged"] + counts["untested_flips"]
        small_flips = Rate(counts["small_flips"], rates["flip_rate"].total)
        return {
            "changed_rate": GatedRate(rates["changed_rate"], counts["untested"]),
            "flip_rate": GatedRate(small_flips, counts["untested_flips"]),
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
