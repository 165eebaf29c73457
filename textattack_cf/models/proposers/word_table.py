"""`WordTable`: a classifier's scores for each word of a vocabulary, taken as a one-word text.

A search uses it to guess which replacement words will push a text toward the target class.
"""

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

# Raise this when the table changes, so that cached tables are made again.
_TABLE_VERSION = 2
# A network scores this many words. Ridge regression of this strength predicts the rest.
_SAMPLE_WORDS, _RIDGE = 2500, 0.2
_BATCH = 512
# A black-box model that would take longer than this to score the vocabulary gets no table.
_MAX_SECONDS = 20
# The table is checked on this many words for each of two classes, and is dropped if a probability
# is off by more than the tolerance.
_PROBE_WORDS, _TOLERANCE = 3, 0.25


def word_embeddings(network: Network, words: Sequence[str]) -> Tensor:
    """Return the classifier's embedding of each word: the mean over the word's tokens."""
    pieces = network.tokenizer([f" {word}" for word in words], add_special_tokens=False)
    ids = [row or [network.tokenizer.unk_token_id or 0] for row in pieces["input_ids"]]
    device = network.embeddings.device
    lengths = torch.tensor([0] + [len(row) for row in ids[:-1]], device=device)
    flat = torch.tensor([id for row in ids for id in row], device=device)
    return torch.nn.functional.embedding_bag(flat, network.embeddings, lengths.cumsum(0))


class WordTable:
    """A classifier's logits for each of `words`. The object is false if it could not be built.

    For a transformers model, a sample of the words is scored, the rest are predicted from their
    embeddings, and the table is cached on disk. Any other model scores every word in every run.
    """

    def __init__(self, classifier: Classifier, words: Sequence[str]) -> None:
        self._classifier, self._words = classifier, words
        asked = (
            words[:: math.ceil(len(words) / _SAMPLE_WORDS)] if classifier.has_gradients else words
        )
        self._rows = [classifier.with_borrowed_cells({"text": word}) for word in asked]
        self._fallback = Fallback("the word table")
        self._leanings: dict[tuple[int, int], Tensor] = {}
        self._logits = self._fallback.run(self._build, lambda: None)

    def __bool__(self) -> bool:
        """Return whether the table could be built and agrees with the model."""
        return self._logits is not None

    def serves(self, classifier: Classifier) -> bool:
        """Test whether the table is valid for `classifier`, which may have been refitted."""
        if classifier is not self._classifier and self._logits is not None:
            self._classifier = classifier
            return self._probe_error(self._answers) < 1e-5
        return True

    def leanings(self, source: int, aim: int) -> Tensor:
        """Return how far each word favours the class `aim` over `source`, from -1 to 1."""
        assert self._logits is not None
        if (source, aim) not in self._leanings:
            margins = self._logits[:, aim] - self._logits[:, source]
            self._leanings = {(source, aim): _scaled(margins)}  # Only the latest pair is kept.
        return self._leanings[source, aim]

    def strongest(self, source: int, aim: int, count: int) -> list[str]:
        """Return up to `count` words that most favour the class `aim` over `source`, best first."""
        assert self._logits is not None
        # Both terms count: a word may leave the source for some third class.
        scores = self._logits.log_softmax(1)
        scores = 2 * scores[:, aim] - scores[:, source]
        best = scores.topk(min(count, len(scores))).indices
        return [self._words[at] for at in best[scores[best] > scores.median()].tolist()]

    @cached_property
    def strengths(self) -> Tensor:
        """How strongly each word moves the classifier toward any class, from 0 to 1."""
        assert self._logits is not None
        scores = self._logits.log_softmax(1)
        scores -= scores.median(0).values
        return _scaled(scores.amax(1) - scores.amin(1)).clamp(min=0)

    def _build(self) -> Tensor | None:
        """Return the logits of all the words, or None if they are too slow to get or wrong."""
        if self._classifier.has_gradients:
            self._answers, logits = self._load_or_score(self._classifier.white_box())
        elif (asked := self._score_all_words()) is not None:
            self._answers = logits = asked
        else:
            return None
        if logits.isfinite().all() and self._probe_error(self._answers) <= _TOLERANCE:
            return logits
        self._fallback.drop("its scores are not the model's")
        return None

    def _probe_error(self, logits: Tensor) -> float:
        """Return the largest error in probability on the strongest words of two classes."""
        probes = logits.log_softmax(1)[:, :2].topk(_PROBE_WORDS, dim=0).indices.flatten().tolist()
        true = torch.tensor(self._classifier.probabilities([self._rows[at] for at in probes]))
        if true.shape[1] != logits.shape[1]:
            return 1.0
        return float((logits[probes].softmax(1) - true).abs().max())

    def _score_all_words(self) -> Tensor | None:
        """Return the model's log-probabilities for every word, or None if it is too slow."""
        parts: list[Tensor] = []
        for start in range(0, len(self._rows), _BATCH):
            started = time.thread_time()
            parts.append(torch.tensor(self._classifier.probabilities(self._rows[start:][:_BATCH])))
            expected_seconds = (time.thread_time() - started) * len(self._rows) / _BATCH
            if start == 0 and expected_seconds > _MAX_SECONDS:
                self._fallback.drop("the model is too slow to score the vocabulary")
                return None
        return torch.cat(parts).clamp(min=1e-12).log().float()

    def _load_or_score(self, network: Network) -> tuple[Tensor, Tensor]:
        """Return the logits of the sampled words and of all words, cached on disk."""
        key = digest(_TABLE_VERSION, network.fingerprint, self._words)
        path = cache_path("words", f"{key}.safetensors")
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                parts = tqdm(list(sliced(self._rows, _BATCH)), "Scoring words, once", mininterval=2)
                asked = torch.cat([network.logits(part) for part in parts])
                table = {"asked": asked, "logits": self._extrapolate(network, asked)}
                write_atomically(path, safetensors.torch.save(table))
        table = safetensors.torch.load_file(path)
        return table["asked"], table["logits"]

    def _extrapolate(self, network: Network, asked: Tensor) -> Tensor:
        """Predict every word's logits from its embedding, by ridge regression on the sample.

        The prediction is as good a guide to a word's effect in context as its own score is.
        """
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
    """Centre values on their median and scale each side to [-1, 1], ignoring a few outliers."""
    values = values - values.median()
    low, high = values.quantile(torch.tensor([0.001, 0.999])).abs().clamp(min=1e-6)
    return torch.where(values > 0, values / high, values / low).clamp(-1, 1)
