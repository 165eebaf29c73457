"""Options of the hybrid recipe."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from textattack_cf.options.rewrite import ChatOptions, commas

EditKind = Literal["swap", "insert", "delete"]

ENGLISH_LM, MULTILINGUAL_LM = "distilbert/distilbert-base-uncased", "FacebookAI/xlm-roberta-base"
"""The masked language models that are used unless `masked_lm` names one."""
BASE_QUERIES, QUERIES_A_WORD = 1000, 20
"""The `query_budget` "auto" is the first, plus the second for each word of a row."""


class FluentFlipOptions(ChatOptions):
    """The options of `fluent-flip`."""

    prune: bool = True
    query_budget: Annotated[int, Field(ge=1)] | Literal["auto"] | None = "auto"  # type: ignore[assignment]
    """The most texts that the classifier evaluates for a row. `auto` is 1,000, and 20 more for each
    word. None means no limit."""
    masked_lm: str | None = None
    """The masked language model that proposes words. By default
    `distilbert/distilbert-base-uncased` for English, and `FacebookAI/xlm-roberta-base` for other
    languages."""
    edits: Annotated[tuple[EditKind, ...], commas, Field(min_length=1)] = (
        "swap",
        "insert",
        "delete",
    )
    """The kinds of edit to try."""
    batch_size: int = Field(6, ge=1)
    """How many edits are scored at a time. More makes the search slower, and more persistent."""
    word_table: bool = True
    """Whether to score each word of the vocabulary alone, once for a classifier. These passes
    belong to no row, and are not queries."""
