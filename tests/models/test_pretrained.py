"""Loading with a cold cache, a warm one, and no network."""

import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest
import transformers

from textattack_cf import UsageError
from textattack_cf.models import pretrained, tokens
from textattack_cf.models.tokens import batches_by_length

NAME = "someone/tiny"


@pytest.fixture
def connections(monkeypatch):
    """The hosts that were looked up. None is reached."""
    asked = []

    def refuse(host, *_, **__):
        asked.append(host)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return asked


def test_a_cached_model_needs_no_network(
    tiny_masked_lm, tmp_path, monkeypatch, connections, capsys
):
    repository, commit = tmp_path / "models--someone--tiny", "a" * 40
    shutil.copytree(tiny_masked_lm, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    model, tokenizer = pretrained.load_pretrained(transformers.AutoModelForMaskedLM, NAME, "model")
    assert model.name_or_path == tokenizer.name_or_path == NAME
    assert connections == []
    assert capsys.readouterr().err == ""


def test_a_download_is_announced_with_its_size(monkeypatch, connections, capsys):
    files = ["model-1.safetensors", "model-2.safetensors", "pytorch_model.bin", "onnx/model.onnx"]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: files)
    size = SimpleNamespace(size=134_000_000)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: size)
    loader = SimpleNamespace(from_pretrained=lambda name: "loaded")
    assert pretrained.load(loader, NAME, "judge") == "loaded"
    assert capsys.readouterr().err == "Downloading the judge someone/tiny, once: 268MB.\n"


def test_a_vocabulary_is_worked_out_once(tiny_masked_lm, monkeypatch):
    tokenizer = pretrained.load_tokenizer(tiny_masked_lm)
    words = tokens.Vocabulary(tokenizer, len(tokenizer)).words
    assert tokens.Vocabulary(tokenizer, 10).words == words[:2] == ["great", "good"]
    monkeypatch.delattr(tokens, "_whole_words")
    assert tokens.Vocabulary(tokenizer, len(tokenizer)).words == words


def test_batches_hold_like_lengths_within_the_budget():
    assert list(batches_by_length([5, 2, 30, 2, 4], budget=10)) == [[1, 3], [4, 0], [2]]


def test_a_checkpoint_is_in_memory_once_until_its_files_change(tiny_masked_lm, tmp_path):
    folder = str(shutil.copytree(tiny_masked_lm, tmp_path / "model"))

    def load(role):
        return pretrained.load_model(transformers.AutoModelForMaskedLM, folder, role)

    first = load("classifier")
    assert load("reader") is first
    (tmp_path / "model" / "training_args.json").write_text("{}")
    assert load("reader") is not first


def test_a_model_whose_code_does_not_import_names_that_and_not_the_hub(tmp_path):
    transformers.DebertaV2Config().save_pretrained(tmp_path)
    program = f"""
import torch, transformers
from textattack_cf.models import pretrained
del torch.jit.script
pretrained.load(transformers.AutoModelForSequenceClassification, {str(tmp_path)!r}, "reader")
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    said = run.stderr.splitlines()[-1]
    assert "UsageError" in said and "has no attribute 'script'" in said and "hub" not in said


def test_damaged_weights_are_named_as_the_cause(tiny_masked_lm, tmp_path):
    shutil.copytree(tiny_masked_lm, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UsageError, match=r"Cannot load the model '.*'\. SafetensorError"):
        pretrained.load(transformers.AutoModelForMaskedLM, str(tmp_path), "model")
