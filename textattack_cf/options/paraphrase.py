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
    """The options of `paraphrase-flip`."""

    query_budget: int | None = Field(500, ge=1)
    changes: Annotated[tuple[Kind | Literal["typo"], ...], commas, Field(min_length=1)] = get_args(
        Kind
    )
    """The kinds of change to try."""
    typos: bool = False
    """Whether to try `typo` too."""
    max_changes: int = Field(4, ge=1)
    """The most changes in one result."""
    equivalence_model: str | None = EQUIVALENCE_MODEL
    """The entailment model that must find that each text follows from the other, after a synonym,
    plural or rewording. None leaves that check out."""
    check_labels: bool = True
    """Whether the reader must prefer the old label for both texts. Otherwise a flip may only have
    mended a mistake."""
