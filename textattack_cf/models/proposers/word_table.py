"""What a classifier makes of each word of a masked LM's vocabulary."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import cached_property

import safetensors.torch
import torch
from filelock import FileLock
from more_itertools import sliced
from torch import Tensor
from tqdm import tqdm

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import Network

_TABLE_VERSION = 2
# A network is asked about so many words, and its embeddings predict the rest.
_SAMPLE, _RIDGE = 2500, 0.2
_BATCH = 512
# A black box that would take longer than this over the vocabulary gets no table.
_MOST_SECONDS = 20
# The words for each of two classes on which a table must be within `_TOLERANCE` of the model.
_PROBES, _TOLERANCE = 3, 0.25


def word_embeddings(network: Network, words: Sequence[str]) -> Tensor:
    """The classifier's embedding of each word: the mean of its pieces'."""
    pieces = network.tokenizer([f" {word}" for word in words], add_special_tokens=False)
    ids = [row or [network.tokenizer.unk_token_id or 0] for row in pieces["input_ids"]]
    device = network.embeddings.device
    lengths = torch.tensor([0] + [len(row) for row in ids[:-1]], device=device)
    flat = torch.tensor([id for row in ids for id in row], device=device)
    return torch.nn.functional.embedding_bag(flat, network.embeddings, lengths.cumsum(0))


class WordTable:
    """A network's table is kept on disk. Any other classifier is asked anew, about every word."""

    def __init__(self, classifier: Classifier, words: Sequence[str]) -> None:
        self._classifier, self._words = classifier, words
        asked = words[:: math.ceil(len(words) / _SAMPLE)] if classifier.has_gradients else words
        self._rows = [classifier.with_borrowed_cells({"text": word}) for word in asked]
        self._guard = Fallback("the word table")
        self._leanings: dict[tuple[int, int], Tensor] = {}
        self._logits = self._guard.run(self._proven, lambda: None)

    def __bool__(self) -> bool:
        """False once it has been dropped."""
        return self._logits is not None

    def serves(self, classifier: Classifier) -> bool:
        """Whether it is that classifier's. A model that is wrapped anew may have been refitted."""
        if classifier is not self._classifier and self._logits is not None:
            self._classifier = classifier
            return self._error(self._answers) < 1e-5
        return True

    def leanings(self, source: int, aim: int) -> Tensor:
        """How far each word alone leans from one class to another, from -1 to 1."""
        assert self._logits is not None
        if (source, aim) not in self._leanings:
            self._leanings = {
                (source, aim): _scaled(self._logits[:, aim] - self._logits[:, source])
            }
        return self._leanings[source, aim]

    def strongest(self, source: int, aim: int, count: int) -> list[str]:
        """The words that alone go furthest from one class to another, the furthest first."""
        assert self._logits is not None
        # Both terms count: a word may leave the source for some third class.
        scores = self._logits.log_softmax(1)
        scores = 2 * scores[:, aim] - scores[:, source]
        best = scores.topk(min(count, len(scores))).indices
        return [self._words[at] for at in best[scores[best] > scores.median()].tolist()]

    @cached_property
    def strengths(self) -> Tensor:
        """How much each word means to the classifier, for any class, from 0 to 1."""
        assert self._logits is not None
        scores = self._logits.log_softmax(1)
        scores -= scores.median(0).values
        return _scaled(scores.amax(1) - scores.amin(1)).clamp(min=0)

    def _proven(self) -> Tensor | None:
        if self._classifier.has_gradients:
            self._answers, logits = self._stored(self._classifier.white_box())
        elif (asked := self._asked()) is not None:
            self._answers = logits = asked
        else:
            return None
        if logits.isfinite().all() and self._error(self._answers) <= _TOLERANCE:
            return logits
        self._guard.drop("its scores are not the model's")
        return None

    def _error(self, logits: Tensor) -> float:
        probes = logits.log_softmax(1)[:, :2].topk(_PROBES, dim=0).indices.flatten().tolist()
        true = torch.tensor(self._classifier.probabilities([self._rows[at] for at in probes]))
        if true.shape[1] != logits.shape[1]:
            return 1.0
        return float((logits[probes].softmax(1) - true).abs().max())

    def _asked(self) -> Tensor | None:
        parts: list[Tensor] = []
        for start in range(0, len(self._rows), _BATCH):
            started = time.thread_time()
            parts.append(torch.tensor(self._classifier.probabilities(self._rows[start:][:_BATCH])))
            if (
                not start
                and (time.thread_time() - started) * len(self._rows) > _MOST_SECONDS * _BATCH
            ):
                self._guard.drop("the model is too slow to score the vocabulary")
                return None
        return torch.cat(parts).clamp(min=1e-12).log().float()

    def _stored(self, network: Network) -> tuple[Tensor, Tensor]:
        """The logits of the words that are asked about, and of all."""
        key = digest(_TABLE_VERSION, network.fingerprint, self._words)
        path = cache_path("words", f"{key}.safetensors")
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                parts = tqdm(list(sliced(self._rows, _BATCH)), "Scoring words, once", mininterval=2)
                asked = torch.cat([network.logits(part) for part in parts])
                table = {"asked": asked, "logits": self._predicted(network, asked)}
                write_atomically(path, safetensors.torch.save(table))
        table = safetensors.torch.load_file(path)
        return table["asked"], table["logits"]

    def _predicted(self, network: Network, asked: Tensor) -> Tensor:
        """By ridge regression, which tells of a word in context as well as its own answer does."""
        if len(asked) == len(self._words):
            return asked.float()
        known = word_embeddings(network, [row["text"] for row in self._rows]).cpu().double()
        centred = known - known.mean(0)
        gram = centred.T @ centred
        gram += _RIDGE * gram.diagonal().mean() * torch.eye(len(gram))
        slopes = torch.linalg.solve(gram, centred.T @ asked)
        offset = (asked - known @ slopes).mean(0)
        return word_embeddings(network, self._words).cpu() @ slopes.float() + offset.float()


def _scaled(values: Tensor) -> Tensor:
    """From -1 to 1 around the median, with each side scaled by all but its greatest few."""
    values = values - values.median()
    low, high = values.quantile(torch.tensor([0.001, 0.999])).abs().clamp(min=1e-6)
    return torch.where(values > 0, values / high, values / low).clamp(-1, 1)
