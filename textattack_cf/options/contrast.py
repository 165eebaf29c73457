"""Options of contrast-flip."""

from __future__ import annotations

from pydantic import Field

from textattack_cf.options.rewrite import ChatOptions


class ContrastFlipOptions(ChatOptions):
    """docs/meaning.md describes each option."""

    # Whatever the number of classes, the new label then has over half of the probability.
    margin: float = Field(0.5, ge=0, lt=1)
    query_budget: int | None = Field(1000, ge=1)
    masked_lm: str = "distilbert/distilbert-base-uncased"
    fluency_lm: str | None = "distilbert/distilgpt2"
