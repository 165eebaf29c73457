"""Our recipes inside TextAttack's commands, tables and logs."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT
from textattack import AttackArgs, Attacker, Trainer
from textattack.attack_recipes import DeepWordBugGao2018
from textattack.commands.textattack_cli import main as textattack_main
from textattack.datasets import Dataset
from textattack.models.wrappers import HuggingFaceModelWrapper
from toys import Lexicon

from textattack_cf import HotFlipCF, UsageError, read_dataset
from textattack_cf.cli import COMMANDS, main
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.recipes.catalog import RECIPES

BIN = Path(sys.executable).parent
METRICS = ["Label flip score:", "Levenshtein similarity:", "Median perplexity:"]


@pytest.fixture
def textattack(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["textattack", *map(str, arguments)])
        textattack_main()
        return capsys.readouterr().out

    return run


def test_the_main_command_runs_unchanged_without_nltk_data(tiny_classifier, tmp_path):
    shutil.copytree(tiny_classifier, tmp_path / "textattack/bert-base-uncased-SST-2")
    (tmp_path / "glue/sst2").mkdir(parents=True)
    (tmp_path / "glue/README.md").write_text(
        "---\nconfigs:\n- config_name: sst2\n  data_files:\n"
        "  - split: validation\n    path: sst2/validation.parquet\n---\n"
    )
    rows = {"sentence": ["a bad film", "the plot is great"], "label": [0, 1], "idx": [0, 1]}
    pd.DataFrame(rows).to_parquet(tmp_path / "glue/sst2/validation.parquet")
    done = subprocess.run(
        [BIN / "textattack", "attack", "--recipe", "closs-eo", "--model", "bert-base-uncased-sst2"],
        cwd=tmp_path,
        env=os.environ | {"NLTK_DATA": str(tmp_path / "none")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert all(f"| {metric}" in done.stdout for metric in METRICS)


@pytest.mark.parametrize(("switch", "loaded"), [("1", True), ("0", False)])
def test_the_hook_is_light_and_can_be_switched_off(switch, loaded, tmp_path):
    modules = subprocess.check_output(
        [sys.executable, "-c", "import sys; print(*sys.modules)"],
        env=os.environ | {"TEXTATTACK_CF_HOOK": switch},
        cwd=tmp_path,
        text=True,
    ).split()
    assert ("textattack_cf" in modules) == loaded
    assert not {"textattack", "torch", "textattack_cf.recipes.catalog"} & set(modules)


@pytest.mark.parametrize("command", ["", *COMMANDS, "explain --recipe contrast-flip"])
def test_help_imports_nothing_heavy(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "textattack_cf", *command.split(), "--help"],
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith("usage: textattack-cf")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not {"torch", "textattack", "transformers", "pandas"} & imported


def test_recipes_are_listed_beside_textattacks_own(textattack):
    listed = textattack("list", "attack-recipes", "--plain")
    assert all(f"{name} (textattack_cf." in listed for name in RECIPES)
    assert "hotflip (textattack.attack_recipes.HotFlipEbrahimi2017)" in listed


def test_options_a_users_file_and_all_three_logs(textattack, tiny_classifier, tmp_path):
    (tmp_path / "in.csv").write_text(
        "review,stars\nthe film is bad,negative\nthe plot is great,negative\n?!,1\n"
    )
    printed = textattack(
        *("attack", "--recipe", "hotflip-cf^beam_width=3", "--model", tiny_classifier),
        *("--dataset-from-file", f"{tmp_path}/in.csv^text=review,label=stars"),
        *("--log-to-csv", tmp_path / "log.csv", "--log-to-txt", tmp_path / "log.txt"),
        *("--log-summary-to-json", tmp_path / "log.json"),
    )
    assert "(beam_width):  3" in printed
    summary = json.loads((tmp_path / "log.json").read_text())["Attack Results"]
    assert summary["Label flip score:"] == 0.6667
    assert summary["Original accuracy:"] == 33.33
    assert all(f"{name} {summary[name]}" in (tmp_path / "log.txt").read_text() for name in METRICS)
    with open(tmp_path / "log.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["label_flip_score"] for row in rows] == ["1", "1", "0"]
    edits = sum(row["perturbed_text"].count("[[") for row in rows)
    assert summary["Average perturbed word %:"] == 100 * edits / 8
    mean = sum(float(row["levenshtein_similarity"]) for row in rows) / 3
    assert mean == pytest.approx(summary["Levenshtein similarity:"], abs=1e-4)
    assert float(rows[0]["perplexity"]) > 1


@pytest.mark.parametrize("file", ["hotflip_cf.py", "custom.py"])
def test_attack_from_file(file, textattack, tiny_classifier, tmp_path):
    (tmp_path / "data.py").write_text(
        "from textattack_cf import read_dataset\n"
        f"dataset = read_dataset({str(tmp_path / 'in.txt')!r})"
    )
    (tmp_path / "in.txt").write_text("a fine film\n")
    printed = textattack(
        *("attack", "--attack-from-file", ROOT / "recipes" / file, "--model", tiny_classifier),
        *("--dataset-from-file", tmp_path / "data.py"),
    )
    assert "Label flip score:" in printed
    assert "Positive (" in printed


def test_a_plain_attacker_shows_our_metrics_only_for_our_recipes(tiny_classifier, capsys):
    network = load_classifier(tiny_classifier).network
    wrapper = HuggingFaceModelWrapper(network.model, network.tokenizer)
    dataset = Dataset([("the film is bad", 0), ("the film is great", 0)])
    Attacker(HotFlipCF.build(wrapper), dataset).attack_dataset()
    assert "Label flip score:" in capsys.readouterr().out
    results = Attacker(DeepWordBugGao2018.build(wrapper), dataset, AttackArgs()).attack_dataset()
    assert "Label flip score:" not in capsys.readouterr().out
    assert type(results[1]).__name__ == "SkippedAttackResult"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("attack --recipe closs-oe --model m", "Did you mean 'closs-eo'"),
        ("attack --recipe closs-eo^beam=2 --model m", "Unknown option 'beam'"),
        ("attack --recipe closs-eo --model ./no/such/model", "Cannot load the classifier"),
        ("train --attack closs-eo --model-name-or-path m --dataset d", "its old label"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, textattack, capsys):
    with pytest.raises(SystemExit, match="2"):
        textattack(*arguments.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_our_own_attack_command(tiny_classifier, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["textattack-cf"])
    data = str(ROOT / "examples/reviews.csv")
    arguments = ["-r", "hotflip-cf", "--model", tiny_classifier, "--dataset-from-file", data]
    assert main(["attack", *arguments, "-n", "1"]) == 0
    assert "Label flip score:" in capsys.readouterr().out


def test_the_trainer_refuses_a_counterfactual_attack(tiny_classifier):
    with pytest.raises(UsageError, match="old label"):
        Trainer(load_classifier(Lexicon()), attack=HotFlipCF.build(tiny_classifier))


def test_a_data_set_takes_minus_one_for_no_label_only_where_it_can_be_no_class(tmp_path):
    (path := tmp_path / "rows.csv").write_text("text,label\nBad.,-1\nFair.,0\nGood.,1\n")
    assert [label for _, label in read_dataset(path, label_names=["no", "yes"])] == [-1, 0, 1]
    with pytest.raises(UsageError, match="do not count from 0 to 2"):
        read_dataset(path, label_names=["negative", "neutral", "positive"])
