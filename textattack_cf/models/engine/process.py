"""Our side of the engine's process."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

import torch
from more_itertools import always_iterable

from textattack_cf.errors import UsageError
from textattack_cf.models.engine.base import Checkpoint, Order
from textattack_cf.models.engine.conversion import NO_TELEMETRY, require_memory
from textattack_cf.models.sampling import Sample

_LONGEST_PROMPT = 8000  # It must fit one of the worker's steps.
_CACHE_BYTES = 2**30
_LOOK_SECONDS = 0.05


class EngineProcess:
    """It starts at the first order, so a run that is answered from the cache never pays for it."""

    tokens_a_second: float | None = None

    def __init__(self, checkpoint: Checkpoint, folder: Path) -> None:
        self._checkpoint, self._folder = checkpoint, folder
        config = json.loads((folder / "config.json").read_text())
        self.window = min(config.get("max_position_embeddings", _LONGEST_PROMPT), _LONGEST_PROMPT)
        for extra in folder.glob("generation_config.json"):
            config |= json.loads(extra.read_text())
        ends = [*always_iterable(config.get("eos_token_id")), checkpoint.tokenizer.eos_token_id]
        self._ends = [token for token in ends if token is not None]
        self._lock, self._keys = threading.Lock(), count()
        self._process: subprocess.Popen[str] | None = None
        self._open: dict[int, Future[Any]] = {}

    def generate(self, order: Order, give_up: Callable[[], bool]) -> list[Sample]:
        answer: Future[Any] = Future()
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = self._start()
            key, process = next(self._keys), self._process
        self._open[key], settings = answer, self._settings(order)
        self._send(process, key=key, prompt=order.prompt, fixed=order.fixed, settings=settings)
        try:
            while wait([answer], _LOOK_SECONDS).not_done:
                if process.poll() is not None:
                    raise UsageError(
                        f"The engine of {self._checkpoint.name} ended with status "
                        f"{process.returncode}, most likely for lack of memory. The same command "
                        f"resumes. If it ends so again, delete {self._folder}."
                    )
                if give_up():
                    self._send(process, key=key)
                    return []
        finally:
            del self._open[key]
        return [self._sample(*output) for output in answer.result()]

    def _settings(self, order: Order) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "max_new_tokens": min(order.max_tokens, self.window - len(order.prompt)),
            "stop_token_ids": self._ends,
            "logprobs": 1,
        }
        if order.closing:
            settings |= {"stop_strings": [order.closing], "include_stop_str_in_output": True}
        if order.temperature:
            settings |= {"do_sample": True, "num_return_sequences": order.answers, "top_k": 50}
            settings |= {"temperature": order.temperature, "top_p": order.top_p}
            settings |= {"rng_seed": order.seed}
        return settings

    def _sample(self, tokens: list[int], finished: bool, logprob: float) -> Sample:
        kept = [token for token in tokens if token not in self._ends]
        text = self._checkpoint.tokenizer.decode(kept, clean_up_tokenization_spaces=False)
        return Sample(text, len(tokens), finished, logprob)

    def _send(self, process: subprocess.Popen[str], **message: Any) -> None:
        with self._lock, suppress(BrokenPipeError):  # The wait for its answer reports that.
            print(json.dumps(message), file=process.stdin, flush=True)

    def _start(self) -> subprocess.Popen[str]:
        weights = (self._folder / "openvino_model.bin").stat().st_size
        require_memory(weights + _CACHE_BYTES, f"Running {self._checkpoint.name}")
        worker = Path(__file__).with_name("worker.py")
        process = subprocess.Popen(
            [sys.executable, "-P", worker, self._folder, str(torch.get_num_threads())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | NO_TELEMETRY,
            start_new_session=True,  # Ctrl-C in a notebook ends a search, and not the engine.
        )
        weakref.finalize(self, process.kill)
        listening = weakref.proxy(self), process.stdout
        threading.Thread(target=_listen, args=listening, daemon=True).start()
        return process


def _listen(engine: EngineProcess, lines: IO[str]) -> None:
    # OpenVINO writes its own remarks to the same stream.
    for message in (json.loads(line) for line in lines if line.startswith('{"')):
        if "tokens_a_second" in message:
            engine.tokens_a_second = message["tokens_a_second"]
        elif answer := engine._open.get(message["key"]):
            answer.set_result(message["outputs"])
