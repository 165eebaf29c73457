"""What a classifier makes of each word of a masked LM's vocabulary."""

from __future__ import annotations

from collections.abc import Sequence

import safetensors.torch
import torch
from filelock import FileLock
from torch import Tensor
from tqdm import tqdm

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.models.classifiers.network import Network

_TABLE_VERSION = 1
_BATCH = 512


class WordTable:
    def __init__(self, network: Network, words: Sequence[str]) -> None:
        self._network, self._words = network, list(words)
        self._logits: Tensor | None = None
        pieces = network.tokenizer([f" {word}" for word in words], add_special_tokens=False)
        ids = [row or [network.tokenizer.unk_token_id or 0] for row in pieces["input_ids"]]
        device = network.embeddings.device
        lengths = torch.tensor([0] + [len(row) for row in ids[:-1]], device=device)
        self.embeddings: Tensor = torch.nn.functional.embedding_bag(
            torch.tensor([id for row in ids for id in row], device=device),
            network.embeddings,
            lengths.cumsum(0),
        )
        """The classifier's embedding of each word: the mean of its pieces'."""

    def logits(self) -> Tensor:
        """The class logits for each word as a text of its own. Computed once for a classifier."""
        if self._logits is None:
            self._logits = self._load_or_compute()
        return self._logits

    def _load_or_compute(self) -> Tensor:
        network, words = self._network, self._words
        key = digest(_TABLE_VERSION, network.fingerprint, network.approximate, words)
        path = cache_path("words", f"{key}.safetensors")
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                starts = tqdm(range(0, len(words), _BATCH), "Scoring the vocabulary, once")
                parts = [
                    network.estimate([{"text": word} for word in words[start : start + _BATCH]])
                    for start in starts
                ]
                write_atomically(path, safetensors.torch.save({"logits": torch.cat(parts).float()}))
        return safetensors.torch.load_file(path)["logits"]
