"""How CLOSS proposes words: it optimises a text's embeddings, and decodes them with an LM head.

`trajectory` moves the embeddings toward the target class. `StockHead` and `RetrainedHead` are the
two ways to turn the moved embeddings into scores for words.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import safetensors.torch
import torch
from filelock import FileLock
from torch import Tensor, nn
from tqdm import trange

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.proposers.masked_lm import MaskedLM, load_masked_lm
from textattack_cf.models.tokens import Tokens
from textattack_cf.text.words import Fields

# The masked LM that a classifier was most likely fine-tuned from, by family and embedding shape.
_PARENTS = {
    ("bert", 30522, 768): "google-bert/bert-base-uncased",
    ("bert", 28996, 768): "google-bert/bert-base-cased",
    ("bert", 119547, 768): "google-bert/bert-base-multilingual-cased",
    ("distilbert", 30522, 768): "distilbert/distilbert-base-uncased",
    ("roberta", 50265, 768): "FacebookAI/roberta-base",
    ("xlm-roberta", 250002, 768): "FacebookAI/xlm-roberta-base",
}
# Raise this when training changes, so that cached heads are fitted again.
_HEAD_VERSION = 1
# A head is trained on about this many tokens at most, for `_EPOCHS` epochs or `_MAX_STEPS` steps of
# `_BATCH` tokens, whichever is less.
_MAX_TOKENS = 20_000
_MAX_STEPS = 200
_EPOCHS = 8
_BATCH = 128


def trajectory(
    network: Network, text: Tokens, aim: int, learning_rate: float, penalty: float
) -> Iterator[tuple[Tensor, Tensor]]:
    """Optimise a text's word embeddings with Adam, toward the class `aim`.

    Each step costs one pass of the classifier, and the first costs two.

    Args:
        network: The classifier.
        text: The text, from `network.locate`. Its special tokens do not move.
        aim: The index of the target class.
        learning_rate: Adam's step size.
        penalty: The weight on the mean distance that tokens have moved. Distances are not squared,
            which favours moving a few tokens far.

    Yields:
        The word embeddings and the last hidden states after each step, without end.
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


def _compatible_masked_lm(network: Network, name: str | None) -> MaskedLM | None:
    """Load the masked LM `name`, or by default the one that the classifier was tuned from.

    Returns None if there is none, or if its vocabulary or width differs from the classifier's.
    """
    name = name or _PARENTS.get((network.model.config.model_type, *network.embeddings.shape))
    if name is None:
        return None
    masked_lm = load_masked_lm(name)
    fits = (
        masked_lm.embeddings.shape == network.embeddings.shape
        and masked_lm.tokenizer.get_vocab() == network.tokenizer.get_vocab()
    )
    return masked_lm if fits else None


class StockHead:
    """Scores words by feeding the optimised embeddings to an unchanged masked LM."""

    def __init__(self, network: Network, masked_lm: str | None = None) -> None:
        compatible = _compatible_masked_lm(network, masked_lm)
        if compatible is None:
            raise UsageError(
                "closs-rtl needs a masked LM with the classifier's vocabulary and width. Name the "
                "one that it was fine-tuned from with ^masked_lm=NAME, or use closs or closs-eo."
            )
        self.masked_lm = compatible

    def read(self, vectors: Tensor, states: Tensor, text: Tokens, positions: list[int]) -> Tensor:
        """Return scores for the classifier's whole words at each position, from `vectors`."""
        return self.masked_lm.read_vectors(vectors, text, positions)

    def __repr__(self) -> str:
        return f"StockHead({self.masked_lm})"


class RetrainedHead:
    """Scores words with an LM head fitted to the classifier's last hidden states.

    The head learns to recover the input tokens, starting from the parent masked LM's head if there
    is one. Its decoder is the classifier's frozen embedding matrix, so it can also propose words
    that the corpus lacks. Call `fit` before `read`.
    """

    def __init__(self, network: Network, masked_lm: str | None = None) -> None:
        self._network, self._masked_lm = network, masked_lm
        self.key: str | None = None
        """Names the classifier and corpus that the head is fitted to."""

    def __repr__(self) -> str:
        return "RetrainedHead"

    def read(self, vectors: Tensor, states: Tensor, text: Tokens, positions: list[int]) -> Tensor:
        """Return scores for the classifier's whole words at each position, from `states`."""
        with torch.no_grad():
            return self._head(states[positions], self._word_embeddings, self._word_ids).cpu()

    def fit(self, corpus: Sequence[Fields]) -> None:
        """Fit to unlabelled texts of the task, or load the head that was fitted to them before."""
        network = self._network
        texts = [list(row.values()) for row in corpus]
        key = digest(_HEAD_VERSION, network.fingerprint, self._masked_lm, texts)
        path = cache_path("heads", f"{key}.safetensors")
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                fitted = _train(network, corpus, _compatible_masked_lm(network, self._masked_lm))
                write_atomically(path, safetensors.torch.save(fitted.cpu().state_dict()))
        weights = safetensors.torch.load_file(path)
        self._head = _Head(weights["transform.0.weight"].shape[1], *network.embeddings.shape)
        self._head.load_state_dict(weights)
        self._head.to(network.embeddings.device)
        self._word_ids = network.vocabulary.ids
        self._word_embeddings = network.embeddings[self._word_ids]
        self.key = key


class _Head(nn.Module):
    """A BERT-style LM head, whose decoder weights are passed in with each call."""

    def __init__(self, state_width: int, tokens: int, width: int) -> None:
        super().__init__()
        self.transform = nn.Sequential(
            nn.Linear(state_width, width), nn.GELU(), nn.LayerNorm(width)
        )
        self.bias = nn.Parameter(torch.zeros(tokens), requires_grad=False)

    def forward(self, states: Tensor, embeddings: Tensor, ids: Any = slice(None)) -> Tensor:
        return self.transform(states) @ embeddings.T + self.bias[ids]


def _train(network: Network, corpus: Sequence[Fields], parent: MaskedLM | None) -> _Head:
    """Fit a head to predict each token of the corpus from its last hidden state."""
    states, targets = _hidden_states(network, corpus)
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        head = _Head(states.shape[1], *network.embeddings.shape)
        if parent and parent.transform:
            head.transform = copy.deepcopy(parent.transform).requires_grad_()
            head.bias.copy_(parent.bias)
        head.to(states.device)
        optimiser = torch.optim.AdamW(head.transform.parameters(), lr=5e-4)
        steps = min(_MAX_STEPS, _EPOCHS * (len(states) // _BATCH + 1))
        for _ in trange(steps, desc="Fitting the LM head", unit="step"):
            batch = torch.randperm(len(states))[:_BATCH]
            logits = head(states[batch], network.embeddings)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, targets[batch]).backward()
            optimiser.step()
    return head


def _hidden_states(network: Network, corpus: Sequence[Fields]) -> tuple[Tensor, Tensor]:
    """Return the last hidden state and the id of each token that is not a special token."""
    states, targets = [], []
    for row in corpus:
        text = network.locate(row)
        ordinary = [position for position, span in enumerate(text.spans) if span]
        with torch.no_grad():
            states.append(network.run_from(network.embeddings[text.ids], text)[1][ordinary])
        targets += [text.ids[position] for position in ordinary]
        if len(targets) >= _MAX_TOKENS:
            break
    if not targets:
        raise UsageError("The corpus holds no text. Name a file of the task's texts as ^corpus=.")
    return torch.cat(states), torch.tensor(targets, device=states[0].device)
