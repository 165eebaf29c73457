"""Our results in TextAttack's tables and logs."""

from __future__ import annotations

import html
import logging
import warnings
from collections.abc import Callable
from typing import Any

from textattack.attack_results import AttackResult, FailedAttackResult, SkippedAttackResult
from textattack.loggers import AttackLogManager, CSVLogger
from textattack.shared.utils import color_text

from textattack_cf.errors import first_line
from textattack_cf.plugin.running import is_our_result
from textattack_cf.plugin.wrapping import wrap
from textattack_cf.text.edits import diff, segments

logger = logging.getLogger(__name__)


def install() -> None:
    wrap(AttackResult, "diff_color", _color_the_edits)
    for kind in (AttackResult, FailedAttackResult, SkippedAttackResult):
        wrap(kind, "str_lines", _add_reason_and_alternatives)
    wrap(AttackLogManager, "log_summary", _keep_the_table)
    wrap(AttackLogManager, "log_summary_rows", _add_metrics)
    wrap(CSVLogger, "log_attack_result", _remember_result)
    wrap(CSVLogger, "flush", _add_metric_columns)


def _color_the_edits(
    original: Callable[..., Any], self: AttackResult, color_method: str | None = None
) -> tuple[str, str]:
    """TextAttack's own crashes on a text without letters, and garbles some others."""
    if not is_our_result(self):
        return original(self, color_method)
    return _colored_pair(self.original_result, self.perturbed_result, color_method)


def _colored_pair(before: Any, after: Any, method: str | None) -> tuple[str, str]:
    fields = before.attacked_text._text_input
    edits = diff(fields, after.attacked_text._text_input)
    escape = html.escape if method == "html" else str

    def colored(side: int, color: str) -> str:
        lines = []
        for name, text in fields.items():
            title = color_text(escape(name.capitalize()), ("bold", "underline"), method)
            parts = [f"{title}: "] if len(fields) > 1 else []
            for kept, *change in segments(text, (edit for edit in edits if edit.field == name)):
                changed = change[side] and color_text(escape(change[side]), color, method)
                parts += [escape(kept), changed]
            lines.append("".join(parts))
        return "\n".join(lines)

    return colored(0, before.get_text_color_input()), colored(1, after.get_text_color_perturbed())


def _add_reason_and_alternatives(
    original: Callable[..., Any], self: AttackResult, color_method: str | None = None
) -> Any:
    lines = original(self, color_method)
    if not is_our_result(self):
        return lines
    final = self.perturbed_result
    further = [_colored_pair(self.original_result, r, color_method)[1] for r in final.alternatives]
    return [*lines, *further, *filter(None, [final.reason, *final.notes])]


def _keep_the_table(original: Callable[..., None], self: Any) -> None:
    """With no flip to average over, numpy warns, and TextAttack's advanced metrics fail."""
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
        from textattack_cf.plugin.metric_hooks import summary_rows

        table = dict(rows) | summary_rows(self.results)
        # NaN is not JSON.
        rows = [[name, None if value != value else value] for name, value in table.items()]
    original(self, rows, title, window_id)


def _remember_result(original: Callable[..., None], self: Any, result: AttackResult) -> None:
    original(self, result)
    if is_our_result(result):
        vars(self).setdefault("_unmeasured", []).append((self.row_list[-1], result))


def _add_metric_columns(original: Callable[..., None], self: Any) -> None:
    """The CSV log has no summary, so each row gets its own figures, measured in one batch."""
    if pending := vars(self).pop("_unmeasured", None):
        import pandas as pd

        from textattack_cf.plugin.metric_hooks import row_metrics

        rows, results = zip(*pending, strict=True)
        for row, metrics in zip(rows, row_metrics(results), strict=True):
            row.update(metrics)
        self.df = pd.DataFrame.from_records(self.row_list)
    original(self)
