"""`Job`: what a run does, as a classifier, a recipe and the recipe's options."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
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

VERSION = version("textattack-cf")
# These options change how a result is fetched or measured, and not the result. They are left out
# of a record's settings, so a resumed run may change them.
_NOT_RECORDED = {"perplexity_model", "concurrency", "retries", "request_timeout", "chat_cache"}
# The common options that only our own searches and constraints can honour.
_NOT_FOR_STOCK_RECIPES = {"max_edit_rate", "prune", "num_counterfactuals"}


def model_environment() -> dict[str, str]:
    """Return the environment variables that say where models come from."""
    prefixes = "HF_", "TRANSFORMERS_", "OPENAI_", "TEXTATTACK_CF_", "TA_CACHE_DIR"
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}


@dataclass(frozen=True)
class Job:
    """A classifier, a recipe and its options. It loads no model until it is asked to.

    So a mistake in it is reported at once, and it is small enough to send to a worker.
    """

    source: ModelSource
    recipe: str
    """The recipe's name, without options."""
    options: dict[str, Any]
    """The options that the user gave. `checked` has the defaults too."""
    own_class: Any = None
    """The recipe's class, if the user gave one that has no name in the catalog."""

    @classmethod
    def create(cls, source: ModelSource, recipe: Recipe = DEFAULT_RECIPE, **options: Any) -> Job:
        """Make a job and check its options. Those after the recipe's name override `options`."""
        if isinstance(recipe, str):
            job = cls(source, split_recipe(recipe)[0], options)
            job = job._with_parsed_options(split_recipe(recipe, job._options_class)[1])
        elif name := _catalog_name(recipe):
            job = cls(source, name, options)
        else:
            job = cls(source, recipe.__name__, options, recipe)
        target = job.checked.target
        return replace(job, source=replace(source, flip_label=source.flip_label or target))

    @property
    def checked(self) -> Options:
        """All the recipe's options, validated and with their defaults."""
        if not self.is_stock:
            return check_options(self._options_class, self.options)
        checked = check_options(StockOptions, self.options)
        if refused := checked.chosen & _NOT_FOR_STOCK_RECIPES:
            name = min(refused)
            raise UsageError(f"TextAttack's {self.recipe} has no option {name}. Leave it out.")
        return checked

    @property
    def is_stock(self) -> bool:
        """Whether the recipe is a plain TextAttack one, and not a `CounterfactualRecipe`."""
        if self.own_class is None and self.recipe in RECIPES:
            return False
        from textattack_cf.recipes.base import CounterfactualRecipe

        return not issubclass(self._recipe_class, CounterfactualRecipe)

    def with_options(self, **changes: Any) -> Job:
        """Return a copy with these options set."""
        return replace(self, options=self.options | changes)

    def under_paper_protocol(self) -> Job:
        """Return a copy with the paper's value for each option that the user did not give."""
        return replace(self, options=type(self.checked).PAPER | self.options)

    @MODELS.exclusive
    def classifier(self) -> Classifier:
        """Load the classifier, or return the one that is already loaded."""
        return self.source.with_server_options(self.options).load(
            fast=self.checked.precision == "auto"
        )

    @MODELS.exclusive
    def build(self) -> CounterfactualAttack:
        """Load the models, and build the recipe's attack."""
        if not self.is_stock:
            return self._recipe_class.build(self.classifier(), **self.options)
        from textattack_cf.recipes.base import build_stock

        return build_stock(self._recipe_class, self.recipe, self.classifier(), self.checked)

    def settings(self, corpus_keys: list[str]) -> dict[str, Any]:
        """Return the `settings` of a result record: all that decides a result, besides its row.

        Args:
            corpus_keys: A key for each thing that the recipe has learnt from the run's texts.
        """
        checked, classifier = self.checked, self.classifier()
        options = checked.model_dump(mode="json", exclude=_NOT_RECORDED)
        folder = Path(classifier.name)
        return {
            "version": VERSION,
            "recipe": self.recipe,
            "options": options,
            "chosen": [name for name in options if name in checked.chosen],
            # Only a folder's own name is recorded, so that the run resumes from any directory.
            "model": folder.resolve().name if folder.is_dir() else classifier.name,
            "fingerprint": classifier.fingerprint,
            "model_file": self.source.file_digest,
            "corpus": corpus_keys,
        }

    @property
    def _options_class(self) -> type[Options]:
        if self.is_stock:
            return Options
        return self.own_class.options_class if self.own_class else options_class(self.recipe)

    @property
    def _recipe_class(self) -> Any:
        if self.own_class or self.recipe in RECIPES:
            return self.own_class or recipe_class(self.recipe)
        from textattack_cf.recipes.base import stock_recipe

        return stock_recipe(self.recipe)

    def _with_parsed_options(self, parsed: dict[str, Any]) -> Job:
        """Add the options that followed the recipe's name.

        `target=none` is parsed as None. If the classifier has a label "none", it means that label.
        """
        job = self.with_options(**parsed)
        if "target" in parsed and parsed["target"] is None:
            with_label = replace(job, source=replace(job.source, flip_label="none"))
            if "none" in map(str.casefold, with_label.classifier().label_names):
                return job.with_options(target="none")
        return job


def _catalog_name(recipe: object) -> str | None:
    """Return the name of one of our recipe classes, or None for any other recipe class."""
    from textattack.attack_recipes import AttackRecipe

    if not isinstance(recipe, type) or not issubclass(recipe, AttackRecipe):
        raise UsageError(
            "`recipe=` takes a name, or a subclass of CounterfactualRecipe or of TextAttack's "
            f"AttackRecipe, and not {getattr(recipe, '__name__', type(recipe).__name__)}."
        )
    namesakes = (name for name, entry in RECIPES.items() if entry.recipe == recipe.__name__)
    return next((name for name in namesakes if recipe_class(name) is recipe), None)
