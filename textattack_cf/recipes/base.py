"""What every recipe shares: the goal, the constraints and the options."""

from __future__ import annotations

from abc import abstractmethod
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
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.options import check_options
from textattack_cf.options.common import Options
from textattack_cf.recipes.attack import CounterfactualAttack
from textattack_cf.search_methods.base import EditSearch

AnyConstraint: TypeAlias = Constraint | PreTransformationConstraint


class CounterfactualRecipe(AttackRecipe):
    options_class: ClassVar[type[Options]] = Options
    """What `build` accepts as keywords, and hands to `compose`."""
    own_constraints: ClassVar[tuple[AnyConstraint | type[AnyConstraint], ...]] = ()
    """Constraints besides the cap and the protections. A class is called with no arguments."""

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
        """The attack on any classifier in docs/classifiers.md. docs/recipes.md has the options."""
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


def goal_for(
    model: Any, options: Options, kind: type[LabelFlip] = LabelFlip, **more: Any
) -> LabelFlip:
    classifier = load_classifier(model, flip_label=options.target, fast=options.precision == "auto")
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
