"""What to run: a classifier, a recipe and its options. Small enough to send to a worker."""

from __future__ import annotations

import runpy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import textattack_cf
from textattack_cf.cache import digest
from textattack_cf.catalog import DEFAULT_RECIPE, RECIPES
from textattack_cf.errors import UsageError, first_line
from textattack_cf.options import check_options, options_class, split_recipe
from textattack_cf.options.common import Options

if TYPE_CHECKING:
    from textattack_cf.attack import CounterfactualAttack
    from textattack_cf.models.classifier import Classifier


@dataclass(frozen=True)
class ModelSource:
    """A classifier's name or object, or else a Python file that defines `model`."""

    model: Any = None
    file: str | None = None
    label_names: Sequence[str] | None = None
    flip_label: str | None = None
    _loaded: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelSource, (self.model, self.file, self.label_names, self.flip_label)

    def load(self, fast: bool = True) -> Classifier:
        key = self.flip_label, fast
        if key not in self._loaded:
            from textattack_cf.models.loading import load_classifier

            model, names = self._from_file() if self.file else (self.model, None)
            names = self.label_names or names
            self._loaded[key] = load_classifier(model, names, self.flip_label, fast)
        return self._loaded[key]

    @property
    def file_digest(self) -> str | None:
        return digest(Path(self.file.partition("^")[0]).read_bytes().hex()) if self.file else None

    def _from_file(self) -> tuple[Any, Sequence[str] | None]:
        if "file" not in self._loaded:
            path, _, variable = str(self.file).partition("^")
            try:
                names = runpy.run_path(path)
            except Exception as error:
                raise UsageError(
                    f"Cannot run the model file {path} ({first_line(error)})."
                ) from error
            variable = variable or "model"
            if variable not in names:
                raise UsageError(f"{path} must define a variable named `{variable}`.")
            model = names[variable]
            if (
                "tokenizer" in names
                and hasattr(model, "save_pretrained")
                and hasattr(model, "config")
            ):
                model = model, names["tokenizer"]
            self._loaded["file"] = model, names.get("label_names")
        return self._loaded["file"]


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
