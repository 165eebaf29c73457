"""The table of recipes by name. It imports nothing heavy, so that `--help` lists them at once."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from textattack_cf.options.common import Options

DEFAULT_RECIPE = "fluent-flip"


class Entry(NamedTuple):
    """Where a recipe is defined, by name, so that nothing is imported until it is needed."""

    recipe: str
    """Its class, as `textattack_cf` exports it."""
    options: str
    """Its `options_class` in `textattack_cf.options`, which loads without torch."""
    summary: str
    """A few words for `--help`."""


RECIPES = {
    "fluent-flip": Entry("FluentFlip", "word_edits.FluentFlipOptions", "small, fluent edits"),
    "contrast-flip": Entry(
        "ContrastFlip", "rewrite.ContrastFlipOptions", "changes the meaning too"
    ),
    "paraphrase-flip": Entry(
        "ParaphraseFlip", "word_edits.ParaphraseFlipOptions", "keeps the meaning, so shows a bug"
    ),
    "closs-eo": Entry(
        "ClossEO", "word_edits.ClossOptions", "masked-LM swaps ranked by Shapley values"
    ),
    "closs": Entry(
        "Closs", "word_edits.RetrainedClossOptions", "swaps read from optimised embeddings"
    ),
    "closs-rtl": Entry("ClossRTL", "word_edits.LatentClossOptions", "closs with the stock LM head"),
    "closs-sv": Entry(
        "ClossSV", "word_edits.RetrainedClossOptions", "closs without Shapley values"
    ),
    "hotflip-cf": Entry("HotFlipCF", "word_edits.HotFlipOptions", "swaps that follow the gradient"),
    "polyjuice": Entry("Polyjuice", "rewrite.PolyjuiceOptions", "rewrites by a fine-tuned GPT-2"),
    "fizle-naive": Entry("FizleNaive", "rewrite.FizleOptions", "rewrites by a chat model"),
    "fizle-guided": Entry("FizleGuided", "rewrite.FizleOptions", "a chat model picks, then edits"),
}


def recipe_class(recipe: str) -> Any:
    """Import the class of a recipe that is named in `RECIPES`."""
    return getattr(import_module("textattack_cf"), RECIPES[recipe].recipe)


def options_class(recipe: str) -> type[Options]:
    """Import the class of a recipe's options, without importing the recipe."""
    module, name = RECIPES[recipe].options.split(".")
    kind: type[Options] = getattr(import_module(f"textattack_cf.options.{module}"), name)
    return kind
