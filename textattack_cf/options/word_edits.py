"""The options of the recipes that edit word by word: fluent-flip, paraphrase-flip, HotFlip, CLOSS.

The defaults of HotFlip and CLOSS are those of McAleese & Keane 2024, "the paper" below.
"""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field

from textattack_cf.options.common import CommaSeparated, Options
from textattack_cf.options.rewrite import ChatOptions

ENGLISH_LM, MULTILINGUAL_LM = "distilbert/distilbert-base-uncased", "FacebookAI/xlm-roberta-base"
"""The masked language models of fluent-flip, unless `masked_lm` names one."""
BASE_QUERIES, QUERIES_PER_WORD = 1000, 20
"""The `query_budget` "auto" is the first, plus the second for each word of a row."""
EQUIVALENCE_MODEL = "cross-encoder/nli-deberta-v3-small"
"""The entailment model that checks whether two texts say the same."""

EditKind = Literal["swap", "insert", "delete"]
Change = Literal[
    "synonym",
    "plural",
    "rewording",
    "contraction",
    "spelling",
    "name",
    "number",
    "punctuation",
    "added_phrase",
    "typo",
]
_ALL_BUT_TYPOS = tuple(kind for kind in get_args(Change) if kind != "typo")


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
    edits: Annotated[tuple[EditKind, ...], CommaSeparated, Field(min_length=1)] = get_args(EditKind)
    """The kinds of edit to try."""
    batch_size: int = Field(6, ge=1)
    """How many edits are scored at a time. More makes the search slower, and more persistent."""
    word_table: bool = True
    """Whether to score each word of the vocabulary alone, once for a classifier. These passes
    belong to no row, and are not queries."""


class ParaphraseFlipOptions(Options):
    """The options of `paraphrase-flip`."""

    query_budget: int | None = Field(500, ge=1)
    changes: Annotated[tuple[Change, ...], CommaSeparated, Field(min_length=1)] = _ALL_BUT_TYPOS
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
    corrected a mistake."""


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
