"""A recipe of your own: which few words must go for the prediction to change?

textattack attack --attack-from-file recipes/custom.py --model-from-huggingface MODEL
"""

from textattack.transformations import WordDeletion

from textattack_cf import CounterfactualAttack
from textattack_cf.constraints import MaxEditRate
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.search_methods import PromiseBeamSearch


def attack(model):
    search = PromiseBeamSearch(beam_width=5)
    search.prune = True
    constraints = [MaxEditRate(0.5)]
    return CounterfactualAttack(LabelFlip(model), constraints, WordDeletion(), search)
