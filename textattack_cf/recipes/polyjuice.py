"""Polyjuice: Wu et al. 2021, as compared by McAleese & Keane 2024."""

from __future__ import annotations

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.rewrite import PolyjuiceOptions
from textattack_cf.recipes.base import CounterfactualRecipe
from textattack_cf.search_methods import BestRewrite
from textattack_cf.transformations.polyjuice import PolyjuiceRewrite


class Polyjuice(CounterfactualRecipe):
    """Sample perturbations from a fine-tuned GPT-2, steered by control codes."""

    options_class = PolyjuiceOptions

    @staticmethod
    def compose(goal: LabelFlip, options: PolyjuiceOptions) -> tuple[PolyjuiceRewrite, BestRewrite]:
        # The generator is not aimed at any label, so it takes many samples to find a flip.
        return PolyjuiceRewrite(goal, options), BestRewrite()
