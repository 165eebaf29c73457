"""A counterfactual whose meaning changes with the prediction, as in Kaushik et al. 2020."""

from __future__ import annotations

from typing import Any

from textattack_cf.constraints.no_new_group import NoNewGroup
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.contrast import SoundContrast
from textattack_cf.options.contrast import ContrastFlipOptions
from textattack_cf.recipes.base import CounterfactualRecipe, goal_for
from textattack_cf.search_methods import BestRewrite
from textattack_cf.transformations.editor import EditorRewrite


class ContrastFlip(CounterfactualRecipe):
    """A language model's closest edit that has the new label for model and reader."""

    options_class = ContrastFlipOptions
    own_constraints = (NoNewGroup,)

    @classmethod
    def goal(cls, model: Any, options: ContrastFlipOptions) -> LabelFlip:
        return goal_for(model, options, SoundContrast, reader=options.reader, task=options.task)

    @staticmethod
    def compose(goal: Any, options: ContrastFlipOptions) -> tuple[EditorRewrite, BestRewrite]:
        # No flip is better than nonsense, so it gives up after a few rounds.
        return EditorRewrite(goal, options), BestRewrite(rounds=options.attempts)
