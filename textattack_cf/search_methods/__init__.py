"""Search methods: they decide which edits to try, and how to combine them into a counterfactual.

Each is a TextAttack `SearchMethod`, and works with any TextAttack transformation and constraint.
"""

from textattack_cf.search_methods.beam import (
    AdaptiveBeamSearch,
    PromiseBeamSearch,
    ScoredBeamSearch,
)
from textattack_cf.search_methods.best_rewrite import BestRewrite
from textattack_cf.search_methods.fewest_changes import FewestChanges
from textattack_cf.search_methods.fluent import FluentSearch
from textattack_cf.search_methods.scorers import (
    AdaptiveShapleyScorer,
    SaliencyScorer,
    ShapleyScorer,
)

__all__ = [
    "AdaptiveBeamSearch",
    "AdaptiveShapleyScorer",
    "BestRewrite",
    "FewestChanges",
    "FluentSearch",
    "PromiseBeamSearch",
    "SaliencyScorer",
    "ScoredBeamSearch",
    "ShapleyScorer",
]
