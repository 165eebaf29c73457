"""CLOSS's embedding optimisation."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor

from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.tokens import Tokens


def trajectory(
    network: Network, text: Tokens, aim: int, learning_rate: float, penalty: float
) -> Iterator[tuple[Tensor, Tensor]]:
    """After each Adam step toward the class `aim`: the word embeddings and last hidden states.

    The penalty is on the mean distance that a token has moved. As distances are not squared, it
    favours moving a few tokens far. Each step costs one classifier pass, and the first costs two.
    """
    start = network.embeddings[text.ids]
    movable = torch.tensor([[span is not None] for span in text.spans], device=start.device)
    shift = torch.zeros_like(start, requires_grad=True)
    optimiser = torch.optim.Adam([shift], lr=learning_rate)
    has_moved = False
    while True:
        with torch.enable_grad():
            vectors = start + shift * movable
            logits, states = network.run_from(vectors, text)
            loss = penalty * shift.norm(dim=1).mean() - logits.log_softmax(0)[aim]
        if has_moved:
            yield vectors.detach(), states.detach()
        (shift.grad,) = torch.autograd.grad(loss, shift)
        optimiser.step()
        has_moved = True
