"""An audit with findings, its replay and `augment`'s output, as commit 3b98a7e wrote them.

It wrote version_2_findings/ with the commands below. Never regenerate these files.
"""

import json
from pathlib import Path

import pytest

from textattack_cf import read_records
from textattack_cf.auditing.findings import Finding
from textattack_cf.cli import main

STORED = Path(__file__).parent / "version_2_findings"
READER = "--input rows.csv --reader model.py^sound"
pytestmark = pytest.mark.usefixtures("in_a_copy_of_stored")


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_findings_open_whole():
    for stored in summary("audit")["findings"]:
        assert Finding.from_dict(stored).to_dict().items() >= stored.items()


def test_the_audit_resumes_without_searching():
    command = f"audit --model-from-file model.py {READER} --output audit --query-budget 20"
    assert main(command.split()) == 0
    assert Path("audit/results.jsonl").read_bytes() == (STORED / "audit/results.jsonl").read_bytes()
    then, now = summary(STORED / "audit"), summary("audit")
    assert now.keys() >= then.keys() and now["flip_rate"] == then["flip_rate"]
    assert {f["kind"] for f in now["findings"]} == {f["kind"] for f in then["findings"]}


def test_it_replays_on_the_same_model_and_on_a_sound_one():
    command = "audit --replay audit --no-worse --tolerance 0.15 --model-from-file model.py"
    assert main(f"{command} --output replay".split()) == 0
    assert Path("replay/replay.jsonl").read_bytes() == (STORED / "replay/replay.jsonl").read_bytes()
    assert all(finding["still_present"] for finding in summary("replay")["findings"])
    gates = "--reader model.py^sound --fail-on shortcut,identity,missed_change"
    assert main(f"{command}^sound --output new {gates}".split()) == 0


def test_augment_takes_the_audit_and_its_own_earlier_output():
    command = f"augment {READER} --audit audit --only repairs --output repairs.csv"
    assert main([*command.split(), "--overwrite"]) == 0
    assert "Sent from my tablet" in Path("repairs.csv").read_text()
    contrasts = list(read_records("both.jsonl.parts/contrasts.part.jsonl"))
    assert [record.row for record in contrasts] == [0, 1, 2, 3]
