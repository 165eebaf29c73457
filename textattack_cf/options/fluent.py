"""Options of the hybrid recipe."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from textattack_cf.options.rewrite import ChatOptions, commas

EditKind = Literal["swap", "insert", "delete"]

MULTILINGUAL_LM = "FacebookAI/xlm-roberta-base"
"""Stands in for the default `masked_lm` in a text that is not English."""
QUERIES_A_WORD = 20
"""What each word of a row adds to the default `query_budget`."""


class FluentFlipOptions(ChatOptions):
    prune: bool = True
    query_budget: int | None = Field(1000, ge=1)
    masked_lm: str = "distilbert/distilbert-base-uncased"
    fluency_lm: str | None = None
    """No longer used."""
    edits: Annotated[tuple[EditKind, ...], commas, Field(min_length=1)] = (
        "swap",
        "insert",
        "delete",
    )
    batch_size: int = Field(6, ge=1)
    word_table: bool = True
