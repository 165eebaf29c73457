"""What every recipe shares: the goal, the constraints and the options."""

from __future__ import annotations

import inspect
import textwrap
from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, TypeAlias

from textattack.attack_recipes import AttackRecipe
from textattack.constraints import Constraint, PreTransformationConstraint
from textattack.transformations import Transformation

from textattack_cf.constraints import (
    EditableFields,
    MaxEditRate,
    ProtectedText,
    SkipProtected,
    WholeUnits,
)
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


class CounterfactualRecipe(AttackRecipe):
    """The base of our recipes, and of your own. A subclass defines `compose`.

    It gets the common options, the cap and the protections, and can be given wherever a recipe's
    name can. Its `build` has a keyword for each of its options.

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
    """Constraints besides the cap and the protections. A class is called with no arguments."""

    def __init_subclass__(cls) -> None:
        inherited = inspect.unwrap(cls.build.__func__)  # type: ignore[attr-defined]
        if inherited is CounterfactualRecipe.build.__func__:  # type: ignore[attr-defined]
            cls.build = classmethod(_with_options_spelt_out(inherited, cls))  # type: ignore[method-assign, assignment]

    @staticmethod
    @abstractmethod
    def compose(goal: LabelFlip, options: Any) -> tuple[Transformation, EditSearch]:
        """The two components that make this recipe what it is."""

    @classmethod
    def goal(cls, model: Any, options: Any) -> LabelFlip:
        """What counts as a success. A recipe may ask for more than a flip."""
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
        constraints = [*protections(checked), *own]
        if checked.max_edit_rate is not None:
            constraints.append(MaxEditRate(checked.max_edit_rate))
        goal = cls.goal(model_wrapper, checked)
        transformation, search = cls.compose(goal, checked)
        search.prune, search.num_counterfactuals = checked.prune, checked.num_counterfactuals
        attack = CounterfactualAttack(goal, constraints, transformation, search)
        attack.perplexity_model = checked.perplexity_model
        attack.reader = reader_for(goal, checked)
        return attack


def _with_options_spelt_out(
    build: Callable[..., Any], recipe: type[CounterfactualRecipe]
) -> Callable[..., Any]:
    """Return `build` with a keyword, a default and a description for each of a recipe's options."""
    spelt_out: Any = wraps(build)(lambda *args, **options: build(*args, **options))
    signature, fields = inspect.signature(build), recipe.options_class.model_fields
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in fields.items()
    ]
    *positional, _ = signature.parameters.values()
    spelt_out.__signature__ = signature.replace(parameters=[*positional, *keywords])
    lines = "\n".join(
        textwrap.fill(f"{name}: {meaning}", 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, meaning in recipe.options_class.descriptions().items()
    )
    text = (inspect.getdoc(build) or "").replace("CounterfactualRecipe", recipe.__name__)
    spelt_out.__doc__ = text.replace("    **options: The fields of `options_class`.", lines)
    return spelt_out


def classifier_for(model: Any, options: Options) -> Classifier:
    """Load `model` as `options` ask."""
    return load_classifier(model, flip_label=options.target, fast=options.precision == "auto")


def goal_for(
    model: Any, options: Options, kind: type[LabelFlip] = LabelFlip, **more: Any
) -> LabelFlip:
    classifier = classifier_for(model, options)
    limits = options.query_budget, options.time_limit
    return kind(classifier, options.target, options.margin, *limits, **more)


def reader_for(goal: LabelFlip, options: Options) -> Reader | None:
    """The reader that says what each flip did to the meaning, if the run has one."""
    if isinstance(goal, Contrast):
        return goal.reader
    if options.reader is None:
        return None
    return load_reader(options.reader, goal.model.label_names, options.task)


def protections(options: Options) -> list[Any]:
    """Each protection twice: to steer proposals beforehand, and to check them afterwards."""
    chosen: list[ProtectedText | EditableFields] = []
    if options.protect:
        chosen.append(ProtectedText(options.protect))
    if options.editable:
        chosen.append(EditableFields(options.editable))
    return [*chosen, *map(SkipProtected, chosen), WholeUnits()]
