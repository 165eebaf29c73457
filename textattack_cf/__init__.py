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
    # For editors and type checkers. At run time each name is imported when it is first used.
    from typing import Any

    from textattack_cf.auditing.replay import replay as replay
    from textattack_cf.auditing.run import audit as audit
    from textattack_cf.augmenting.run import augment as augment
    from textattack_cf.comparing.compare import compare as compare
    from textattack_cf.errors import UsageError as UsageError
    from textattack_cf.recipes.attack import CounterfactualAttack as CounterfactualAttack
    from textattack_cf.recipes.base import CounterfactualRecipe as CounterfactualRecipe
    from textattack_cf.recipes.closs import Closs as Closs
    from textattack_cf.recipes.closs import ClossEO as ClossEO
    from textattack_cf.recipes.closs import ClossRTL as ClossRTL
    from textattack_cf.recipes.closs import ClossSV as ClossSV
    from textattack_cf.recipes.contrast_flip import ContrastFlip as ContrastFlip
    from textattack_cf.recipes.fizle import FizleGuided as FizleGuided
    from textattack_cf.recipes.fizle import FizleNaive as FizleNaive
    from textattack_cf.recipes.fluent_flip import FluentFlip as FluentFlip
    from textattack_cf.recipes.hotflip import HotFlipCF as HotFlipCF
    from textattack_cf.recipes.paraphrase_flip import ParaphraseFlip as ParaphraseFlip
    from textattack_cf.recipes.polyjuice import Polyjuice as Polyjuice
    from textattack_cf.records import Explanation as Explanation
    from textattack_cf.records import read_records as read_records
    from textattack_cf.runs.dataset import read_dataset as read_dataset
    from textattack_cf.runs.explain import explain as explain
    from textattack_cf.runs.explain import explain_all as explain_all
    from textattack_cf.runs.explain import word_effects as word_effects
    from textattack_cf.text.edits import Edit as Edit


def __getattr__(name: str) -> "Any":
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__


_hook.arm()
