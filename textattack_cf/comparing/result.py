"""What `compare()` returns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textattack_cf.comparing.comparison import Comparison
from textattack_cf.comparing.tables import differences_table, every_figure, headline_table
from textattack_cf.report.page import environment
from textattack_cf.report.tables import Table
from textattack_cf.runs.results import Explanations


@dataclass(frozen=True, repr=False)
class CompareResult:
    _comparison: Comparison
    results: dict[str, Explanations]
    """By recipe."""
    report: Path | None
    """The HTML page, if there is an output folder."""

    def to_pandas(self) -> Any:
        """A row for each recipe, as in table.csv."""
        import pandas as pd

        header, rows = every_figure(self._comparison)
        return pd.DataFrame(rows, columns=header).set_index("recipe")

    def __repr__(self) -> str:
        return "\n\n".join(table.for_terminal() for table in self._tables())

    def _repr_html_(self) -> str:
        return environment().get_template("compare_tables.html").render(shown=self._tables())

    def _tables(self) -> list[Table]:
        tables = headline_table(self._comparison), differences_table(self._comparison, brief=True)
        return [table for table in tables if table.rows]
