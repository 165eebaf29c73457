"""Building an attack from a recipe and its options, for our recipes and for TextAttack's own.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import inspect
import textwrap
from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any, ClassVar, TypeAlias

import textattack
from textattack.attack_args import ATTACK_RECIPE_NAMES
from textattack.attack_recipes import AttackRecipe
from textattack.constraints import Constraint, PreTransformationConstraint
from textattack.goal_functions import UntargetedClassification
from textattack.transformations import Transformation

from textattack_cf.constraints import (
    EditableFields,
    MaxEditRate,
    ProtectedText,
    SkipProtected,
    WholeUnits,
)
from textattack_cf.errors import UsageError, first_line, unknown
from textattack_cf.goal_functions import Contrast, LabelFlip
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.options import check_options
from textattack_cf.options.common import Options
from textattack_cf.recipes.attack import CounterfactualAttack
from textattack_cf.search_methods.base import EditSearch

AnyConstraint: TypeAlias = Constraint | PreTransformationConstraint
Components: TypeAlias = tuple[Transformation, EditSearch]


class CounterfactualRecipe(AttackRecipe):
    """The base of our recipes, and of your own. A subclass defines `compose`.

    It gets the options that every recipe has, with the constraints that enforce `max_edit_rate`,
    `protect` and `editable`. It can be given wherever a recipe's name can. Its `build` has a
    keyword for each of its options.

    Example:
        >>> class GreedyHotFlip(CounterfactualRecipe):
        ...     @staticmethod
        ...     def compose(goal, options):
        ...         return GradientSwap(goal), PromiseBeamSearch(beam_width=1)
        >>> print(explain("A dull film.", model, GreedyHotFlip))
    """

    options_class: ClassVar[type[Options]] = Options
    """What `build` accepts as keywords, and hands to `compose`."""
    own_constraints: ClassVar[tuple[AnyConstraint | type[AnyConstraint], ...]] = ()
    """Constraints besides those of the options. A class is called with no arguments."""

    def __init_subclass__(cls) -> None:
        """Give each recipe a `build` that shows its own options, unless it defines one itself."""
        inherited = inspect.unwrap(cls.build.__func__)  # type: ignore[attr-defined]
        if inherited is CounterfactualRecipe.build.__func__:  # type: ignore[attr-defined]
            cls.build = classmethod(_with_option_keywords(inherited, cls))  # type: ignore[method-assign, assignment]

    @staticmethod
    @abstractmethod
    def compose(goal: LabelFlip, options: Any) -> Components:
        """Return the recipe's transformation and search, given its goal and checked options."""

    @classmethod
    def goal(cls, model: Any, options: Any) -> LabelFlip:
        """Return the goal function. A recipe overrides this to ask for more than a flip."""
        return goal_for(model, options)

    @classmethod
    def build(cls, model_wrapper: Any, **options: Any) -> CounterfactualAttack:
        """Build the recipe's attack on a classifier.

        Args:
            model_wrapper: Any classifier that `explain` takes, or a TextAttack model wrapper.
            **options: The fields of `options_class`.

        Returns:
            An attack whose `attack(text)` explains one text. TextAttack's `Attacker` takes it too.

        Example:
            >>> attack = CounterfactualRecipe.build(model, margin=0.2)
            >>> print(attack.attack("A dull film."))
        """
        checked = check_options(cls.options_class, options)
        own = [one() if isinstance(one, type) else one for one in cls.own_constraints]
        constraints = [*_protections(checked), *own]
        if checked.max_edit_rate is not None:
            constraints.append(MaxEditRate(checked.max_edit_rate))
        goal = cls.goal(model_wrapper, checked)
        transformation, search = cls.compose(goal, checked)
        search.prune, search.num_counterfactuals = checked.prune, checked.num_counterfactuals
        attack = CounterfactualAttack(goal, constraints, transformation, search)
        attack.perplexity_model = checked.perplexity_model
        attack.reader = _reader_for(goal, checked)
        return attack


