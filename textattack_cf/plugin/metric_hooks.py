"""Our metrics over TextAttack's results. Values are Python floats or None, as its loggers need."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from textattack.attack_results import AttackResult, SuccessfulAttackResult

from textattack_cf.errors import UsageError
from textattack_cf.metrics.summary import Summary, summarize
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL
from textattack_cf.records import Explanation
from textattack_cf.text.edited_text import fields_of

logger = logging.getLogger(__name__)


def summary_rows(results: Sequence[AttackResult]) -> dict[str, Any]:
    """Rows for TextAttack's table. The first three replace its own, which would mislead here."""
    summary = _summary(results)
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


def row_metrics(results: Sequence[AttackResult]) -> list[dict[str, Any]]:
    """Columns for TextAttack's CSV log."""
    figures = _summary(results).figures
    columns = {
        "label_flip_score": figures["label_flip_score"].values.astype(int),
        "levenshtein_similarity": figures["similarity"].values,
    }
    if "perplexity" in figures:
        columns |= {name: figures[name].values for name in ("original_perplexity", "perplexity")}
    return [{name: columns[name][row].item() for name in columns} for row in range(len(results))]


def _summary(results: Sequence[AttackResult]) -> Summary:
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
        except UsageError as error:  # The run's results matter more than this one column.
            logger.warning("No perplexity: %s", error)
    return summarize(records)


def _rounded(summary: Summary, name: str) -> float | None:
    figure = summary.figures.get(name)
    return None if not figure or figure.value is None else round(figure.value, figure.decimals + 1)


def _accuracy(results: Sequence[Any]) -> str | None:
    golds = ((result.output, result.ground_truth_output) for result in results)
    right = [own == gold for own, gold in golds if isinstance(gold, Integral) and int(gold) >= 0]
    return _percent(sum(right) / len(right) if right else None)


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{round(100 * share, 2)}%"
