"""A classifier on llama.cpp's real server, with a tiny model whose answers are set here."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import pairwise
from urllib.request import urlopen

import numpy as np
import pytest
from chat_server import isolated_chat  # noqa: F401

from textattack_cf.models.classifiers.loading import load_classifier

gguf = pytest.importorskip("gguf")
pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")

WIDTH = 64
THOUGHT = ["<think>", "whether", " spam", *(f" step{n}" for n in range(40)), "</think>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_model(path, ham):
    """Each token follows from the last: it thinks of spam, and then says ham with this chance."""
    plain = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    own = [*THOUGHT, "ham", "spam"]
    tokens = plain + own
    state = {token: at + 1 for at, token in enumerate(own)}
    logits = np.full((len(tokens), WIDTH), -30.0)
    for last, following in [*pairwise([None, *THOUGHT]), ("ham", "</s>"), ("spam", "</s>")]:
        logits[tokens.index(following), state.get(last, 0)] = 0
    logits[-2:, state["</think>"]] = np.log([ham, 1 - ham])

    file = gguf.GGUFWriter(path, "llama")
    file.add_context_length(8192)
    file.add_embedding_length(WIDTH)
    file.add_feed_forward_length(WIDTH)
    file.add_block_count(1)
    file.add_head_count(1)
    file.add_layer_norm_rms_eps(1e-9)
    file.add_tokenizer_model("llama")
    file.add_token_list(tokens)
    kind = gguf.TokenType
    kinds = [kind.UNKNOWN, *[kind.CONTROL] * 2, *[kind.BYTE] * 256, *[kind.USER_DEFINED] * len(own)]
    file.add_token_types(kinds)
    file.add_chat_template(TEMPLATE)
    tensors = {
        "token_embd": np.eye(WIDTH)[[state.get(token, 0) for token in tokens]],
        "output": logits / np.sqrt(WIDTH),
        **dict.fromkeys(["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"], np.ones(WIDTH)),
    }
    for part in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{part}"] = np.zeros((WIDTH, WIDTH))
    for name, values in tensors.items():
        file.add_tensor(f"{name}.weight", values.astype(np.float32))
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@contextmanager
def serving(path, port, *flags):
    command = ["llama-server", "-m", path, "--host", "127.0.0.1", "--port", str(port), "-t", "1"]
    with subprocess.Popen([*command, "--jinja", *flags]) as server:
        try:
            while True:
                assert server.poll() is None
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


@pytest.mark.parametrize("thoughts", ["none", "deepseek"], ids=["in the content", "apart"])
def test_the_answer_after_the_thinking_counts_and_new_weights_are_noticed(
    thoughts, tmp_path, monkeypatch, caplog
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    rows = [{"text": f"Message {number}"} for number in range(12)]
    for ham, hits, is_new in (0.75, 0, False), (0.75, 4, False), (0.9, 0, True), (0.2, 0, True):
        caplog.clear()
        write_model(tmp_path / "model.gguf", ham)
        with serving(tmp_path / "model.gguf", port, "--reasoning-format", thoughts):
            classifier = load_classifier("openai:mine", ["ham", "spam"])
            scores = classifier.probabilities(rows)
        assert scores == pytest.approx(np.array([[ham, 1 - ham]] * len(rows)), abs=1e-3)
        assert classifier.usage()["chat_cache_hits"] == hits
        assert ("answers differently now" in caplog.text) == is_new
