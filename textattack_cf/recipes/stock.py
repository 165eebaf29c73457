"""TextAttack's own recipes, run as counterfactual methods so that they can be compared."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

import textattack
from textattack.attack_args import ATTACK_RECIPE_NAMES
from textattack.goal_functions import UntargetedClassification

from textattack_cf.errors import UsageError, first_line, unknown
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.common import Options
from textattack_cf.recipes.attack import CounterfactualAttack
from textattack_cf.recipes.base import goal_for, protections, reader_for


def stock_recipe(name: str) -> Any:
    if name not in ATTACK_RECIPE_NAMES:
        raise unknown("recipe", name, ATTACK_RECIPE_NAMES)
    return attrgetter(ATTACK_RECIPE_NAMES[name].removeprefix("textattack."))(textattack)


def build_stock(recipe: Any, name: str, model: Any, options: Options) -> CounterfactualAttack:
    """The recipe's own search, transformation and constraints, with our goal and no cap."""
    goal = goal_for(model, options)
    try:
        stock = recipe.build(goal.model)
    except Exception as error:  # Most of them download something.
        raise UsageError(
            f"TextAttack cannot build {name} here ({first_line(error)}). Choose another recipe."
        ) from error
    if isinstance(stock.goal_function, LabelFlip):  # Its other components may hold on to it.
        for option in options.chosen & {"target", "margin", "query_budget", "time_limit"}:
            setattr(stock.goal_function, option, getattr(goal, option))
        goal = stock.goal_function
    elif not isinstance(stock.goal_function, UntargetedClassification):
        raise UsageError(f"{name} does not aim to change a label. Choose another recipe.")
    constraints = [*stock.constraints, *stock.pre_transformation_constraints, *protections(options)]
    attack = CounterfactualAttack(goal, constraints, stock.transformation, stock.search_method)
    attack.reader = reader_for(goal, options)
    return attack
