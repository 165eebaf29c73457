"""Audits with no digests, a gated replay and `augment`'s output, as commit 7cde420 wrote them.

It wrote version_3_gates/. Never regenerate these files.
"""

import json
from pathlib import Path

import pytest

from textattack_cf.auditing.findings import Finding
from textattack_cf.cli import main

STORED = Path(__file__).parent / "version_3_gates"
REPLAY = "audit --replay audit --model-from-file model.py --no-worse --tolerance 0.15 --output"
pytestmark = pytest.mark.usefixtures("in_a_copy_of_stored")


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_findings_open_whole_and_are_all_still_present_in_their_own_model():
    for stored in summary("audit")["findings"]:
        assert Finding.from_dict(stored).to_dict().items() >= stored.items()
    assert main(f"{REPLAY} replay --train train.csv".split()) == 0
    assert Path("replay/replay.jsonl").read_bytes() == (STORED / "replay/replay.jsonl").read_bytes()
    assert [finding["still_present"] for finding in summary("replay")["findings"]] == [True] * 6


def test_the_audit_runs_again_and_gains_its_digests():
    files = "--input rows.csv --output audit --search-rows 0 --checks weak_class"
    assert main(f"audit --model-from-file model.py {files}".split()) == 0
    assert summary("audit")["files"]["results.jsonl"]["rows"] == 24


def test_a_cut_file_is_refused_by_its_row_count(capsys):
    results = Path("audit/results.jsonl")
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:10]))
    assert main(f"{REPLAY} replay".split()) == 2
    assert "results.jsonl has 10 rows, and had 24" in capsys.readouterr().err
    assert summary("replay")["passed"] is False


def test_one_stored_label_gates_a_multi_label_model_only_by_name(capsys):
    command = "audit --replay tags-audit --model-from-file tags.py --output new --min-recall 1"
    assert main(command.split()) == 1 and "gates cover all" in capsys.readouterr().out
    assert main([*command.split(), "--target", "praise"]) == 0


def test_augment_keeps_its_earlier_output_unless_it_would_write_the_same(capsys):
    command = (
        "augment --input rows.csv --audit audit --only repairs --output repairs.csv --findings"
    )
    assert main([*command.split(), "2"]) == 2 and "does not write" in capsys.readouterr().err
    assert main([*command.split(), "1"]) == 0
    assert Path("repairs.csv").read_bytes() == (STORED / "repairs.csv").read_bytes()
