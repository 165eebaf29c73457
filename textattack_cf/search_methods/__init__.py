"""Searches. Each honours any TextAttack transformation and constraint."""

from textattack_cf.search_methods.adaptive_beam import AdaptiveBeamSearch
from textattack_cf.search_methods.best_rewrite import BestRewrite
from textattack_cf.search_methods.fewest_changes import FewestChanges
from textattack_cf.search_methods.fluent import FluentSearch
from textattack_cf.search_methods.promise_beam import PromiseBeamSearch
from textattack_cf.search_methods.scored_beam import ScoredBeamSearch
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
