"""A comparison's tables: the paper's Table 2, every other measure, and the differences."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from textattack_cf.comparing.comparison import Comparison
from textattack_cf.metrics.intervals import RESAMPLES
from textattack_cf.report.spreadsheet import spreadsheet_safe
from textattack_cf.report.tables import Table, in_full, interval, number


def headline_table(comparison: Comparison) -> Table:
    measures = {name: comparison.measures[name] for name in comparison.headline}
    agreement = " Agreement counts flips only." if "agreement" in measures else ""
    return Table(
        "Results",
        f"Over all rows, failures included.{agreement} In brackets, the 95% interval of "
        f"{RESAMPLES:,} bootstrap resamples; n is the rows counted.",
        ["Recipe", *(figure.title for figure in measures.values())],
        [
            [method, *(in_full(estimates[name], f.decimals) for name, f in measures.items())]
            for method, estimates in comparison.estimates.items()
        ],
    )


def measures_table(comparison: Comparison) -> Table:
    summaries = [method.summary for method in comparison.methods]
    counts = [
        [
            f"Rows: {status.replace('_', ' ')}",
            *(f"{summary.statuses[status]} of {summary.rows}" for summary in summaries),
        ]
        for status in summaries[0].statuses
    ]
    figures = [
        [figure.title, *(in_full(e[name], figure.decimals) for e in comparison.estimates.values())]
        for name, figure in comparison.measures.items()
    ]
    return Table(
        "Every measure",
        "A row without a flip counts with its best attempt, or else with its original. "
        "Perplexities are medians, and the rest means.",
        ["Measure", *comparison.estimates],
        counts + figures,
    )


def differences_table(comparison: Comparison, *, brief: bool = False) -> Table:
    """`brief` keeps to the main measures, and to the first recipe against each of the others."""
    rows = []
    for difference in comparison.differences:
        first, second, name, estimate = difference
        if brief and (first != comparison.methods[0].name or name not in comparison.headline):
            continue
        figure = comparison.measures[name]
        rows.append(
            [
                f"{first} − {second}",
                figure.title,
                number(estimate.value, figure.decimals, "+"),
                interval(estimate, figure.decimals, "+"),
                str(estimate.rows),
                "yes" if difference.excludes_zero else "no",
            ]
        )
    return Table(
        "Paired differences",
        "Over the rows that count for both recipes, resampled together. "
        "The intervals are not corrected for the number of comparisons.",
        ["Recipes", "Measure", "Difference", "95% interval", "n", "Excludes 0"],
        rows,
        text_columns=2,
    )


def all_tables(comparison: Comparison) -> list[Table]:
    tables = headline_table(comparison), measures_table(comparison), differences_table(comparison)
    return [table for table in tables if table.rows]


def every_figure(comparison: Comparison) -> tuple[list[str], list[list[object]]]:
    """A row for each recipe. Each measure has its value, its interval and its denominator."""
    statuses = list(comparison.methods[0].summary.statuses)
    columns = [m + part for m in comparison.measures for part in ("", "_low", "_high", "_rows")]
    rows: list[list[object]] = [
        [
            method.name,
            method.summary.rows,
            *method.summary.statuses.values(),
            *(part for parts in comparison.estimates[method.name].values() for part in parts),
        ]
        for method in comparison.methods
    ]
    return ["recipe", "rows", *statuses, *columns], rows


def write_table_csv(comparison: Comparison, path: Path) -> None:
    _write_csv(path, *every_figure(comparison))


def write_differences_csv(comparison: Comparison, path: Path) -> None:
    rows = ([d.first, d.second, d.measure, *d.estimate] for d in comparison.differences)
    _write_csv(path, ["first", "second", "measure", "difference", "low", "high", "rows"], rows)


def _write_csv(path: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows(
            [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (header, *rows)
        )
