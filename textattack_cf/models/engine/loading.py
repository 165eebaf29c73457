"""From a model's name to a running engine."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import huggingface_hub as hub
import torch
from transformers import AutoConfig

from textattack_cf.cache import digest
from textattack_cf.models.engine.base import ADVICE, Checkpoint, Engine, Order
from textattack_cf.models.engine.conversion import NotConvertible, converted
from textattack_cf.models.engine.process import EngineProcess
from textattack_cf.models.pretrained import load
from textattack_cf.models.sampling import Sample, load_sampler

logger = logging.getLogger(__name__)

_loading = threading.Lock()


def checkpoint_of(name: str) -> Checkpoint:
    load(AutoConfig, name, "language model", ADVICE)
    if not Path(name).is_dir():
        commit = Path(hub.snapshot_download(name, local_files_only=True)).name
        return Checkpoint(name, digest(name, commit))
    # Weights retrained in the same folder must not get the old ones' answers.
    files = [(f.name, f.stat().st_size, f.stat().st_mtime) for f in sorted(Path(name).glob("*.*"))]
    return Checkpoint(name, digest(files))


def load_engine(checkpoint: Checkpoint) -> Engine:
    """The same one for all callers, whose orders then share its batches."""
    with _loading:
        return _engine(checkpoint)


@lru_cache(maxsize=1)
def _engine(checkpoint: Checkpoint) -> Engine:
    if find_spec("openvino_genai") and not torch.cuda.is_available():
        try:
            return EngineProcess(checkpoint, converted(checkpoint))
        except NotConvertible as error:
            logger.warning("%s It runs through transformers, which is slower.", error)
    return TransformersEngine(checkpoint.name)


class TransformersEngine:
    """One order at a time, and no prompt is cached."""

    tokens_a_second: float | None = None

    def __init__(self, name: str) -> None:
        self._sampler, self._turn = load_sampler(name, ADVICE), threading.Lock()
        self.window = self._sampler.window

    def generate(self, order: Order, give_up: Callable[[], bool]) -> list[Sample]:
        def is_complete(_: int, text: str) -> bool:
            return give_up() or (bool(order.closing) and order.closing in text)

        with self._turn:
            samples = self._sampler.sample(
                [order.prompt] * order.answers,
                seed=order.seed,
                max_tokens=order.max_tokens,
                temperature=order.temperature,
                top_p=order.top_p,
                is_complete=is_complete,
            )
        return [] if give_up() else samples
