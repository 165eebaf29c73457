"""What users stored with commit 3b98a7e's recipes and page opens whole, and goes on.

That commit wrote everything in version_2_recipes/. Never regenerate these files.
"""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from textattack_cf import read_records
from textattack_cf.app.decisions import Decisions, training_rows
from textattack_cf.cli import main

STORED = Path(__file__).parent / "version_2_recipes"
FLAGS = {
    "contrast-flip": "--recipe contrast-flip --reader model.py",
    "paraphrase-flip": "--recipe paraphrase-flip^equivalence_model=None,check_labels=false",
}
pytestmark = pytest.mark.usefixtures("in_a_copy_of_stored")


def lines_of(name):
    return [json.loads(line) for line in (STORED / name).read_bytes().splitlines()]


@pytest.mark.parametrize(
    ("recipe", "meaning"), [("contrast-flip", "changed"), ("paraphrase-flip", "kept")]
)
def test_records_open_whole(recipe, meaning):
    records = list(read_records(f"{recipe}.jsonl"))
    assert {record.meaning for record in records if record.flipped} == {meaning}
    for record, line in zip(records, lines_of(f"{recipe}.jsonl"), strict=True):
        assert {key: record.to_dict()[key] for key in line} == line


@pytest.mark.parametrize("recipe", FLAGS)
def test_a_half_finished_run_resumes(recipe):
    path = Path(f"{recipe}.jsonl")
    finished = path.read_bytes().splitlines(keepends=True)[:3]
    path.write_bytes(b"".join(finished))
    command = f"explain --model-from-file model.py --input rows.csv --output {path} {FLAGS[recipe]}"
    assert main(command.split()) == 0
    assert path.read_bytes().splitlines(keepends=True)[:3] == finished
    records = list(read_records(path))
    assert [record.row for record in records] == [0, 1, 2, 3, 4]
    assert records[3].flipped


def test_decisions_keep_their_keys_and_their_download():
    decisions = Decisions(Path("decisions.jsonl"))
    found = decisions.read()
    assert len(found) == 4
    for line in lines_of("decisions.jsonl"):
        assert vars(found[line.pop("row")]).items() >= line.items()
    rows = [
        [str("" if c is None else c) for c in r.values()] for r in training_rows(found.values())
    ]
    assert rows == list(csv.reader(Path("accepted.csv").read_text("utf-8").splitlines()))[1:]


def test_a_new_decision_replaces_a_stored_one_and_keeps_the_rest():
    decisions = Decisions(Path("decisions.jsonl"))
    first, *rest = decisions.read().values()
    decisions.add(replace(first, label="neutral", revision="new"), [first.revision])
    *kept, again = decisions.read().values()
    assert (kept, again.id, again.label) == (rest, first.id, "neutral")
