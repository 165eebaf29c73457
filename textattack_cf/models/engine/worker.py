"""The engine's own process: `python worker.py FOLDER THREADS`. It imports nothing of ours.

A step of OpenVINO's holds Python's lock for seconds, and would freeze a page or Ctrl-C. So requests
come as lines of JSON on standard input, answers leave on standard output, and the process ends when
its input does. Whatever is asked at the same time shares each step.
"""

from __future__ import annotations

import json
import os
import queue
import sys
import threading
import time
from itertools import count
from typing import Any

import numpy as np
import openvino
import openvino_genai as genai

_CACHE_GB = 1
_BLOCK = 32  # tokens in a block of the cache
_NEW_TOKENS_A_STEP = 128  # More is no faster, and holds up the answers under way.
_LONGEST_STEP = 8192


class Worker:
    """GenAI lets prompts share a half-filled block of its cache, where each overwrites the other.

    So none may be on offer: the fixed part is cached in whole blocks, a prompt is read in one step,
    and it waits while one that it begins with is running.
    """

    def __init__(self, folder: str, threads: int) -> None:
        scheduler = genai.SchedulerConfig()
        scheduler.enable_prefix_caching, scheduler.cache_size = True, _CACHE_GB
        scheduler.max_num_batched_tokens = _LONGEST_STEP
        settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 128  # With VNNI the default, 32, is slower.
        self._pipeline = genai.ContinuousBatchingPipeline(folder, scheduler, "CPU", settings)
        self._numbers = count()
        self._waiting: dict[int, dict[str, Any]] = {}
        self._running: dict[int, tuple[list[int], Any]] = {}
        self._cached: set[int] = set()

    def serve(self, inbox: queue.Queue[dict[str, Any]]) -> None:
        while True:
            while not inbox.empty() or not (self._running or self._waiting):
                self._accept(inbox.get())
            self._admit()
            self._pipeline.step()
            for key, (_, handle) in list(self._running.items()):
                if not _is_running(handle):
                    del self._running[key]
                    _send(key=key, outputs=_outputs(handle))

    def _accept(self, request: dict[str, Any]) -> None:
        """A key alone cancels its request."""
        key = request["key"]
        if "prompt" in request:
            self._waiting[key] = request
        elif key in self._running:
            self._running.pop(key)[1].cancel()
        else:
            self._waiting.pop(key, None)

    def _admit(self) -> None:
        room = _NEW_TOKENS_A_STEP
        # The shortest answers first: a row waits for those, and the others are mostly ahead of it.
        for request in sorted(self._waiting.values(), key=_takes_many_steps):
            prompt, fixed = request["prompt"], request["fixed"] // _BLOCK * _BLOCK
            if room <= 0 or any(prompt[: len(p)] == p for p, _ in self._running.values()):
                continue
            self._cache(prompt[:fixed])
            handle = self._start(prompt, request["settings"])
            self._running[self._waiting.pop(request["key"])["key"]] = prompt, handle
            room -= len(prompt) - fixed

    def _cache(self, fixed: list[int]) -> None:
        """Ahead of a batch, or else each of its prompts would compute it for itself."""
        if fixed and hash(tuple(fixed)) not in self._cached:
            handle, started = self._start(fixed, {"max_new_tokens": 1}), time.monotonic()
            while _is_running(handle):
                self._pipeline.step()
            if not self._cached:
                _send(tokens_a_second=len(fixed) / (time.monotonic() - started))
            self._cached.add(hash(tuple(fixed)))

    def _start(self, prompt: list[int], settings: dict[str, Any]) -> Any:
        config = genai.GenerationConfig()
        for name, value in settings.items():
            setattr(config, name, set(value) if isinstance(value, list) else value)
        tokens = openvino.Tensor(np.array([prompt], dtype=np.int64))
        return self._pipeline.add_request(next(self._numbers), tokens, config)


def _is_running(handle: Any) -> bool:
    return bool(handle.get_status() == genai.GenerationStatus.RUNNING)


def _takes_many_steps(request: dict[str, Any]) -> bool:
    return bool(request["settings"]["max_new_tokens"] > 1)


def _outputs(handle: Any) -> list[tuple[list[int], bool, float]]:
    """Each answer's tokens, whether it ended by itself, and its log-probability."""
    if handle.get_status() != genai.GenerationStatus.FINISHED:  # It did not fit the cache.
        return []
    stop = genai.GenerationFinishReason.STOP
    return [
        (output.generated_ids, output.finish_reason == stop, sum(output.generated_log_probs))
        for output in handle.read_all()
    ]


def _send(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def _listen(inbox: queue.Queue[dict[str, Any]]) -> None:
    for line in sys.stdin:
        inbox.put(json.loads(line))
    os._exit(0)


if __name__ == "__main__":
    requests: queue.Queue[dict[str, Any]] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    Worker(sys.argv[1], int(sys.argv[2])).serve(requests)
