"""A chat server on loopback whose every response is scripted by the test."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

KEY = "sk-test-0123456789abcdef"
HANG, DROP = object(), object()


class Raw(NamedTuple):
    status: int
    body: object
    headers: tuple = (("retry-after-ms", "1"),)


def error(status, message="It broke.", **details):
    return Raw(status, {"error": {"message": message, **details}})


def completion(*contents, finish="stop", refusal=None, logprobs=None):
    """`logprobs` holds a dict for each token of the answer. Its first key is that token."""
    choices = [
        {"index": at, "finish_reason": finish, "message": {"content": text, "refusal": refusal}}
        for at, text in enumerate(contents)
    ]
    if logprobs:
        tops = [[{"token": t, "logprob": p} for t, p in place.items()] for place in logprobs]
        choices[0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top} for top in tops]}
    return Raw(200, {"choices": choices, "usage": {"prompt_tokens": 20, "completion_tokens": 5}})


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys = [], []
        self.closing = threading.Event()
        self.script("<new>fine</new>")

    def script(self, *responses):
        """Give these in turn, and then the last for ever. A function is given the request."""
        self.responses = list(responses)

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(request)
        server.keys.append(self.headers["authorization"])
        response = server.responses.pop(0) if len(server.responses) > 1 else server.responses[0]
        if callable(response):
            response = response(request)
        if response is HANG:
            server.closing.wait()
        if response is HANG or response is DROP:
            return
        status, body, headers = completion(response) if isinstance(response, str) else response
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for header in (*headers, ("content-length", str(len(content)))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *unused):
        pass


@pytest.fixture(autouse=True)
def isolated_chat(monkeypatch, tmp_path):
    """No test may use the developer's account, or an earlier test's answers."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEXTATTACK_CF_CACHE", str(tmp_path / "cache"))


@pytest.fixture(name="server")
def chat_server(isolated_chat, monkeypatch):
    server = ChatServer()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    yield server
    server.stop()
