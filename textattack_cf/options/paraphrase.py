"""Options of paraphrase-flip."""

from __future__ import annotations

from typing import Annotated, Literal, get_args

from pydantic import Field

from textattack_cf.options.common import Options
from textattack_cf.options.rewrite import commas

EQUIVALENCE_MODEL = "cross-encoder/nli-deberta-v3-small"

Kind = Literal[
    "synonym",
    "plural",
    "rewording",
    "contraction",
    "spelling",
    "name",
    "number",
    "punctuation",
    "added_phrase",
]


class ParaphraseFlipOptions(Options):
    """docs/meaning.md describes each option."""

    query_budget: int | None = Field(500, ge=1)
    changes: Annotated[tuple[Kind | Literal["typo"], ...], commas, Field(min_length=1)] = get_args(
        Kind
    )
    typos: bool = False
    max_changes: int = Field(4, ge=1)
    equivalence_model: str | None = EQUIVALENCE_MODEL
    check_labels: bool = True
