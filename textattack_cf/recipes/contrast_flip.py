"""A counterfactual whose meaning changes with the prediction, as in Kaushik et al. 2020."""

from __future__ import annotations

from typing import Any

from textattack.transformations import CompositeTransformation, Transformation

from textattack_cf.goal_functions import Contrast, LabelFlip
from textattack_cf.models.proposers.fluency import load_fluency_model
from textattack_cf.models.proposers.masked_lm import load_masked_lm
from textattack_cf.options.contrast import ContrastFlipOptions
from textattack_cf.recipes.base import CounterfactualRecipe, goal_for
from textattack_cf.search_methods.contrast import ContrastSearch
from textattack_cf.transformations.borrowing import PhraseBorrowing
from textattack_cf.transformations.details import DetailDeletion, DetailInsertion, DetailSwap
from textattack_cf.transformations.guided_rewrite import GuidedRewrite
from textattack_cf.transformations.reversals import (
    NegationToggle,
    OppositeSwap,
    PhraseReversal,
    VerdictDrop,
)
from textattack_cf.transformations.verdicts import VerdictInsertion, VerdictSwap


class ContrastFlip(CounterfactualRecipe):
    """A fluent edit after which both the classifier and a reader give the new label."""

    options_class = ContrastFlipOptions

    @classmethod
    def goal(cls, model: Any, options: ContrastFlipOptions) -> LabelFlip:
        return goal_for(model, options, Contrast, reader=options.reader, task=options.task)

    @staticmethod
    def compose(goal: Any, options: ContrastFlipOptions) -> tuple[Transformation, ContrastSearch]:
        words = load_masked_lm(options.masked_lm)
        # A verdict is spread over a text, and turns when each phrase of it is reversed.
        reversals = [
            OppositeSwap(goal, words),
            PhraseReversal(goal),
            NegationToggle(goal),
            VerdictDrop(goal),
        ]
        verdicts = [VerdictSwap(goal, words), VerdictInsertion(goal, words)]
        # A topic, an intent or an inference turns on one detail.
        details = [DetailSwap(goal, words), DetailInsertion(goal, words), DetailDeletion(goal)]
        search = ContrastSearch(
            CompositeTransformation(reversals),
            load_fluency_model(options.fluency_lm) if options.fluency_lm else None,
            GuidedRewrite(goal, options) if options.llm else None,
        )
        return CompositeTransformation(
            [*reversals, *verdicts, *details, PhraseBorrowing(goal)]
        ), search
