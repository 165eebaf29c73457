"""Proposals of edits. Each works under TextAttack's own searches too."""

from textattack_cf.transformations.fluent import FluentDeletion, FluentInsertion, FluentSwap
from textattack_cf.transformations.gradient import GradientSwap
from textattack_cf.transformations.guide import Guide
from textattack_cf.transformations.latent import LatentSwap
from textattack_cf.transformations.masked_lm import MaskedLMSwap

__all__ = [
    "FluentDeletion",
    "FluentInsertion",
    "FluentSwap",
    "GradientSwap",
    "Guide",
    "LatentSwap",
    "MaskedLMSwap",
]
