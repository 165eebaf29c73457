"""Recipes as users write them. They load no model, so tests of long runs stay quick."""

from textattack.attack_recipes import AttackRecipe
from toys import TableSwap

from textattack_cf import CounterfactualAttack
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.common import Options
from textattack_cf.recipes.base import CounterfactualRecipe
from textattack_cf.search_methods import PromiseBeamSearch


class OppositesOptions(Options):
    praise: str = "great"


class Opposites(CounterfactualRecipe):
    options_class = OppositesOptions
    builds = 0

    @staticmethod
    def compose(goal, options):
        Opposites.builds += 1
        table = dict.fromkeys(["bad", "dull", "awful"], (options.praise,)) | {"great": ["awful"]}
        return TableSwap(table), PromiseBeamSearch(2)


class PlainRecipe(AttackRecipe):
    @staticmethod
    def build(model_wrapper):
        swap = TableSwap({"bad": ["good"]})
        return CounterfactualAttack(LabelFlip(model_wrapper), [], swap, PromiseBeamSearch(2))
