"""What users stored with commit 4caac1e opens, scores, replays and resumes.

That commit wrote everything in version_1/, with the commands below. Its pages and figures are left
out, as each run writes them anew. Never regenerate these files.
"""

import csv
import json
import shutil
from pathlib import Path

import pytest
from conftest import SST2

from textattack_cf import Explanation, read_records
from textattack_cf.cli import main
from textattack_cf.metrics.intervals import estimate
from textattack_cf.metrics.summary import summarize
from textattack_cf.recipes.catalog import options_class
from textattack_cf.runs.result_files import read_results
from textattack_cf.runs.resume_check import differences

STORED = Path(__file__).parent / "version_1"
ROWS = "--model-from-file model.py --input rows.csv"
NO_MODELS = "--perplexity-model none --sentence-model none"
pytestmark = pytest.mark.usefixtures("in_a_copy_of_stored")


def run(command):
    assert main(command.split()) == 0


def is_untouched(name):
    return Path(name).read_bytes() == (STORED / name).read_bytes()


def assert_keeps_keys(name, changing=()):
    then, now = (json.loads((folder / name).read_text()) for folder in (STORED, Path()))
    kept = then.keys() - set(changing)
    assert {key: now[key] for key in kept} == {key: then[key] for key in kept}


def test_records_open_whole():
    lines = [json.loads(line) for line in Path("results.jsonl").read_bytes().splitlines()]
    records = list(read_records("results.jsonl"))
    assert records[0].alternatives
    assert records == [Explanation.from_dict(line) for line in lines]
    for record, line in zip(records, lines, strict=True):
        now = record.to_dict()
        for then, kept in zip(line.pop("alternatives"), now["alternatives"], strict=True):
            assert {key: kept[key] for key in then} == then
        assert {key: now[key] for key in line} == line


def test_records_score_as_they_did(capsys):
    run(f"score results.jsonl --json {NO_MODELS}")
    figures = json.loads(capsys.readouterr().out)
    assert (figures["label_flip_score"], figures["queries"]) == (0.6, 155.25)
    assert figures["similarity_flipped"] == pytest.approx(0.8493292)
    summary = summarize(read_results("results.jsonl").explanations)
    assert summary["similarity"].rows == estimate(summary["similarity"]).rows == 5


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("half.jsonl", ROWS),
        ("half-transformer.jsonl", f"--model {SST2} --input rows.csv --recipe hotflip-cf"),
    ],
)
def test_a_half_finished_run_resumes(name, flags):
    finished = Path(name).read_bytes().splitlines()[:2]
    run(f"explain {flags} --output {name}")
    assert Path(name).read_bytes().splitlines()[:2] == finished
    assert [record.row for record in read_records(name)] == [0, 1, 2, 3, 4]


def test_no_default_of_the_release_is_taken_for_the_users_choice():
    for recipe, released in json.loads(Path("interface.json").read_text())["options"].items():
        stored = {"recipe": recipe, "options": released}
        defaults = options_class(recipe)().model_dump(mode="json")
        current = {"version": "2", "recipe": recipe, "options": defaults, "chosen": []}
        assert [one for one in differences(stored, current) if not one.by_upgrade] == []


def test_an_audit_runs_again_with_its_keys_and_gates():
    run(f"audit {ROWS} --output audit --judge {SST2} --min-accuracy 0.5")
    assert all(map(is_untouched, ["audit/results.jsonl", "audit/judge.jsonl"]))
    # A labelled row that has no words is now graded too.
    assert_keeps_keys("audit/summary.json", changing=["accuracy", "gates"])
    assert Path("audit/report.html").exists()


@pytest.mark.parametrize("fresh", [False, True])
def test_an_audit_replays(fresh):
    if fresh:
        shutil.rmtree("replay")
    run("audit --replay audit --output replay --model-from-file model.py")
    assert_keeps_keys("replay/summary.json", changing=["accuracy", "stored_accuracy", "digest"])
    assert is_untouched("audit/summary.json")
    then, now = ((folder / "replay/replay.jsonl").read_text() for folder in (STORED, Path()))
    assert {line for line in then.splitlines() if '"skipped"' not in line} < {*now.splitlines()}


def test_a_comparison_resumes_without_searching():
    recipes = "fluent-flip^batch_size=8,deepwordbug"
    run(f"compare {ROWS} --output comparison --recipes {recipes} {NO_MODELS}")
    results = [f"comparison/{path.name}" for path in Path("comparison").glob("*.jsonl")]
    assert len(results) == 2
    assert all(map(is_untouched, results))
    then, now = (
        csv.DictReader((folder / "comparison/table.csv").read_text("utf-8-sig").splitlines())
        for folder in (STORED, Path())
    )
    for old, new in zip(then, now, strict=True):
        figures = [name for name in old if not name.endswith(("_low", "_high"))]
        assert [new[name] for name in figures] == [old[name] for name in figures]
