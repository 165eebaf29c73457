"""The hybrid that McAleese & Keane 2024 ask for."""

from __future__ import annotations

import logging
from typing import Any

from textattack.transformations import CompositeTransformation, Transformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.fluent import (
    BASE_QUERIES,
    ENGLISH_LM,
    MULTILINGUAL_LM,
    QUERIES_A_WORD,
    FluentFlipOptions,
)
from textattack_cf.recipes.base import CounterfactualRecipe, goal_for
from textattack_cf.search_methods import FluentSearch
from textattack_cf.transformations import FluentDeletion, FluentInsertion, FluentSwap, Guide
from textattack_cf.transformations.guided_rewrite import GuidedRewrite

logger = logging.getLogger(__name__)


class FluentFlip(CounterfactualRecipe):
    """Swaps, insertions and deletions that read well. It needs no gradients and no API key."""

    options_class = FluentFlipOptions

    @classmethod
    def goal(cls, model: Any, options: FluentFlipOptions) -> LabelFlip:
        """Return a `LabelFlip` whose budget, unless one is chosen, grows with the text."""
        if options.query_budget != "auto":
            return goal_for(model, options)
        base = options.model_copy(update={"query_budget": BASE_QUERIES})
        return goal_for(model, base, queries_a_word=QUERIES_A_WORD)

    @staticmethod
    def compose(goal: LabelFlip, options: FluentFlipOptions) -> tuple[Transformation, FluentSearch]:
        guide = Guide(
            goal,
            options.masked_lm or ENGLISH_LM,
            options.word_table,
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
        strong = {
            "swap": FluentSwap(guide, places=3, candidates=24, strongest_only=True),
            "insert": FluentInsertion(guide, places=2, candidates=12, strongest_only=True),
        }
        wanted = [strong[kind] for kind in options.edits if kind in strong]
        fallback = CompositeTransformation(wanted) if wanted else None
        search = FluentSearch(batch_size=options.batch_size, rewriter=rewriter, fallback=fallback)
        return proposals, search
