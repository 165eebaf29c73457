"""The recipes by name. Standard library only, so that `--help` can list them at once."""

from __future__ import annotations

from typing import NamedTuple

DEFAULT_RECIPE = "fluent-flip"


class Entry(NamedTuple):
    recipe: str  # the class, as exported by textattack_cf
    options: str  # module.Class under textattack_cf.options
    summary: str


RECIPES = {
    "fluent-flip": Entry("FluentFlip", "fluent.FluentFlipOptions", "small, fluent edits"),
    "closs-eo": Entry("ClossEO", "swap.ClossOptions", "masked-LM swaps ranked by Shapley values"),
    "closs": Entry("Closs", "swap.RetrainedClossOptions", "swaps read from optimised embeddings"),
    "closs-rtl": Entry("ClossRTL", "swap.LatentClossOptions", "closs with the stock LM head"),
    "closs-sv": Entry("ClossSV", "swap.RetrainedClossOptions", "closs without Shapley values"),
    "hotflip-cf": Entry("HotFlipCF", "swap.HotFlipOptions", "swaps that follow the gradient"),
    "polyjuice": Entry("Polyjuice", "rewrite.PolyjuiceOptions", "rewrites by a fine-tuned GPT-2"),
    "fizle-naive": Entry("FizleNaive", "rewrite.FizleOptions", "rewrites by a chat model"),
    "fizle-guided": Entry("FizleGuided", "rewrite.FizleOptions", "a chat model picks, then edits"),
}
