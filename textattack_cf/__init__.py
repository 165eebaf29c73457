"""Counterfactual explanations for text classifiers, as a TextAttack plugin.

The start-up hook imports this module into every Python process, so it imports next to nothing.
"""

from textattack_cf.plugin import hook as _hook

_EXPORTS = {
    "explain": "runs.explain",
    "explain_all": "runs.explain",
    "word_effects": "runs.explain",
    "compare": "comparing.compare",
    "audit": "auditing.run",
    "replay": "auditing.replay",
    "augment": "augmenting.run",
    "read_dataset": "runs.dataset",
    "Explanation": "records",
    "read_records": "records",
    "Edit": "text.edits",
    "UsageError": "errors",
    "CounterfactualAttack": "recipes.attack",
    "CounterfactualRecipe": "recipes.base",
    "FluentFlip": "recipes.fluent_flip",
    "ContrastFlip": "recipes.contrast_flip",
    "ParaphraseFlip": "recipes.paraphrase_flip",
    "ClossEO": "recipes.closs",
    "Closs": "recipes.closs",
    "ClossRTL": "recipes.closs",
    "ClossSV": "recipes.closs",
    "HotFlipCF": "recipes.hotflip",
    "Polyjuice": "recipes.polyjuice",
    "FizleNaive": "recipes.fizle",
    "FizleGuided": "recipes.fizle",
}
__all__ = list(_EXPORTS)

TYPE_CHECKING = False  # Importing `typing` for it would slow every start of Python.
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> "Any":
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__


_hook.arm()
