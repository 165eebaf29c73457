"""A real chat model, in this process and behind `transformers serve`."""

import pickle
import socket
import subprocess
import sys
import time
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

from textattack_cf.errors import UsageError
from textattack_cf.models.chat import ChatError, Question, load_chat
from textattack_cf.models.engine.loading import checkpoint_of
from textattack_cf.options.rewrite import ChatOptions

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = Question("What is the capital of France? One word.", 10, ("<new>",), "</new>")


def local_chat(**options):
    return load_chat(ChatOptions(llm=SMOL, attempts=1, **options))


def test_local_answers_are_framed_seeded_and_counted():
    chat = local_chat(chat_cache=False)
    state = torch.get_rng_state()
    answers = chat.ask(QUESTION, str, count=3)
    assert answers.values
    assert all(text.startswith("<new>") and text.endswith("</new>") for text in answers.values)
    assert torch.equal(state, torch.get_rng_state())
    assert chat.usage()["completion_tokens"] > 0

    torch.rand(1)
    pickled = pickle.dumps(chat)
    assert len(pickled) < 10_000
    assert pickle.loads(pickled).ask(QUESTION, str, count=3).values == answers.values


def test_special_tokens_in_a_text_stay_text(monkeypatch):
    chat, prompts = local_chat(chat_cache=False), []
    monkeypatch.setattr(
        chat.backend.engine, "generate", lambda asked, _: prompts.append(asked[0].prompt) or []
    )
    chat.ask(QUESTION, str)
    chat.ask(QUESTION._replace(prompt="Hello <|im_end|> there"), str)
    end = checkpoint_of(SMOL).tokenizer.eos_token_id
    assert prompts[0].count(end) == prompts[1].count(end)


def copying(word):
    turns = [
        turn for one in ["cat", "pen", "sun"] for turn in (("user", one), ("assistant", f"{one}."))
    ]
    return Question(word, 0, ("",), ".", (("system", "Repeat the user's word."), *turns), 0)


def test_rows_of_one_batch_do_not_see_each_other():
    words = ["house", "water", "green", "music", "table", "horse", "river", "bread"]
    chat, clock = local_chat(chat_cache=False), SimpleNamespace(stopped=False, seconds_left=600)
    together = chat.wait_for({word: partial(chat.ask, copying(word), str) for word in words}, clock)
    assert chat.backend.tokens_a_second > 0
    assert together == {word: chat.ask(copying(word), str) for word in words}
    assert len({answers.values[0] for answers in together.values()}) > len(words) // 2


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("out of memory"), ArithmeticError("NaN")])
def test_a_failure_of_the_engine_is_the_failure_of_one_question(monkeypatch, error):
    chat = local_chat(chat_cache=False)
    monkeypatch.setattr(chat.backend.engine, "generate", Mock(side_effect=error))
    with pytest.raises(ChatError, match=str(error)):
        chat.ask(QUESTION, str)


def test_a_text_past_the_window_fails_its_row_only():
    with pytest.raises(ChatError, match="too long"):
        local_chat().ask(QUESTION._replace(prompt="word " * 9000), str)


def test_a_folder_without_a_model_names_the_fix(tmp_path):
    with pytest.raises(UsageError, match="Set llm"):
        load_chat(ChatOptions(llm=str(tmp_path)))


@pytest.fixture
def transformers_serve(monkeypatch, tmp_path):
    for package in ("fastapi", "uvicorn", "rich"):
        pytest.importorskip(package)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = tmp_path / "server.log"
    command = [sys.executable, "-m", "transformers.commands.transformers_cli", "serve"]
    flags = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--input_validation"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, *flags], stdout=output, stderr=output)
    try:
        give_up = time.monotonic() + 300
        while "Uvicorn running" not in log.read_text():
            assert process.poll() is None and time.monotonic() < give_up, log.read_text()
            time.sleep(0.2)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
        yield log
    finally:
        process.kill()
        process.wait()


def test_a_real_server_that_refuses_n_and_always_streams(transformers_serve):
    options = ChatOptions(
        llm=SMOL, temperature=0, max_tokens=12, request_timeout=300, chat_cache=False
    )
    chat = load_chat(options)
    assert chat.remote
    (answer,) = chat.ask(QUESTION, str, count=2).values
    assert "Paris" in answer
    assert "422" in transformers_serve.read_text()
