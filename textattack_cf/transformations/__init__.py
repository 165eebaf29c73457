"""Proposals of edits. Each works under TextAttack's own searches too."""

from textattack_cf.transformations.gradient import GradientSwap
from textattack_cf.transformations.latent import LatentSwap
from textattack_cf.transformations.masked_lm import MaskedLMSwap

__all__ = ["GradientSwap", "LatentSwap", "MaskedLMSwap"]
