"""Options of contrast-flip."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from textattack_cf.options.rewrite import EditorOptions


class ContrastFlipOptions(EditorOptions):
    """The options of `contrast-flip`."""

    # Whatever the number of classes, the new label then has over half of the probability.
    margin: float = Field(0.5, ge=0, lt=1)
    # Nine in ten of people's revisions of short texts are within it: docs/editor-benchmarks.md.
    max_edit_rate: float | None = Field(0.9, gt=0)
    query_budget: int | None = Field(1000, ge=1)
    attempts: int = Field(default=3, ge=1)
    """The number of rounds, from the closest edit to a free rewrite."""
    # With so few candidates, estimating them first would only add a pass.
    precision: Literal["auto", "exact"] = "exact"
