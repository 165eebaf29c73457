"""The recipes by name. Standard library only, so that `--help` can list them at once."""

from __future__ import annotations

from typing import NamedTuple

DEFAULT_RECIPE = "fluent-flip"


class Entry(NamedTuple):
    class_name: str  # in textattack_cf.recipes
    options: str  # the class in textattack_cf.options
    summary: str


RECIPES = {
    "fluent-flip": Entry("FluentFlip", "FluentFlipOptions", "small, fluent edits; any classifier"),
    "closs-eo": Entry("ClossEO", "ClossOptions", "masked-LM swaps ranked by Shapley values"),
    "closs": Entry("Closs", "RetrainedClossOptions", "swaps read from optimised embeddings"),
    "closs-rtl": Entry("ClossRTL", "LatentClossOptions", "closs without the retrained LM head"),
    "closs-sv": Entry("ClossSV", "RetrainedClossOptions", "closs without Shapley values"),
    "hotflip-cf": Entry("HotFlipCF", "HotFlipOptions", "swaps that follow the gradient"),
    "polyjuice": Entry("Polyjuice", "PolyjuiceOptions", "rewrites by a fine-tuned GPT-2"),
    "fizle-naive": Entry("FizleNaive", "FizleOptions", "rewrites by a chat model"),
    "fizle-guided": Entry("FizleGuided", "FizleOptions", "a chat model picks words, then edits"),
}
