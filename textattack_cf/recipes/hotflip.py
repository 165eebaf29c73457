"""HotFlip (Ebrahimi et al. 2018), as McAleese & Keane 2024 ran it on words."""

from __future__ import annotations

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.swap import HotFlipOptions
from textattack_cf.recipes.base import CounterfactualRecipe
from textattack_cf.search_methods import PromiseBeamSearch
from textattack_cf.transformations import GradientSwap


class HotFlipCF(CounterfactualRecipe):
    """Follows the gradient and nothing else: sparse edits, and seldom fluent ones."""

    options_class = HotFlipOptions

    @staticmethod
    def compose(goal: LabelFlip, options: HotFlipOptions) -> tuple[GradientSwap, PromiseBeamSearch]:
        # A level keeps only `beam_width` children, so a node's lesser swaps could never be kept.
        # The slack is for those that a constraint rejects.
        swaps = GradientSwap(goal, options.candidates, limit=4 * options.beam_width)
        return swaps, PromiseBeamSearch(options.beam_width)
