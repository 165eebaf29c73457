"""Options of the word-swap recipes. The numbers are those of McAleese & Keane 2024."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field

from textattack_cf.options.common import Options


class BeamOptions(Options):
    """The options of the recipes that swap words in a beam search. The defaults are the paper's."""

    beam_width: int = Field(15, ge=1)
    """How many texts each level of the search keeps."""
    candidates: int = Field(30, ge=1)
    """How many replacements are proposed for each word. With embedding optimisation, also its
    number of steps."""


class HotFlipOptions(BeamOptions):
    """The options of `hotflip-cf`."""

    # The paper has no budget. Without one, a long text that will not flip takes hours.
    query_budget: int | None = Field(1000, ge=1)


class ClossOptions(BeamOptions):
    """The options of `closs-eo`, which the other CLOSS recipes share."""

    PAPER: ClassVar[dict[str, Any]] = {"adaptive": False}

    adaptive: bool = True
    """Whether to spend queries on the likeliest edits, and to retry a failed search with more
    words. False is the paper's search."""
    query_budget: int | None = Field(3000, ge=1)
    appearances: int = Field(5, ge=1)
    """In how many sampled coalitions each candidate appears, within half of the budget."""
    keep_share: float = Field(0.3, gt=0, le=1)
    """The share of the words, by saliency, that may change. At least two may."""
    masked_lm: str | None = None
    """The masked language model that proposes words. By default `closs-eo` uses
    `google-bert/bert-base-uncased`, and the others the classifier's own base model."""


class LatentClossOptions(ClossOptions):
    """The options of `closs-rtl`."""

    learning_rate: float = Field(0.005, gt=0)
    """The step size of the embedding optimisation."""
    movement_penalty: float = Field(1.0, ge=0)
    """The weight of the penalty on how far the embeddings move."""


class RetrainedClossOptions(LatentClossOptions):
    """The options of `closs` and `closs-sv`."""

    corpus: str | None = None
    """A file of texts to fit the language-model head on. By default, the run's first 1,000 rows."""
