"""The results for many rows, as Python programs and notebooks want them."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Iterable
from typing import Any

from textattack_cf.records import Explanation

_SHOWN_ROWS = 20


class Explanations(list[Explanation]):
    """A list of results. `index` is that of the pandas object that their rows came from."""

    def __init__(self, results: Iterable[Explanation] = (), index: Any = None) -> None:
        super().__init__(results)
        self._index = index

    def to_pandas(self) -> Any:
        """A row for each result, under the input's index. docs/python.md lists the columns."""
        import pandas as pd

        return pd.DataFrame(list(map(_flat, self)), index=self._labels())

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{html.escape(str(label))}</th><td style="text-align:left">'
            f"{result._repr_html_()}</td></tr>"
            for label, result in zip(self._labels(), self[:_SHOWN_ROWS], strict=False)
        )
        more = f"; the first {_SHOWN_ROWS} are shown" if len(self) > _SHOWN_ROWS else ""
        return f"<p>{tally(self)}{more}</p><table>{rows}</table>"

    def _labels(self) -> Any:
        positions = [result.row for result in self]
        return positions if self._index is None else self._index[positions]


def tally(results: Iterable[Explanation]) -> str:
    statuses = Counter(result.status.replace("_", " ") for result in results)
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items()) or "no rows"


def _flat(result: Explanation) -> dict[str, Any]:
    record = vars(result)
    flat: dict[str, Any] = {"status": result.status}
    for side in ("original", "counterfactual"):
        for name in result.original:
            column = side if len(result.original) == 1 else f"{side}_{name}"
            flat[column] = (record[side] or {}).get(name)
    for side in ("original", "counterfactual"):
        label = flat[f"{side}_label"] = record[f"{side}_label"]
        flat[f"{side}_probability"] = (record[f"{side}_probabilities"] or {}).get(label)
    others = ("gold_label", "meaning", "change", "reason", "edits", "queries", "seconds")
    return flat | {name: record[name] for name in others}
