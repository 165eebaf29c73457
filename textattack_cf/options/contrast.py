"""Options of contrast-flip."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from textattack_cf.options.rewrite import EditorOptions


class ContrastFlipOptions(EditorOptions):
    """docs/meaning.md describes each option."""

    # Whatever the number of classes, the new label then has over half of the probability.
    margin: float = Field(0.5, ge=0, lt=1)
    # Nine in ten of people's revisions of short texts are within it: docs/editor-benchmarks.md.
    max_edit_rate: float | None = Field(0.9, gt=0)
    query_budget: int | None = Field(1000, ge=1)
    attempts: int = Field(default=3, ge=1)
    # With so few candidates, estimating them first would only add a pass.
    precision: Literal["auto", "exact"] = "exact"
    masked_lm: str | None = None
    fluency_lm: str | None = None
    """Neither is used any longer."""
