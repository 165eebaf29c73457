"""Old names, until their users have moved."""

from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.models.tokens import batches_by_length, token_bar, tokenizable

__all__ = ["batches_by_length", "load_pretrained", "token_bar", "tokenizable"]
