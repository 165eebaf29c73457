"""fluent-flip, the default recipe."""

from __future__ import annotations

import logging
from typing import Any

from textattack.transformations import CompositeTransformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.word_edits import (
    BASE_QUERIES,
    ENGLISH_LM,
    MULTILINGUAL_LM,
    QUERIES_PER_WORD,
    FluentFlipOptions,
)
from textattack_cf.recipes.base import Components, CounterfactualRecipe, goal_for
from textattack_cf.search_methods import FluentSearch
from textattack_cf.transformations import FluentDeletion, FluentInsertion, FluentSwap, Guide
from textattack_cf.transformations.chat_rewrite import GuidedRewrite

logger = logging.getLogger(__name__)


class FluentFlip(CounterfactualRecipe):
    """The default recipe, which looks for the smallest edit that reads well: `fluent-flip`.

    It finds the words that the classifier relies on, and proposes swaps, insertions and deletions
    there with a masked language model and English grammar. It asks the classifier about the most
    promising few, adds edits until the prediction changes, and then undoes those that are not
    needed. It is a hybrid of the kind that McAleese & Keane 2024 ask for. It needs no gradients and
    no API key. `build` lists the options.

    Example:
        >>> print(FluentFlip.build(model, protect="film").attack("A dull film."))
    """

    options_class = FluentFlipOptions

    @classmethod
    def goal(cls, model: Any, options: FluentFlipOptions) -> LabelFlip:
        """Return a `LabelFlip` whose budget, unless one is chosen, grows with the text."""
        if options.query_budget != "auto":
            return goal_for(model, options)
        base = options.model_copy(update={"query_budget": BASE_QUERIES})
        return goal_for(model, base, queries_per_word=QUERIES_PER_WORD)

    @staticmethod
    def compose(goal: LabelFlip, options: FluentFlipOptions) -> Components:
        """Return the kinds of edit that `edits` names, and a greedy search that combines them."""
        guide = Guide(
            goal,
            options.masked_lm or ENGLISH_LM,
            options.word_table,
            # A black box is asked about the whole vocabulary only if the user has set no budget.
            asks=options.query_budget in ("auto", None),
            multilingual_lm=None if options.masked_lm else MULTILINGUAL_LM,
        )
        if "concurrency" in options.chosen and not goal.model.remote:
            logger.warning("In fluent-flip, `concurrency` is only for a classifier on a server.")
        insertion = FluentInsertion(guide, places=2, candidates=8)
        alongside = insertion if "insert" in options.edits else None
        kinds = {
            "swap": FluentSwap(guide, places=3, candidates=30, alongside=alongside),
            "insert": insertion,
            "delete": FluentDeletion(guide),
        }
        proposals = CompositeTransformation([kinds[kind] for kind in options.edits])
        rewriter = GuidedRewrite(goal, options) if options.llm else None
        # Where no edit that reads well will do, any word that is known to sway the model is tried.
        strongest = {
            "swap": FluentSwap(guide, places=3, candidates=24, strongest_only=True),
            "insert": FluentInsertion(guide, places=2, candidates=12, strongest_only=True),
        }
        last_resorts = [strongest[kind] for kind in options.edits if kind in strongest]
        fallback = CompositeTransformation(last_resorts) if last_resorts else None
        search = FluentSearch(batch_size=options.batch_size, rewriter=rewriter, fallback=fallback)
        return proposals, search
