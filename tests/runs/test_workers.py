"""A real local Ray, on loopback."""

import importlib.util
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from textattack_cf import read_records
from textattack_cf.cli import main

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the extra `ray`")

MODEL_FILE = """
import os, pathlib, signal, transformers
from textattack.models.wrappers import HuggingFaceModelWrapper

here = pathlib.Path(__file__).parent
with open(here / "loads", "a") as loads:
    print(os.getpid(), file=loads)


class Mortal(HuggingFaceModelWrapper):
    def __call__(self, texts):
        if "it is awful" in texts and (here / "kill").exists():
            (here / "kill").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().__call__(texts)


model = Mortal(
    transformers.AutoModelForSequenceClassification.from_pretrained({folder!r}),
    transformers.AutoTokenizer.from_pretrained({folder!r}),
)
"""


def test_two_workers_give_one_workers_results_though_one_is_killed(tiny_classifier, tmp_path):
    (tmp_path / "model.py").write_text(MODEL_FILE.format(folder=tiny_classifier))
    words = ["bad", "great", "slow", "awful", "fine", "dull", "good", "nice"]
    lines = [f"{start} {word}" for start in ("it is", "the film was very") for word in words]
    (tmp_path / "texts.txt").write_text("\n".join(lines))
    command = ["explain", "--recipe", "hotflip-cf", "--input", str(tmp_path / "texts.txt")]
    command += ["--model-from-file", str(tmp_path / "model.py"), "--output"]
    assert main([*command, str(tmp_path / "one.jsonl")]) == 0

    (tmp_path / "loads").unlink()
    (tmp_path / "kill").touch()
    subprocess.run(
        [sys.executable, "-m", "textattack_cf", *command, tmp_path / "two.jsonl", "--workers", "2"],
        env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"},
        check=True,
    )
    one, two = (
        [replace(record, seconds=0) for record in read_records(tmp_path / name)]
        for name in ("one.jsonl", "two.jsonl")
    )
    assert len(one) == 16
    assert two == one
    assert not (tmp_path / "kill").exists()
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads)) == 3  # two workers, and the one that replaced the dead
