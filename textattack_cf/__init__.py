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
    "read_dataset": "runs.inputs",
    "Explanation": "records",
    "read_records": "records",
    "Edit": "text.edits",
    "UsageError": "errors",
    "CounterfactualAttack": "recipes.attack",
    "CounterfactualRecipe": "recipes.base",
    "FluentFlip": "recipes.fluent_flip",
    "ContrastFlip": "recipes.meaning",
    "ParaphraseFlip": "recipes.meaning",
    "ClossEO": "recipes.swaps",
    "Closs": "recipes.swaps",
    "ClossRTL": "recipes.swaps",
    "ClossSV": "recipes.swaps",
    "HotFlipCF": "recipes.swaps",
    "Polyjuice": "recipes.rewrites",
    "FizleNaive": "recipes.rewrites",
    "FizleGuided": "recipes.rewrites",
}
__all__ = list(_EXPORTS)

TYPE_CHECKING = False  # Importing `typing` for it would slow every start of Python.
if TYPE_CHECKING:
    # For editors and type checkers. At run time each name is imported when it is first used.
    from typing import Any

    from textattack_cf.auditing.replay import replay as replay
    from textattack_cf.auditing.run import audit as audit
    from textattack_cf.augmenting.run import augment as augment
    from textattack_cf.comparing.compare import compare as compare
    from textattack_cf.errors import UsageError as UsageError
    from textattack_cf.recipes.attack import CounterfactualAttack as CounterfactualAttack
    from textattack_cf.recipes.base import CounterfactualRecipe as CounterfactualRecipe
    from textattack_cf.recipes.fluent_flip import FluentFlip as FluentFlip
    from textattack_cf.recipes.meaning import ContrastFlip as ContrastFlip
    from textattack_cf.recipes.meaning import ParaphraseFlip as ParaphraseFlip
    from textattack_cf.recipes.rewrites import FizleGuided as FizleGuided
    from textattack_cf.recipes.rewrites import FizleNaive as FizleNaive
    from textattack_cf.recipes.rewrites import Polyjuice as Polyjuice
    from textattack_cf.recipes.swaps import Closs as Closs
    from textattack_cf.recipes.swaps import ClossEO as ClossEO
    from textattack_cf.recipes.swaps import ClossRTL as ClossRTL
    from textattack_cf.recipes.swaps import ClossSV as ClossSV
    from textattack_cf.recipes.swaps import HotFlipCF as HotFlipCF
    from textattack_cf.records import Explanation as Explanation
    from textattack_cf.records import read_records as read_records
    from textattack_cf.runs.explain import explain as explain
    from textattack_cf.runs.explain import explain_all as explain_all
    from textattack_cf.runs.explain import word_effects as word_effects
    from textattack_cf.runs.inputs import read_dataset as read_dataset
    from textattack_cf.text.edits import Edit as Edit


def __getattr__(name: str) -> "Any":
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__


_hook.arm()
