"""The queue in front of a local chat model, which batches the requests that wait together."""

from __future__ import annotations

import atexit
import math
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any

import torch
from cachetools import LRUCache
from safetensors import SafetensorError
from safetensors.torch import load, save
from transformers import GenerationConfig

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.models.devices import free_memory, is_out_of_memory, release_freed_memory
from textattack_cf.models.engine import packing
from textattack_cf.models.engine.decoding import Abandoned, Batch, GenerationRequest, Row, Sample
from textattack_cf.models.engine.loading import Checkpoint, load_chat_model
from textattack_cf.models.store import MODELS

# The most tokens in a prompt and its answer, whatever the model allows.
_MAX_WINDOW = 8000
# How often callers check whether to give up, and how long the engine waits for more requests.
_POLL_SECONDS = 0.05
# The most memory that a batch's keys and values may take on a CPU.
_CPU_CACHE_BYTES = 2**30
_MAX_ROWS = 128
# How many shared prompt prefixes have their keys and values cached.
_PREFIXES_IN_MEMORY, _PREFIXES_ON_DISK = 3, 24

# The live engines, whose threads must be stopped when Python exits.
_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


@MODELS.kept(1)
def load_engine(checkpoint: Checkpoint) -> Engine:
    """Return the checkpoint's engine. All callers get the same one, and so share its batches."""
    return Engine(load_chat_model(checkpoint), checkpoint)


