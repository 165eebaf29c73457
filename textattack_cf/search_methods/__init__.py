"""Searches. Each honours any TextAttack transformation and constraint."""

from textattack_cf.search_methods.best_rewrite import BestRewrite
from textattack_cf.search_methods.fluent import FluentSearch
from textattack_cf.search_methods.promise_beam import PromiseBeamSearch
from textattack_cf.search_methods.scored_beam import ScoredBeamSearch
from textattack_cf.search_methods.scorers import SaliencyScorer, ShapleyScorer

__all__ = [
    "BestRewrite",
    "FluentSearch",
    "PromiseBeamSearch",
    "SaliencyScorer",
    "ScoredBeamSearch",
    "ShapleyScorer",
]
