"""Our metrics over TextAttack's results. Values are Python floats or None, as its loggers need."""

from __future__ import annotations

import logging
import statistics
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

from textattack.attack_results import AttackResult, SuccessfulAttackResult
from textattack.metrics import Metric

from textattack_cf.errors import UsageError
from textattack_cf.metrics.measures import joined, similarity, word_edit_rate
from textattack_cf.metrics.perplexity import perplexities
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import MAX_CHARACTERS

logger = logging.getLogger(__name__)


class _RowStatistic(Metric):
    """Over all rows, as in the paper, or over the flipped ones. For `AttackArgs(metrics=...)`."""

    def __init__(self, flips_only: bool = False) -> None:
        self.flips_only = flips_only

    def _rows(self, results: Sequence[AttackResult]) -> list[AttackResult]:
        return [result for result in results if _flipped(result) or not self.flips_only]


class LabelFlipScore(_RowStatistic):
    def calculate(self, results: Sequence[AttackResult]) -> float | None:
        return _over(map(_flipped, self._rows(results)), statistics.fmean, 4)


class LevenshteinSimilarity(_RowStatistic):
    def calculate(self, results: Sequence[AttackResult]) -> float | None:
        return _over(map(_similarity, self._rows(results)), statistics.fmean, 4)


class MedianPerplexity(_RowStatistic):
    def calculate(self, results: Sequence[AttackResult]) -> float | None:
        _measure_perplexity(results)
        values = (result.perplexities[1] for result in self._rows(results))
        return _over(values, statistics.median, 2)


def summary_rows(results: Sequence[AttackResult]) -> dict[str, Any]:
    """Rows for TextAttack's table. The first three replace its own, which would mislead here."""
    labelled = [
        result
        for result in results
        if isinstance(result.original_result.ground_truth_output, Integral)
        and int(result.original_result.ground_truth_output) >= 0
    ]
    before = [r.original_result.output == r.original_result.ground_truth_output for r in labelled]
    after = [r.perturbed_result.output == r.original_result.ground_truth_output for r in labelled]
    _measure_perplexity(results)
    return {
        "Original accuracy:": _percent(before),
        "Accuracy under attack:": _percent(after),
        "Average perturbed word %:": _percent(
            word_edit_rate(*_fields(result)) for result in results if _flipped(result)
        ),
        "Label flip score:": LabelFlipScore().calculate(results),
        "Levenshtein similarity:": LevenshteinSimilarity().calculate(results),
        "Levenshtein similarity (flips only):": LevenshteinSimilarity(True).calculate(results),
        "Median perplexity:": MedianPerplexity().calculate(results),
        "Median perplexity (flips only):": MedianPerplexity(True).calculate(results),
        "Median perplexity (originals):": _over(
            (result.perplexities[0] for result in results), statistics.median, 2
        ),
    }


def row_metrics(results: Sequence[AttackResult]) -> list[dict[str, Any]]:
    """Columns for TextAttack's CSV log."""
    _measure_perplexity(results)
    return [
        {
            "label_flip_score": int(_flipped(result)),
            "levenshtein_similarity": _similarity(result),
            "original_perplexity": result.perplexities[0],
            "perplexity": result.perplexities[1],
        }
        for result in results
    ]


def _flipped(result: AttackResult) -> bool:
    return isinstance(result, SuccessfulAttackResult)


def _fields(result: AttackResult) -> tuple[dict[str, str], dict[str, str]]:
    before, after = result.original_result, result.perturbed_result
    return fields_of(before.attacked_text), fields_of(after.attacked_text)


def _similarity(result: AttackResult) -> float:
    return similarity(*map(joined, _fields(result)))


def _measure_perplexity(results: Sequence[AttackResult]) -> None:
    """Leave (original's, final text's) on each result, so that every log shares one measuring."""
    pending = [result for result in results if not hasattr(result, "perplexities")]
    if not pending:
        return
    chosen = getattr(pending[0].original_result, "perplexity_model", None)
    texts = [joined(fields) for result in pending for fields in _fields(result)]
    texts = [text if len(text) <= 2 * MAX_CHARACTERS else "" for text in texts]
    try:
        values = perplexities(texts, chosen or DEFAULT_PERPLEXITY_MODEL)
    except UsageError as error:  # The run's results matter more than this one column.
        logger.warning("No perplexity: %s", error)
        values = [None] * len(texts)
    for result, before, after in zip(pending, values[::2], values[1::2], strict=True):
        result.perplexities = before, after


def _over(
    values: Iterable[float | None], statistic: Callable[[list[float]], float], decimals: int
) -> float | None:
    known = [value for value in values if value is not None]
    return round(float(statistic(known)), decimals) if known else None


def _percent(values: Iterable[float | None]) -> str | None:
    share = _over(values, statistics.fmean, 4)
    return None if share is None else f"{round(100 * share, 2)}%"
