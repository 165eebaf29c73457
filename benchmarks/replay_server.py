"""A loopback chat server that replays stored answers. No model runs behind it."""

from __future__ import annotations

import json
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

FAULTS = ("429", "500", "dropped", "stalled", "empty", "refused", "untagged", "cut off")
STALL_SECONDS = 6.0

_TEXT = re.compile(r"<text>(.*?)</text>", re.DOTALL)
_MOST_FAULTS = 3  # for one text; any more would test the user's patience, not the client
_REFUSED_PARAMETERS = ("n", "max_tokens", "temperature")


class ReplayServer(ThreadingHTTPServer):
    """Answers a prompt with the stored answer for the text in it.

    With a `fault_rate`, that share of requests meets one of `FAULTS`, and the parameters that
    reasoning models refuse are refused.
    """

    request_queue_size = 128

    def __init__(self, answers: Mapping[str, str], latency: float, fault_rate: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = answers
        self.answers_by_model: dict[str, Mapping[str, str]] = {}
        self.latency = latency
        self.fault_rate = fault_rate
        self.requests = 0
        self.faults: Counter[str] = Counter()
        self._turns: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def running(self) -> Iterator[ReplayServer]:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()

    def fault_for(self, text: str, request: Mapping[str, Any]) -> str | None:
        """Drawn from the text and its turn, so that the order of requests does not matter."""
        with self._lock:
            self.requests += 1
            fault = next((name for name in _REFUSED_PARAMETERS if name in request), None)
            if not (fault and self.fault_rate):
                self._turns[text] += 1
                rng = random.Random(f"{text} {self._turns[text]}")
                if self._turns[text] > _MOST_FAULTS or rng.random() >= self.fault_rate:
                    return None
                fault = rng.choice(FAULTS)
            self.faults[fault] += 1
            return fault


class _Handler(BaseHTTPRequestHandler):
    server: ReplayServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = request["messages"][-1]["content"]
        (text,) = _TEXT.findall(prompt)
        answer = self.server.answers_by_model.get(request["model"], self.server.answers)[text]
        # The paper did not store FIZLE-guided's words, so every word stands in for them.
        tagged = f"<new>{answer}</new>" if "<new>" in prompt else f"<words>{text}</words>"
        fault = self.server.fault_for(text, request)
        time.sleep(STALL_SECONDS if fault == "stalled" else self.server.latency)
        if fault in ("dropped", "stalled"):
            return
        if fault in _REFUSED_PARAMETERS:
            self._reply(400, {"error": {"message": "Unsupported parameter.", "param": fault}})
        elif fault in ("429", "500"):
            self._reply(int(fault), {"error": {"message": "Try again."}})
        else:
            spoiled = {"empty": "", "refused": None, "untagged": answer, "cut off": "<new>The"}
            message = {
                "content": spoiled[fault] if fault else tagged,
                "refusal": "I cannot help with that." if fault == "refused" else None,
            }
            finish = "length" if fault == "cut off" else "stop"
            self._reply(200, {"choices": [{"message": message, "finish_reason": finish}]})

    def _reply(self, status: int, body: object) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass
