"""What to run: a classifier, a recipe and its options. Small enough to send to a worker."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import textattack_cf
from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.options import check_options, split_recipe
from textattack_cf.options.common import Options
from textattack_cf.recipes.catalog import DEFAULT_RECIPE, RECIPES, options_class

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier
    from textattack_cf.recipes.attack import CounterfactualAttack


@dataclass(frozen=True)
class Job:
    source: ModelSource
    recipe: str
    options: dict[str, Any]
    """Those that were given. `checked` has the defaults too."""

    @classmethod
    def create(cls, source: ModelSource, recipe: str = DEFAULT_RECIPE, **options: Any) -> Job:
        """`recipe` may carry options, as in `closs-eo^beam_width=5`, and those win."""
        name, inline = split_recipe(recipe)
        job = cls(source, name, options | inline)
        target = job.checked.target
        return replace(job, source=replace(source, flip_label=source.flip_label or target))

    @property
    def checked(self) -> Options:
        if self.recipe in RECIPES:
            return check_options(options_class(self.recipe), self.options)
        from textattack_cf.recipes.stock import stock_recipe

        stock_recipe(self.recipe)
        for name in self.options.keys() & {"max_edit_rate", "prune", "num_counterfactuals"}:
            raise UsageError(f"TextAttack's {self.recipe} has no option {name}. Leave it out.")
        return check_options(Options, {"max_edit_rate": None} | self.options)

    def with_options(self, **changes: Any) -> Job:
        return replace(self, options=self.options | changes)

    def under_paper_protocol(self) -> Job:
        """With the paper's settings, except where the user has chosen otherwise."""
        return replace(self, options=type(self.checked).PAPER | self.options)

    def classifier(self) -> Classifier:
        return self.source.load(fast=self.checked.precision == "auto")

    def build(self) -> CounterfactualAttack:
        if self.recipe in RECIPES:
            recipe = getattr(textattack_cf, RECIPES[self.recipe].recipe)
            return recipe.build(self.classifier(), **self.options)
        from textattack_cf.recipes.stock import build_stock

        return build_stock(self.recipe, self.classifier(), self.checked)