def _with_option_keywords(
    build: Callable[..., Any], recipe: type[CounterfactualRecipe]
) -> Callable[..., Any]:
    """Return `build` with a keyword, a default and a description for each of a recipe's options."""
    wrapper: Any = wraps(build)(lambda *args, **options: build(*args, **options))
    signature, fields = inspect.signature(build), recipe.options_class.model_fields
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in fields.items()
    ]
    *positional, _ = signature.parameters.values()
    wrapper.__signature__ = signature.replace(parameters=[*positional, *keywords])
    lines = "\n".join(
        textwrap.fill(f"{name}: {meaning}", 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, meaning in recipe.options_class.descriptions().items()
    )
    text = (inspect.getdoc(build) or "").replace("CounterfactualRecipe", recipe.__name__)
    wrapper.__doc__ = text.replace("    **options: The fields of `options_class`.", lines)
    return wrapper


def classifier_for(model: Any, options: Options) -> Classifier:
    """Load `model` as a classifier, with the fast path if the options allow it."""
    return load_classifier(model, flip_label=options.target, fast=options.precision == "auto")


def goal_for(
    model: Any, options: Options, kind: type[LabelFlip] = LabelFlip, **more: Any
) -> LabelFlip:
    """Return a goal of class `kind` with the options' target and limits, and `more` keywords."""
    classifier = classifier_for(model, options)
    limits = options.query_budget, options.time_limit
    return kind(classifier, options.target, options.margin, *limits, **more)


def _reader_for(goal: LabelFlip, options: Options) -> Reader | None:
    """Return the reader that says what each flip did to the meaning, if the run has one."""
    if isinstance(goal, Contrast):
        return goal.reader
    if options.reader is None:
        return None
    return load_reader(options.reader, goal.model.label_names, options.task)


def _protections(options: Options) -> list[Any]:
    """Return the constraints that keep text as it is. They steer proposals, then check them."""
    chosen: list[ProtectedText | EditableFields] = []
    if options.protect:
        chosen.append(ProtectedText(options.protect))
    if options.editable:
        chosen.append(EditableFields(options.editable))
    return [*chosen, *map(SkipProtected, chosen), WholeUnits()]


def stock_recipe(name: str) -> Any:
    """Return the class of one of TextAttack's own recipes, such as `textfooler`."""
    if name not in ATTACK_RECIPE_NAMES:
        raise unknown("recipe", name, ATTACK_RECIPE_NAMES)
    return attrgetter(ATTACK_RECIPE_NAMES[name].removeprefix("textattack."))(textattack)


def build_stock(recipe: Any, name: str, model: Any, options: Options) -> CounterfactualAttack:
    """Build one of TextAttack's recipes as a counterfactual method, so that it can be compared.

    The attack has that recipe's search, transformation and constraints, with our goal and
    protections, and no cap on the number of edits.
    """
    goal = goal_for(model, options)
    try:
        stock = recipe.build(goal.model)
    except Exception as error:  # Most of them download something.
        raise UsageError(
            f"TextAttack cannot build {name} here ({first_line(error)}). Choose another recipe."
        ) from error
    if isinstance(stock.goal_function, LabelFlip):  # Kept, as other components may refer to it.
        for option in options.chosen & {"target", "margin", "query_budget", "time_limit"}:
            setattr(stock.goal_function, option, getattr(goal, option))
        goal = stock.goal_function
    elif not isinstance(stock.goal_function, UntargetedClassification):
        raise UsageError(f"{name} does not aim to change a label. Choose another recipe.")
    constraints = [
        *stock.constraints,
        *stock.pre_transformation_constraints,
        *_protections(options),
    ]
    attack = CounterfactualAttack(goal, constraints, stock.transformation, stock.search_method)
    attack.reader = _reader_for(goal, options)
    return attack
