"""The hybrid that McAleese & Keane 2024 ask for."""

from __future__ import annotations

from textattack.transformations import CompositeTransformation, Transformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models.proposers.fluency import load_fluency_model
from textattack_cf.options.fluent import MULTILINGUAL_LM, QUERIES_A_WORD, FluentFlipOptions
from textattack_cf.recipes.base import CounterfactualRecipe
from textattack_cf.search_methods import FluentSearch
from textattack_cf.transformations import FluentDeletion, FluentInsertion, FluentSwap, Guide
from textattack_cf.transformations.guided_rewrite import GuidedRewrite

_KINDS = {"swap": FluentSwap, "insert": FluentInsertion, "delete": FluentDeletion}


class FluentFlip(CounterfactualRecipe):
    """Swaps, insertions and deletions that read well. It needs no gradients and no API key."""

    options_class = FluentFlipOptions

    @staticmethod
    def compose(goal: LabelFlip, options: FluentFlipOptions) -> tuple[Transformation, FluentSearch]:
        chosen = options.model_fields_set  # What the user has chosen holds for every text.
        if "query_budget" not in chosen:
            goal.queries_a_word = QUERIES_A_WORD
        guide = Guide(
            goal,
            options.masked_lm,
            options.word_table,
            asks="query_budget" not in chosen or options.query_budget is None,
            multilingual_lm=None if "masked_lm" in chosen else MULTILINGUAL_LM,
        )
        proposals = CompositeTransformation([_KINDS[kind](guide) for kind in options.edits])
        rewriter = GuidedRewrite(goal, options) if options.llm else None
        fluency = load_fluency_model(options.fluency_lm) if options.fluency_lm else None
        only_english = "fluency_lm" not in chosen
        return proposals, FluentSearch(fluency, options.batch_size, rewriter, only_english)
