"""What to run: a classifier, a recipe and its options. Small enough to send to a worker."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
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
    from textattack_cf.runs.explainer import Explainer
    from textattack_cf.text.words import Fields

Recipe = str | type
"""A name, with any options as in `closs-eo^beam_width=5`, or a recipe class."""

ONE_AT_A_TIME = threading.RLock()
"""Held to load or run models. Threads share them, and neither they nor transformers allow it."""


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
        for name in self.options.keys() & {"max_edit_rate", "prune", "num_counterfactuals"}:
            raise UsageError(f"TextAttack's {self.recipe} has no option {name}. Leave it out.")
        return check_options(Options, {"max_edit_rate": None} | self.options)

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
            return self.own_class or getattr(textattack_cf, RECIPES[self.recipe].recipe)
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

    def classifier(self) -> Classifier:
        with ONE_AT_A_TIME:
            return self.source.asked_with(self.options).load(fast=self.checked.precision == "auto")

    def explainer(self, corpus: Iterable[Fields]) -> Explainer:
        with ONE_AT_A_TIME:  # Importing TextAttack is no safer than loading a model.
            from textattack_cf.runs.explainer import Explainer

            return Explainer(self, corpus)

    def build(self) -> CounterfactualAttack:
        with ONE_AT_A_TIME:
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
    exported = {entry.recipe: name for name, entry in RECIPES.items()}
    is_ours = recipe.__name__ in exported and getattr(textattack_cf, recipe.__name__) is recipe
    return exported[recipe.__name__] if is_ours else None
