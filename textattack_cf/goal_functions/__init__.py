"""What counts as a counterfactual."""

from textattack_cf.goal_functions.contrast import Contrast
from textattack_cf.goal_functions.label_flip import LabelFlip
from textattack_cf.goal_functions.result import LabelFlipResult

__all__ = ["Contrast", "LabelFlip", "LabelFlipResult"]