class Engine:
    """Generates in a thread of its own, so that callers can give up at any time.

    Args:
        model: A causal language model, which the engine takes over.
        checkpoint: Where the model came from.
    """

    def __init__(self, model: Any, checkpoint: Checkpoint) -> None:
        self.model, self._checkpoint, config = model, checkpoint, model.config
        self.window = min(getattr(config, "max_position_embeddings", 2**20), _MAX_WINDOW)
        self._end_tokens = checkpoint.end_tokens
        model.generation_config = GenerationConfig()  # Each request says how it is sampled.
        self._packs = config.model_type in packing.PACKABLE
        if self._packs:
            model.set_attn_implementation(packing.ATTENTION)
        self._batch_tokens = self._tokens_that_fit()
        self._prefixes: LRUCache[tuple[int, ...], torch.Tensor] = LRUCache(_PREFIXES_IN_MEMORY)
        self._lock = threading.Lock()
        self._waiting: list[Row] = []
        self._thread: threading.Thread | None = None
        self._tokens_done, self._seconds_spent = 0, 0.0
        _engines.add(self)

    @property
    def tokens_a_second(self) -> float | None:
        """The prompt and answer tokens processed in a second, or None before the first batch."""
        return self._tokens_done / self._seconds_spent if self._tokens_done else None

    def generate(
        self, requests: Sequence[GenerationRequest], give_up: Callable[[], bool] = lambda: False
    ) -> list[Sample]:
        """Return one sample for each request, or an empty list once `give_up` returns True.

        Any thread may call it.
        """
        rows = [
            Row(one._replace(max_tokens=min(one.max_tokens, self.window - len(one.prompt))))
            for one in requests
        ]
        with self._lock:
            self._waiting += rows
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, daemon=True)
                self._thread.start()
        try:
            while not give_up():
                if not wait([row.result for row in rows], _POLL_SECONDS).not_done:
                    return [row.result.result() for row in rows]
            return []
        finally:
            for row in rows:
                row.result.cancel()

    def stop(self) -> None:
        """Cancel every request, and wait for the engine's thread to end."""
        with self._lock:
            thread = self._thread
            for row in self._waiting:
                row.result.cancel()
        if thread:
            thread.join()

    def _serve(self) -> None:
        """Run batches until no request is waiting. This is the engine's thread."""
        while rows := self._next_batch():
            try:
                self._run(rows)
            except Abandoned:
                continue
            except Exception as error:
                if is_out_of_memory(error) and len(rows) > 1:
                    self._halve(rows)
                    continue
                for row in rows:
                    row.fail(error)
            finally:
                release_freed_memory()

    def _next_batch(self) -> list[Row]:
        """Choose the next batch: rows that share the oldest request's prefix, shortest first.

        An empty list ends the engine's thread.
        """
        seen = -1
        while seen != len(self._waiting):  # Requests come in bursts, so wait for a pause.
            seen = len(self._waiting)
            time.sleep(_POLL_SECONDS)
        with self._lock:
            self._waiting = [row for row in self._waiting if not row.result.done()]
            if not self._waiting:
                self._thread = None
                return []
            prefix = self._waiting[0].request.prefix
            alike = [row for row in self._waiting if row.request.prefix == prefix]
        rows = sorted(alike[:_MAX_ROWS], key=self._size)
        fitting = sum(n * self._size(row) <= self._batch_tokens for n, row in enumerate(rows, 1))
        # If they do not all fit, split them evenly, so that the last batch is not nearly empty.
        batches = math.ceil(len(rows) / max(fitting, 1))
        return rows[: math.ceil(len(rows) / batches)]

    def _size(self, row: Row) -> int:
        """Return the number of tokens that a row is expected to hold in the key-value cache."""
        request = row.request
        prompt = len(request.prompt) - (request.prefix_length if self._packs else 0)
        return prompt + min(request.max_tokens, len(request.original) or request.max_tokens)

    def _halve(self, rows: list[Row]) -> None:
        """Reset the rows of a batch that ran out of memory, and halve the size of batches."""
        self._batch_tokens = len(rows) // 2 * self._size(rows[len(rows) // 2 - 1])
        for row in rows:
            row.tokens, row.copied, row.is_copying = [], 0, True

    @torch.inference_mode()
    def _run(self, rows: list[Row]) -> None:
        batch, packed = Batch(rows, self._checkpoint.tokenizer, self._end_tokens), None
        if self._packs:
            prefix = self._prefix(rows[0].request.prefix, batch.check)
            packed = packing.PackedRows(self.model, len(rows), prefix, batch.check)
        started = time.perf_counter()
        batch.generate(self.model, packed)
        self._seconds_spent += time.perf_counter() - started
        self._tokens_done += sum(len(row.request.suffix) + len(row.tokens) for row in rows)

    def _prefix(self, tokens: tuple[int, ...], check: Callable[[], None]) -> torch.Tensor | None:
        """Return a prefix's keys and values: from memory, from disk, or else from the model."""
        if tokens and tokens not in self._prefixes:
            precision = str(self.model.dtype), type(self.model.get_output_embeddings()).__name__
            path = cache_path("prompts", digest(self._checkpoint.key, precision, tokens))
            try:
                stored = load(path.read_bytes())["prefix"]
                path.touch()
            except (FileNotFoundError, SafetensorError):  # A damaged one is made again.
                stored = packing.read_prefix(self.model, tokens, check).cpu()
                write_atomically(path, save({"prefix": stored}))
                files = sorted(path.parent.glob("[!.]*"), key=lambda file: file.stat().st_mtime)
                for unused in files[:-_PREFIXES_ON_DISK]:
                    unused.unlink(missing_ok=True)
            self._prefixes[tokens] = stored.to(self.model.device)
        return self._prefixes.get(tokens)

    def _tokens_that_fit(self) -> int:
        """Return how many tokens' keys and values fit in half of the free memory."""
        config, device = self.model.config.get_text_config(), self.model.device
        heads = getattr(config, "num_attention_heads", 1)
        share = (getattr(config, "num_key_value_heads", None) or heads) / heads
        numbers = 2 * config.num_hidden_layers * config.hidden_size * share
        bytes_per_token = numbers * self.model.dtype.itemsize
        budget = free_memory(device) // 2
        if device.type == "cpu":
            budget = min(budget, _CPU_CACHE_BYTES)
        return int(budget / bytes_per_token)


@atexit.register
def _stop_engines() -> None:
    """Stop every engine, because Python aborts if it exits while a thread is inside torch."""
    for engine in _engines:
        engine.stop()
