"""Transformations: they propose edits of a text. Each works under TextAttack's own searches too."""

from textattack_cf.transformations.fluent import FluentDeletion, FluentInsertion, FluentSwap
from textattack_cf.transformations.guide import Guide
from textattack_cf.transformations.swaps import GradientSwap, LatentSwap, MaskedLMSwap

__all__ = [
    "FluentDeletion",
    "FluentInsertion",
    "FluentSwap",
    "GradientSwap",
    "Guide",
    "LatentSwap",
    "MaskedLMSwap",
]
