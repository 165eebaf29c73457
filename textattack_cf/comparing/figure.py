"""Drawing a comparison as bar charts, like the paper's Figure 2.

Each main measure has a panel, with a bar and a bootstrap interval for each method.
"""

from __future__ import annotations

import io
import math
import textwrap
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from textattack_cf.comparing.comparison import Comparison
from textattack_cf.report.tables import number

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # Publishers refuse the default Type 3 fonts.
    "text.parse_math": False,  # A recipe's options may hold a dollar sign.
    "text.usetex": False,
}
_MAX_PANELS_PER_ROW = 4


def figure_bytes(comparison: Comparison, format: str) -> bytes:
    """Return the figure as the content of a file. `format` is "png" or "pdf"."""
    file = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        draw(comparison).savefig(file, format=format, dpi=200)
    return file.getvalue()


def draw(comparison: Comparison) -> Figure:
    """Return the matplotlib figure."""
    measures, names = comparison.headline, [_wrapped(m.name, 26) for m in comparison.methods]
    grid_rows = math.ceil(len(measures) / _MAX_PANELS_PER_ROW)
    grid_columns = math.ceil(len(measures) / grid_rows)
    # Sizes are in inches. A bar needs more height where a method's name takes several lines.
    bar_height = 0.25 + 0.15 * max(name.count("\n") + 1 for name in names)
    size = 1.6 + 2.8 * grid_columns, 0.3 + grid_rows * (0.9 + bar_height * len(names))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(grid_rows, grid_columns, sharey=True, squeeze=False).ravel()
    for panel, measure in zip(panels, measures, strict=False):
        _draw_panel(panel, comparison, measure)
    for unused in panels[len(measures) :]:
        unused.remove()
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)  # The first method is at the top.
    figure.supxlabel(
        "Lines are 95% bootstrap intervals; n is the rows counted.", fontsize=8, color="#555"
    )
    return figure


def _draw_panel(panel: Axes, comparison: Comparison, measure: str) -> None:
    """Draw one measure's bars and intervals, with each value and row count to the right."""
    title, decimals = comparison.measures[measure].title, comparison.measures[measure].decimals
    estimates = [by_measure[measure] for by_measure in comparison.estimates.values()]
    for place, (value, low, high, rows) in enumerate(estimates):
        panel.barh(place, value or 0, height=0.62, color=_COLOURS[place % len(_COLOURS)])
        if low is not None and high is not None:
            panel.plot([low, high], [place, place], "k-|", linewidth=1.1, clip_on=False)
        panel.annotate(
            f"{number(value, decimals)}\nn={rows}",
            (1, place),
            xycoords=("axes fraction", "data"),
            xytext=(5, 0),
            textcoords="offset points",
            va="center",
            fontsize=8,
        )
    is_perplexity = measure.startswith("perplexity")
    better = "median, lower is better" if is_perplexity else "higher is better"
    panel.set_title(f"{_wrapped(title, 30)}\n({better})", fontsize=9)
    panel.set_xlim(0, None if is_perplexity else 1)
    panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    panel.tick_params(axis="y", length=0)
    panel.grid(axis="x", color="#e4e4e4")
    panel.set_axisbelow(True)


def _wrapped(text: str, width: int) -> str:
    """Wrap a title or a recipe's name, which may break between its options."""
    spaced = text.replace("^", " ").replace(",", ", ")
    return textwrap.fill(spaced, width, max_lines=4, placeholder="…")
