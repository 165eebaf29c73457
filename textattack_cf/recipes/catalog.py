"""The recipes by name. Standard library only, so that `--help` can list them at once."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from textattack_cf.options.common import Options

DEFAULT_RECIPE = "fluent-flip"


class Entry(NamedTuple):
    recipe: str  # the class, as exported by textattack_cf
    options: str  # its `options_class`, which is light enough to check a mistake at once
    summary: str


RECIPES = {
    "fluent-flip": Entry("FluentFlip", "fluent.FluentFlipOptions", "small, fluent edits"),
    "contrast-flip": Entry(
        "ContrastFlip", "contrast.ContrastFlipOptions", "changes the meaning too"
    ),
    "paraphrase-flip": Entry(
        "ParaphraseFlip", "paraphrase.ParaphraseFlipOptions", "keeps the meaning, so shows a bug"
    ),
    "closs-eo": Entry("ClossEO", "swap.ClossOptions", "masked-LM swaps ranked by Shapley values"),
    "closs": Entry("Closs", "swap.RetrainedClossOptions", "swaps read from optimised embeddings"),
    "closs-rtl": Entry("ClossRTL", "swap.LatentClossOptions", "closs with the stock LM head"),
    "closs-sv": Entry("ClossSV", "swap.RetrainedClossOptions", "closs without Shapley values"),
    "hotflip-cf": Entry("HotFlipCF", "swap.HotFlipOptions", "swaps that follow the gradient"),
    "polyjuice": Entry("Polyjuice", "rewrite.PolyjuiceOptions", "rewrites by a fine-tuned GPT-2"),
    "fizle-naive": Entry("FizleNaive", "rewrite.FizleOptions", "rewrites by a chat model"),
    "fizle-guided": Entry("FizleGuided", "rewrite.FizleOptions", "a chat model picks, then edits"),
}


def recipe_class(recipe: str) -> Any:
    """Import the class of a recipe that is named in `RECIPES`."""
    return getattr(import_module("textattack_cf"), RECIPES[recipe].recipe)


def options_class(recipe: str) -> type[Options]:
    module, name = RECIPES[recipe].options.split(".")
    kind: type[Options] = getattr(import_module(f"textattack_cf.options.{module}"), name)
    return kind
