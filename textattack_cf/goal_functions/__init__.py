"""Goal functions: they say when an edited text is a counterfactual, and count the queries."""

from textattack_cf.goal_functions.label_flip import LabelFlip, LabelFlipResult
from textattack_cf.goal_functions.meaning import Contrast

__all__ = ["Contrast", "LabelFlip", "LabelFlipResult"]
