"""Patches that show our results and metrics in TextAttack's tables and logs.

Each function that takes `original` replaces a method of TextAttack's: see `patching.wrap`. Metrics
are Python numbers or None, which is what its loggers can write.
"""

from __future__ import annotations

import html
import logging
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from textattack.attack_results import (
    AttackResult,
    FailedAttackResult,
    SkippedAttackResult,
    SuccessfulAttackResult,
)
from textattack.loggers import AttackLogManager, CSVLogger
from textattack.shared.utils import color_text

from textattack_cf.errors import UsageError, first_line
from textattack_cf.plugin.patching import is_our_result, wrap
from textattack_cf.text.edits import diff, segments

if TYPE_CHECKING:
    from textattack_cf.metrics.summary import Summary

logger = logging.getLogger(__name__)


def install() -> None:
    """Apply this module's patches."""
    wrap(AttackResult, "diff_color", _color_the_edits)
    for kind in (AttackResult, FailedAttackResult, SkippedAttackResult):
        wrap(kind, "str_lines", _add_reason_and_alternatives)
    wrap(AttackLogManager, "log_summary", _log_summary_despite_failures)
    wrap(AttackLogManager, "log_summary_rows", _add_metrics)
    wrap(CSVLogger, "log_attack_result", _remember_result)
    wrap(CSVLogger, "flush", _add_metric_columns)


def _color_the_edits(
    original: Callable[..., Any], self: AttackResult, color_method: str | None = None
) -> tuple[str, str]:
    """Colour our results by our own diff. TextAttack's crashes on some texts, and garbles some."""
    if not is_our_result(self):
        return original(self, color_method)
    return _colored_pair(self.original_result, self.perturbed_result, color_method)


def _colored_pair(before: Any, after: Any, method: str | None) -> tuple[str, str]:
    """Return the old text with its removed words coloured, and the new with its added words."""
    fields = before.attacked_text._text_input
    edits = diff(fields, after.attacked_text._text_input)
    escape = html.escape if method == "html" else str

    def colored(color: str, *, is_edited: bool) -> str:
        lines = []
        for name, text in fields.items():
            title = color_text(escape(name.capitalize()), ("bold", "underline"), method)
            parts = [f"{title}: "] if len(fields) > 1 else []
            for kept, old, new in segments(text, (edit for edit in edits if edit.field == name)):
                changed = new if is_edited else old
                parts += [escape(kept), changed and color_text(escape(changed), color, method)]
            lines.append("".join(parts))
        return "\n".join(lines)

    old_color, new_color = before.get_text_color_input(), after.get_text_color_perturbed()
    return colored(old_color, is_edited=False), colored(new_color, is_edited=True)


def _add_reason_and_alternatives(
    original: Callable[..., Any], self: AttackResult, color_method: str | None = None
) -> Any:
    """Add further counterfactuals, the reason for a failure and any notes to a result's lines."""
    lines = original(self, color_method)
    if not is_our_result(self):
        return lines
    final = self.perturbed_result
    further = [_colored_pair(self.original_result, r, color_method)[1] for r in final.alternatives]
    return [*lines, *further, *filter(None, [final.reason, *final.notes])]


def _log_summary_despite_failures(original: Callable[..., None], self: Any) -> None:
    """Log the summary table, without TextAttack's advanced metrics if they fail.

    With no flip to average over, they do fail, and numpy warns of an empty mean.
    """
    if not (self.results and is_our_result(self.results[0])):
        return original(self)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            original(self)
        except Exception as error:  # Their models may also fail to download.
            if not self.enable_advance_metrics:
                raise
            logger.warning("The table has no advanced metrics (%s).", first_line(error))
            self.enable_advance_metrics = False
            original(self)


def _add_metrics(
    original: Callable[..., None], self: Any, rows: list[list[Any]], title: str, window_id: str
) -> None:
    """Add our metrics, and correct the rows that assume an attack on gold labels."""
    if window_id == "attack_results_summary" and all(map(is_our_result, self.results)):
        table = dict(rows) | _summary_rows(self.results)
        # Only NaN differs from itself. It becomes None, since JSON has no NaN.
        rows = [[name, None if value != value else value] for name, value in table.items()]
    original(self, rows, title, window_id)


def _remember_result(original: Callable[..., None], self: Any, result: AttackResult) -> None:
    """Keep each of our results with its row of the CSV log, for `_add_metric_columns`."""
    original(self, result)
    if is_our_result(result):
        vars(self).setdefault("_unmeasured", []).append((self.row_list[-1], result))


def _add_metric_columns(original: Callable[..., None], self: Any) -> None:
    """Before the CSV log is written, add each new row's metrics, which are measured in a batch."""
    if pending := vars(self).pop("_unmeasured", None):
        import pandas as pd

        rows, results = zip(*pending, strict=True)
        figures = _summarize(results).figures
        for position, row in enumerate(rows):
            row["label_flip_score"] = int(figures["label_flip_score"].values[position])
            row["levenshtein_similarity"] = figures["similarity"].values[position].item()
            if "perplexity" in figures:
                for name in ("original_perplexity", "perplexity"):
                    row[name] = figures[name].values[position].item()
        self.df = pd.DataFrame.from_records(self.row_list)
    original(self)


def _summary_rows(results: Sequence[AttackResult]) -> dict[str, Any]:
    """Return rows for TextAttack's table. The first three replace its own, which would mislead."""
    summary = _summarize(results)
    return {
        "Original accuracy:": _accuracy([result.original_result for result in results]),
        "Accuracy under attack:": _accuracy([result.perturbed_result for result in results]),
        "Average perturbed word %:": _percent(summary["word_edit_rate_flipped"].value),
        "Label flip score:": _rounded(summary, "label_flip_score"),
        "Levenshtein similarity:": _rounded(summary, "similarity"),
        "Levenshtein similarity (flips only):": _rounded(summary, "similarity_flipped"),
        "Median perplexity:": _rounded(summary, "perplexity"),
        "Median perplexity (flips only):": _rounded(summary, "perplexity_flipped"),
        "Median perplexity (originals):": _rounded(summary, "original_perplexity"),
    }


def _summarize(results: Sequence[AttackResult]) -> Summary:
    """Measure TextAttack's results. Perplexity is left out if its model cannot be loaded."""
    from textattack_cf.metrics.summary import summarize
    from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL
    from textattack_cf.records import Explanation
    from textattack_cf.text.edited_text import fields_of

    records = [
        Explanation(
            status="flipped" if isinstance(result, SuccessfulAttackResult) else "not_flipped",
            original=fields_of(result.original_result.attacked_text),
            counterfactual=fields_of(result.perturbed_result.attacked_text),
        )
        for result in results
    ]
    if results:
        model = getattr(results[0].original_result, "perplexity_model", None)
        try:
            return summarize(records, perplexity_models=[model or DEFAULT_PERPLEXITY_MODEL])
        except UsageError as error:
            logger.warning("No perplexity: %s", error)
    return summarize(records)


def _rounded(summary: Summary, name: str) -> float | None:
    figure = summary.figures.get(name)
    return None if not figure or figure.value is None else round(figure.value, figure.decimals + 1)


def _accuracy(results: Sequence[Any]) -> str | None:
    """Return the accuracy over the goal function results that have a gold label, if any has."""
    pairs = ((result.output, result.ground_truth_output) for result in results)
    right = [own == gold for own, gold in pairs if isinstance(gold, Integral) and int(gold) >= 0]
    return _percent(sum(right) / len(right) if right else None)


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{round(100 * share, 2)}%"
