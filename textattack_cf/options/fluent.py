"""Options of the hybrid recipe."""

from __future__ import annotations

from pydantic import Field

from textattack_cf.options.rewrite import ChatOptions


class FluentFlipOptions(ChatOptions):
    prune: bool = True
    query_budget: int | None = Field(1000, ge=1)
    masked_lm: str = "distilbert/distilbert-base-uncased"
    fluency_lm: str | None = "distilbert/distilgpt2"
