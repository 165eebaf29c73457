"""Telling the user what remote models will cost, and what they did."""

from __future__ import annotations

import logging
from collections.abc import Iterable

from more_itertools import chunked

from textattack_cf.inputs.rows import Row
from textattack_cf.runs.cluster import Runner
from textattack_cf.text.words import refusal

logger = logging.getLogger(__name__)

# The highest mean of our own recipes on short texts in docs/benchmarks.md, rounded.
_USUAL_CALLS = 100
_ROWS_AT_ONCE = 1000


def forecast(runner: Runner, rows: Iterable[Row]) -> None:
    """A warning, so that Python programs show it too."""
    if not runner.is_remote():
        return
    texts = (row.fields for row in rows if not row.problem and not refusal(row.fields))
    budgets = [each for chunk in chunked(texts, _ROWS_AT_ONCE) for each in runner.budgets(chunk)]
    if budgets:
        likely, most = sum(min(budget, _USUAL_CALLS) for budget in budgets), sum(budgets)
        logger.warning(
            "The classifier is remote. Expect about %s calls for %s row(s), %s. "
            "`query_budget=` limits a row's.",
            f"{likely:,.0f}",
            f"{len(budgets):,}",
            "with no upper bound" if most == float("inf") else f"and at most {most:,.0f}",
        )


def report_usage(runner: Runner) -> None:
    if usage := runner.usage():
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in usage.items())
        logger.log(logging.WARNING if runner.is_remote() else logging.INFO, "Chat: %s.", counts)
