"""FIZLE: Bhattacharjee et al. 2024, as compared by McAleese & Keane 2024."""

from __future__ import annotations

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.rewrite import FizleOptions
from textattack_cf.recipes.base import CounterfactualRecipe
from textattack_cf.search_methods import BestRewrite
from textattack_cf.transformations.fizle import FizleRewrite


class FizleNaive(CounterfactualRecipe):
    """Ask a chat model for a minimal edit that changes the label."""

    options_class = FizleOptions

    @staticmethod
    def compose(goal: LabelFlip, options: FizleOptions) -> tuple[FizleRewrite, BestRewrite]:
        # The paper takes one answer on trust. With several, the classifier can choose.
        return FizleRewrite(goal, options), BestRewrite()


class FizleGuided(CounterfactualRecipe):
    """Ask a chat model which words caused the label, then to change as few of them as it can."""

    options_class = FizleOptions

    @staticmethod
    def compose(goal: LabelFlip, options: FizleOptions) -> tuple[FizleRewrite, BestRewrite]:
        # The words are the chat model's guess: FIZLE never looks inside the classifier.
        return FizleRewrite(goal, options, guided=True), BestRewrite()
