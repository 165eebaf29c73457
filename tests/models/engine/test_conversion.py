"""A script stands in for the exporter. test_chat_local.py runs the real one."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from textattack_cf.errors import UsageError
from textattack_cf.models.engine.base import Checkpoint
from textattack_cf.models.engine.conversion import NotConvertible, converted

BEGIN = "import os, sys; os.mkdir(sys.argv[1]); open(sys.argv[1] + '/half', 'w'); "
FINISH = "open(sys.argv[1] + '/openvino_detokenizer.xml', 'w')"


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTATTACK_CF_CACHE", str(tmp_path / "cache"))
    (tmp_path / "model").mkdir()
    (tmp_path / "model/model.safetensors").write_bytes(bytes(2_000_000))
    return Checkpoint(str(tmp_path / "model"), "key")


@pytest.fixture
def exporter(monkeypatch):
    start = subprocess.Popen

    def use(script):
        def instead(command, **how):
            assert how["env"]["OPENVINO_TELEMETRY_OPTOUT"] == "1"
            return start([sys.executable, "-c", BEGIN + script, command[-1]], **how)

        monkeypatch.setattr(subprocess, "Popen", instead)

    return use


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        ("os.kill(os.getpid(), 9)", UsageError, "lack of memory"),
        ("sys.exit('unknown architecture')", NotConvertible, "unknown architecture"),
    ],
)
def test_a_conversion_that_fails_leaves_nothing(
    checkpoint, exporter, tmp_path, script, error, words
):
    exporter(script)
    with pytest.raises(error, match=words):
        converted(checkpoint)
    assert not [path for path in (tmp_path / "cache/editors").iterdir() if path.is_dir()]


def test_it_is_announced_done_once_and_clears_an_interrupted_one(
    checkpoint, exporter, tmp_path, capsys
):
    (left_over := tmp_path / "cache/editors/key.partial123").mkdir(parents=True)
    exporter(FINISH)
    folder = converted(checkpoint)
    assert "leaves 1.00MB in" in capsys.readouterr().err and not left_over.exists()
    exporter("sys.exit(1)")
    assert converted(checkpoint) == folder and not capsys.readouterr().err


def test_too_little_memory_or_disk_is_said_first(checkpoint, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="00MB of memory"):
        patch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
        converted(checkpoint)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(UsageError, match=r"3.00MB of disk.*TEXTATTACK_CF_CACHE"):
        converted(checkpoint)
