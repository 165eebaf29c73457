"""Where TextAttack's own commands would fail on our recipes."""

import json
import subprocess
import sys

import datasets
import pytest
from textattack.commands.textattack_cli import main as textattack_main
from textattack.loggers import attack_log_manager
from toys import Lexicon

from textattack_cf.models.classifiers import checkpoints
from textattack_cf.plugin import commands

ROWS = "text,label\nthe film is bad,0\nthe plot is great,1\na good cast,1\n"


@pytest.fixture
def textattack(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(ROWS)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["textattack", *command.split()])
        textattack_main()
        return capsys.readouterr().out

    return run


def test_importing_textattack_leaves_our_warnings_on():
    program = (
        "import logging, textattack_cf.runs.run as run, textattack\n"
        "run.logger.warning('Still heard.')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "Still heard." in done.stderr


@pytest.mark.parametrize(
    ("flags", "asked"),
    [
        ("--model bert-base-uncased-sst2", ("nyu-mll/glue", "sst2")),
        ("--model lstm-imdb", ("stanfordnlp/imdb", None)),
        ("--model lstm-imdb --dataset-from-huggingface glue^cola", ("nyu-mll/glue", "cola")),
    ],
)
def test_a_shortcuts_data_set_is_asked_for_with_its_owner(
    flags, asked, textattack, monkeypatch, tiny_masked_lm
):
    class Asked(Exception):
        pass

    def load_dataset(*names):
        raise Asked(*names)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    monkeypatch.setattr(checkpoints, "load_by_name", lambda name: Lexicon())
    with pytest.raises(Asked) as raised:
        textattack(f"attack --recipe fluent-flip^masked_lm={tiny_masked_lm} {flags}")
    assert raised.value.args == asked


def test_advanced_metrics_without_their_extra_are_refused_first(textattack, monkeypatch, capsys):
    monkeypatch.setattr(commands, "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match="2"):
        textattack("attack --recipe closs-eo --model ./no/such --enable-advance-metrics")
    assert "--enable-advance-metrics needs the extra `use`" in capsys.readouterr().err


def test_advanced_metrics_that_fail_leave_the_table(
    textattack, monkeypatch, tiny_classifier, caplog
):
    def unreachable():
        raise OSError("no network")

    monkeypatch.setattr(commands, "find_spec", lambda name: True)
    monkeypatch.setattr(attack_log_manager, "Perplexity", unreachable)
    flags = f"--model {tiny_classifier} --dataset-from-file in.csv --enable-advance-metrics"
    assert "Label flip score:" in textattack(f"attack --recipe hotflip-cf {flags}")
    assert "no advanced metrics (OSError: no network)" in caplog.text


def test_a_checkpoint_resumes(textattack, tiny_classifier, tiny_masked_lm, tmp_path):
    textattack(
        f"attack --recipe fluent-flip^masked_lm={tiny_masked_lm},num_counterfactuals=2 "
        f"--model {tiny_classifier} --dataset-from-file in.csv --checkpoint-interval 2 "
        "--log-to-csv log.csv --log-summary-to-json log.json"
    )
    logs = [tmp_path / "log.csv", tmp_path / "log.json"]
    whole = [path.read_text() for path in logs]
    for path in logs:
        path.unlink()
    (checkpoint,) = (tmp_path / "checkpoints").iterdir()
    assert checkpoint.stat().st_size < 100_000  # It holds no model.
    printed = textattack(f"attack-resume --checkpoint-file {checkpoint}")
    assert "Result 3" in printed and "Result 2" not in printed
    assert json.loads(logs[1].read_text()) == json.loads(whole[1])
    assert len(logs[0].read_text().splitlines()) == len(whole[0].splitlines()) == 4
