"""What to run: a classifier, a recipe and its options. Small enough to send to a worker."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.store import MODELS
from textattack_cf.options import check_options, split_recipe
from textattack_cf.options.common import Options, StockOptions
from textattack_cf.recipes.catalog import DEFAULT_RECIPE, RECIPES, options_class, recipe_class

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier
    from textattack_cf.recipes.attack import CounterfactualAttack

Recipe = str | type
"""A name, with any options as in `closs-eo^beam_width=5`, or a recipe class."""


def model_environment() -> dict[str, str]:
    """The variables that say where models come from."""
    prefixes = "HF_", "TRANSFORMERS_", "OPENAI_", "TEXTATTACK_CF_", "TA_CACHE_DIR"
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}


@dataclass(frozen=True)
class Job:
    source: ModelSource
    recipe: str
    options: dict[str, Any]
    """Those that were given. `checked` has the defaults too."""
    own_class: Any = None
    """The recipe, where it was given as a class that has no name in the catalog."""

    @classmethod
    def create(cls, source: ModelSource, recipe: Recipe = DEFAULT_RECIPE, **options: Any) -> Job:
        """Options written after the recipe's name win over the keywords."""
        if isinstance(recipe, str):
            job = cls(source, split_recipe(recipe)[0], options)
            job = job._with_typed(split_recipe(recipe, job._options_class)[1])
        elif name := _catalog_name(recipe):
            job = cls(source, name, options)
        else:
            job = cls(source, recipe.__name__, options, recipe)
        target = job.checked.target
        return replace(job, source=replace(source, flip_label=source.flip_label or target))

    @property
    def checked(self) -> Options:
        if not self.is_stock:
            return check_options(self._options_class, self.options)
        checked = check_options(StockOptions, self.options)
        for name in checked.chosen & {"max_edit_rate", "prune", "num_counterfactuals"}:
            raise UsageError(f"TextAttack's {self.recipe} has no option {name}. Leave it out.")
        return checked

    @property
    def is_stock(self) -> bool:
        """Whether the recipe is a plain TextAttack one, which knows nothing of our options."""
        if self.own_class is None and self.recipe in RECIPES:
            return False
        from textattack_cf.recipes.base import CounterfactualRecipe

        return not issubclass(self._recipe_class, CounterfactualRecipe)

    @property
    def _options_class(self) -> type[Options]:
        if self.is_stock:
            return Options
        return self.own_class.options_class if self.own_class else options_class(self.recipe)

    @property
    def _recipe_class(self) -> Any:
        if self.own_class or self.recipe in RECIPES:
            return self.own_class or recipe_class(self.recipe)
        from textattack_cf.recipes.stock import stock_recipe

        return stock_recipe(self.recipe)

    def _with_typed(self, typed: dict[str, Any]) -> Job:
        job = self.with_options(**typed)
        if typed.get("target", "") is None:  # Typed as `none`, which is also a likely label.
            aimed = replace(job, source=replace(job.source, flip_label="none"))
            if "none" in map(str.casefold, aimed.classifier().label_names):
                return job.with_options(target="none")
        return job

    def with_options(self, **changes: Any) -> Job:
        return replace(self, options=self.options | changes)

    def under_paper_protocol(self) -> Job:
        """With the paper's settings, except where the user has chosen otherwise."""
        return replace(self, options=type(self.checked).PAPER | self.options)

    @MODELS.exclusive
    def classifier(self) -> Classifier:
        return self.source.asked_with(self.options).load(fast=self.checked.precision == "auto")

    @MODELS.exclusive
    def build(self) -> CounterfactualAttack:
        if not self.is_stock:
            return self._recipe_class.build(self.classifier(), **self.options)
        from textattack_cf.recipes.stock import build_stock

        return build_stock(self._recipe_class, self.recipe, self.classifier(), self.checked)


def _catalog_name(recipe: object) -> str | None:
    from textattack.attack_recipes import AttackRecipe

    if not isinstance(recipe, type) or not issubclass(recipe, AttackRecipe):
        raise UsageError(
            "`recipe=` takes a name, or a subclass of CounterfactualRecipe or of TextAttack's "
            f"AttackRecipe, and not {getattr(recipe, '__name__', type(recipe).__name__)}."
        )
    alike = (name for name, entry in RECIPES.items() if entry.recipe == recipe.__name__)
    return next((name for name in alike if recipe_class(name) is recipe), None)
