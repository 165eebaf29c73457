"""The figures of a comparison, with bootstrap intervals and paired differences, and its tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from textattack_cf.metrics.intervals import RESAMPLES, Estimate, estimate, paired_difference
from textattack_cf.metrics.summary import Figure, Summary
from textattack_cf.records import Explanation
from textattack_cf.report.page import environment
from textattack_cf.report.tables import Table, in_full, interval, number
from textattack_cf.runs.explain import Explanations

# The measures of the main table and the figure: the paper's three, a judge's and a reader's.
_HEADLINE = {"label_flip_score", "similarity", "perplexity", "agreement", "meaning_changed"}
# The measures that get paired differences. A mean over all rows flatters a method that fails and
# leaves the text alone, so the same measures over flips are among them.
_DIFFERENCED = _HEADLINE | {
    "similarity_flipped",
    "perplexity_flipped",
    "paired_perplexity_ratio_flipped",
    "queries",
}


class Method(NamedTuple):
    """One of the compared recipes, with its results and their measures."""

    name: str
    results: Sequence[Explanation]
    summary: Summary


class Difference(NamedTuple):
    """One measure of the `first` method less that of the `second`, over the rows of both."""

    first: str
    second: str
    measure: str
    estimate: Estimate

    @property
    def excludes_zero(self) -> bool:
        """Whether the whole 95% interval lies on one side of zero."""
        _, low, high, _ = self.estimate
        return low is not None and high is not None and (low > 0 or high < 0)


@dataclass(frozen=True)
class Comparison:
    """Several methods' results on the same rows. `seed` seeds the bootstrap."""

    methods: Sequence[Method]
    seed: int = 0

    @property
    def rows(self) -> int:
        """The number of input rows."""
        return self.methods[0].summary.rows

    @cached_property
    def measures(self) -> dict[str, Figure]:
        """Every measure that any method has. Each has one method's figure, for its formatting."""
        return {name: f for method in self.methods for name, f in method.summary.figures.items()}

    @property
    def headline(self) -> list[str]:
        """The names of the measures that the main table and the figure show."""
        return self._measures_among(_HEADLINE)

    @cached_property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """Each value with its interval, by method and then by measure. A missing one is empty."""
        by_method = {}
        for method in self.methods:
            by_method[method.name] = dict.fromkeys(self.measures, Estimate(None, None, None, 0))
            for name, figure in method.summary.figures.items():
                by_method[method.name][name] = estimate(figure, self.seed)
        return by_method

    @cached_property
    def differences(self) -> list[Difference]:
        """The paired differences of every two methods, in each main measure that both have."""
        differences = []
        for first, second in combinations(self.methods, 2):
            for name in self._measures_among(_DIFFERENCED):
                if name in first.summary.figures and name in second.summary.figures:
                    paired = paired_difference(first.summary[name], second.summary[name], self.seed)
                    differences.append(Difference(first.name, second.name, name, paired))
        return differences

    def headline_table(self) -> Table:
        """Return the main table, the paper's Table 2. It has a row for each method."""
        measures = {name: self.measures[name] for name in self.headline}
        rows = []
        for method, estimates in self.estimates.items():
            rows.append([method, *(in_full(estimates[n], f.decimals) for n, f in measures.items())])
        agreement = " Agreement counts flips only." if "agreement" in measures else ""
        note = (
            f"Over all rows, failures included.{agreement} In brackets, the 95% interval of "
            f"{RESAMPLES:,} bootstrap resamples; n is the rows counted."
        )
        return Table("Results", note, ["Recipe", *(f.title for f in measures.values())], rows)

    def measures_table(self) -> Table:
        """Return a table with a row for each status and measure, and a column for each method."""
        summaries, rows = [method.summary for method in self.methods], []
        for status in summaries[0].statuses:
            counts = [f"{summary.statuses[status]} of {summary.rows}" for summary in summaries]
            rows.append([f"Rows: {status.replace('_', ' ')}", *counts])
        for name, figure in self.measures.items():
            cells = [in_full(method[name], figure.decimals) for method in self.estimates.values()]
            rows.append([figure.title, *cells])
        note = (
            "A row without a flip counts with its best attempt, or else with its original. "
            "Perplexities are medians, and the rest means."
        )
        return Table("Every measure", note, ["Measure", *self.estimates], rows)

    def differences_table(self, *, brief: bool = False) -> Table:
        """Return a table of the paired differences.

        A `brief` one has only the headline measures, and only the first method against the others.
        """
        rows = []
        for difference in self.differences:
            first, second, name, paired = difference
            if brief and (first != self.methods[0].name or name not in self.headline):
                continue
            title, decimals = self.measures[name].title, self.measures[name].decimals
            value, bounds = number(paired.value, decimals, "+"), interval(paired, decimals, "+")
            verdict = "yes" if difference.excludes_zero else "no"
            rows.append([f"{first} − {second}", title, value, bounds, str(paired.rows), verdict])
        note = (
            "Over the rows that count for both recipes, resampled together. "
            "The intervals are not corrected for the number of comparisons."
        )
        header = ["Recipes", "Measure", "Difference", "95% interval", "n", "Excludes 0"]
        return Table("Paired differences", note, header, rows, text_columns=2)

    def unformatted_table(self) -> tuple[list[str], list[list[object]]]:
        """Return the header and rows of table.csv, which has a row of numbers for each method.

        Each measure has four columns: its value, the two ends of its interval and its row count.
        """
        header = ["recipe", "rows", *self.methods[0].summary.statuses]
        for name in self.measures:
            header += [name, f"{name}_low", f"{name}_high", f"{name}_rows"]
        rows: list[list[object]] = []
        for name, _, summary in self.methods:
            rows.append([name, summary.rows, *summary.statuses.values()])
            for four_cells in self.estimates[name].values():
                rows[-1] += four_cells
        return header, rows

    def _measures_among(self, kinds: set[str]) -> list[str]:
        # A second language model's measure is named like "perplexity[MODEL]".
        return [name for name in self.measures if name.partition("[")[0] in kinds]


@dataclass(frozen=True, repr=False)
class CompareResult:
    """What `compare` returns. It shows its main tables in a terminal or a notebook."""

    _comparison: Comparison
    results: dict[str, Explanations]
    """Each recipe's explanations, by the recipe's name."""
    report: Path | None
    """The HTML page, if there is an output folder."""

    def to_pandas(self) -> Any:
        """Return a DataFrame with a row for each recipe, and the columns of table.csv."""
        import pandas as pd

        header, rows = self._comparison.unformatted_table()
        return pd.DataFrame(rows, columns=header).set_index("recipe")

    def __repr__(self) -> str:
        return "\n\n".join(table.for_terminal() for table in self._tables())

    def _repr_html_(self) -> str:
        return environment().get_template("compare_tables.html").render(shown=self._tables())

    def _tables(self) -> list[Table]:
        tables = self._comparison.headline_table(), self._comparison.differences_table(brief=True)
        return [table for table in tables if table.rows]
