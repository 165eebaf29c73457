"""Audits and replays from end to end."""

import csv
import json

import numpy as np
import pandas
import pytest
from textattack.constraints.pre_transformation import RepeatModification
from textattack.search_methods import GreedySearch
from toys import WEIGHTS, Lexicon, TableSwap

from textattack_cf import CounterfactualAttack, UsageError, audit, read_records
from textattack_cf.auditing.replay import replay
from textattack_cf.cli import main
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.fluent_flip import FluentFlip
from textattack_cf.runs.job import Job

LABELS = ["negative", "positive"]
SWAPS = {"dull": ["good"], "great": ["bad"], "fine": ["okay"], "red": ["green", "blue"]}
TEXTS = ["the dull film", "great cast", "fine plot", "awful", ""]
GOLD = [0, "POSITIVE", "negative", None, 1]


@pytest.fixture
def toy_recipe(monkeypatch):
    """Every recipe swaps words by the table above, so that the flips are known."""

    def build(job):
        goal = FluentFlip.goal(job.classifier(), job.checked)
        return CounterfactualAttack(goal, [RepeatModification()], TableSwap(SWAPS), GreedySearch())

    monkeypatch.setattr(Job, "build", build)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def run(toy_recipe, folder):
    def run(model=None, texts=TEXTS, **options):
        defaults = {
            "label_names": LABELS,
            "checks": "none",
            "labels": GOLD if texts is TEXTS else None,
        }
        return audit(model or Lexicon(), texts, folder, **defaults | options)

    return run


def counts(result, name):
    return result.summary[name]["count"], result.summary[name]["total"]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_run_folder(run, folder):
    result = run()
    expected = {"summary.json", "results.jsonl", "report.html", "counterfactuals.csv"}
    assert {path.name for path in folder.iterdir()} == expected
    assert json.loads((folder / "summary.json").read_text()) == result.summary
    assert result.summary["complete"] and result.passed
    assert result.summary["statuses"] == {"flipped": 3, "not_flipped": 1, "skipped": 1, "error": 0}
    assert counts(result, "accuracy") == (2, 4)  # The empty row has a label, and no grade.
    assert counts(result, "corrected_rate") == (1, 1)


def test_a_second_run_searches_nothing_and_ends_the_same(run, folder):
    run()
    first, model = files_in(folder), Lexicon()
    run(model)
    assert files_in(folder) == first
    assert model.texts.count("the good film") == 1  # to see that it still flips


def test_a_longer_run_that_is_interrupted_leaves_the_finished_one_and_resumes(run, folder):
    def interrupted(texts):
        if "okay plot" in texts and not interrupted.is_over:
            raise KeyboardInterrupt
        return model(texts)

    model, interrupted.is_over = Lexicon(), False
    assert run(interrupted, search_rows=1).summary["complete"]
    before = files_in(folder)
    with pytest.raises(KeyboardInterrupt):
        run(interrupted)
    assert files_in(folder) == before
    interrupted.is_over, searched = True, list(read_records(folder / ".draft/results.jsonl"))
    assert run(interrupted).summary["statuses"]["flipped"] == 3
    assert list(read_records(folder / "results.jsonl"))[:2] == searched and len(searched) == 2


def test_rows_beyond_the_limit_are_predicted_and_can_be_searched_later(run, folder):
    for limit, flips in ((0, 0), (1, 1), (None, 3)):
        result = run(search_rows=limit)
        records = list(read_records(folder / "results.jsonl"))
        assert sum(record.flipped for record in records) == flips and len(records) == len(TEXTS)
        assert counts(result, "accuracy") == (2, 4)
        assert ("--search-rows" in (records[2].reason or "")) is (limit is not None)
    assert result.summary["classes"]["negative"]["recall"] == {"count": 1, "total": 2, "share": 0.5}


def test_findings_are_written_before_the_search(run, folder):
    def interrupted(texts):
        if "the good film" in texts:
            raise KeyboardInterrupt
        return Lexicon()(texts)

    with pytest.raises(KeyboardInterrupt):
        run(
            interrupted, checks="leak", train=pandas.DataFrame({"text": TEXTS[:2], "label": LABELS})
        )
    early = json.loads((folder / "summary.json").read_text())
    assert not early["complete"] and early["findings"][0]["rows"] == [0, 1]
    assert "The search has not finished" in (folder / "report.html").read_text()


def aspects(texts):
    return [{"service": 0.1, "food": 0.9 if "tasty" in text else 0.2} for text in texts]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"service": [0, 1], "food": [1, 0]}, {"label_column": "food"}),
        ({"service": [0, 1], "food": [True, False]}, {"target": "food"}),
        ({"labels": [["service", "food"], []]}, {"target": "food"}),
        ({"labels": ["['food']", "service"]}, {"target": "food"}),
        ({"labels": [[0, 1], [1, 0]]}, {"target": "food"}),
    ],
)
def test_the_gold_labels_of_a_multi_label_model(run, columns, options):
    rows = pandas.DataFrame({"text": ["tasty soup", "slow waiter"], **columns})
    result = run(aspects, rows, label_names=None, multi_label=True, search_rows=0, **options)
    assert result.summary["flip_label"] == "food" and counts(result, "accuracy") == (2, 2)


def colours(texts):
    """Left alone, a search prefers green to blue."""
    table = {"red": [0.8, 0.1, 0.1], "green": [0.02, 0.96, 0.02], "blue": [0.3, 0.1, 0.6]}
    return np.array([table.get(text.split()[-1], table["red"]) for text in texts])


def test_a_misclassified_row_gets_a_search_aimed_at_its_gold_label(run, folder):
    texts, names = ["one red", "two red", "three red"], ["R", "G", "B"]
    for _ in ("searched", "resumed"):
        result = run(colours, texts, labels=["R", "G", "B"], label_names=names)
        assert counts(result, "corrected_rate") == (2, 2)
        assert [item.row for item in read_records(folder / "corrections" / "2.jsonl")] == [2]
    with open(folder / "counterfactuals.csv", encoding="utf-8-sig") as file:
        lines = [(line["kind"], line["counterfactual_text"]) for line in csv.DictReader(file)]
    assert lines[-2:] == [("flip", "three green"), ("correction", "three blue")]


def test_a_judge_can_be_added_changed_and_dropped(run):
    run()
    likes_okay = Lexicon(WEIGHTS | {"okay": 1})
    result = run(judge=likes_okay, thresholds={"max_disputed_rate": 0.3})
    assert counts(result, "disputed_rate") == (1, 3) and not result.passed
    assert "Flips that the judge disputes" in result.report.read_text()
    assert counts(run(judge=Lexicon()), "disputed_rate") == (0, 3)
    assert counts(run(), "disputed_rate") == (0, 0)


def test_a_named_judge_resumes_past_a_torn_line(run, folder, tiny_classifier):
    run(judge=tiny_classifier)
    first, second, third = (folder / "judge.jsonl").read_text().splitlines(keepends=True)
    marked = json.dumps(json.loads(first) | {"label": "kept"}) + "\n"
    (folder / "judge.jsonl").write_text(marked + second[:10])
    (folder / "summary.json").write_text('{"kind": "audit", "complete": false}')
    run(judge=tiny_classifier)
    assert (folder / "judge.jsonl").read_text() == marked + second + third


def fails_on_cast(texts):
    if any("cast" in text for text in texts):
        raise RuntimeError("no casts")
    return Lexicon()(texts)


def test_failed_rows_do_not_slip_through_a_gate(run):
    result = run(fails_on_cast, thresholds={"max_flip_rate": 1})
    assert [gate.name for gate in result.gates if not gate.passed] == ["max_error_rate"]
    assert run(fails_on_cast, thresholds={"max_flip_rate": 1, "max_error_rate": 0.2}).passed


@pytest.mark.parametrize("name", ["report.html", "summary.json", "notes.txt"])
def test_foreign_files_are_left_alone(run, folder, name):
    folder.mkdir()
    (folder / name).write_text("mine")
    with pytest.raises(UsageError, match="`overwrite=True`"):
        run()
    assert files_in(folder) == {name: b"mine"}


def test_another_run_is_replaced_only_on_request(run, folder):
    run(judge=Lexicon())
    (folder / "notes.txt").write_text("mine")
    before = files_in(folder)
    for change in ({"seed": 1}, {"texts": ["other text"]}):
        with pytest.raises(UsageError, match="`overwrite=True`"):
            run(**change)
        assert files_in(folder) == before
    assert run(texts=["other text"], overwrite=True).summary["rows"] == 1
    assert files_in(folder).keys() == before.keys() - {"judge.jsonl"}


def test_an_audit_does_not_replace_its_own_input(run, folder):
    run()
    (folder / "counterfactuals.csv").write_text("text\ngreat cast\n")
    with pytest.raises(UsageError, match="replace the input"):
        run(texts=folder / "counterfactuals.csv", overwrite=True)


def test_kinds_of_data(run):
    for texts in (iter(["great cast", ""]), pandas.Series(["great cast", None], index=[7, 3])):
        statuses = run(texts=texts).summary["statuses"]
        assert (statuses["flipped"], statuses["skipped"]) == (1, 1)
    assert run(texts=[("a film", "great cast")], overwrite=True).summary["statuses"]["flipped"] == 1


@pytest.mark.parametrize(
    "options, message",
    [
        ({"texts": []}, "no texts"),
        ({"texts": ["a"], "text_column": "text"}, "go with a table"),
        ({"checks": "shortcuts"}, "Did you mean 'shortcut'"),
        ({"fail_on": "identity"}, "needs that check"),
        ({"texts": ["a", ("b", "c")]}, "only pairs"),
        ({"labels": [0]}, "5 texts and 1 labels"),
        ({"labels": None, "thresholds": {"min_accuracy": 1}}, "needs gold labels"),
        ({"labels": None, "thresholds": {"min_recall": 1}}, "needs gold labels"),
        ({"labels": [1, 2, 1, 2, 1]}, "do not count from 0"),
        ({"checks": "leak", "fail_on": "leak"}, "needs the training rows"),
        ({"search_rows": -1}, "whole number from 0"),
        ({"thresholds": {"max_disputed_rate": 0}}, "needs `judge=`"),
        ({"thresholds": {"max_changed_rate": 0}}, "is for a replay"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(run, folder, options, message):
    with pytest.raises(UsageError, match=message):
        run(**options)
    assert not folder.exists()


@pytest.fixture
def replay_with(run, folder, tmp_path):
    run(judge=Lexicon(WEIGHTS | {"good": 0}))

    def replay_with(model, names=LABELS, output=tmp_path / "replay", overwrite=False, **limits):
        source = ModelSource(model, label_names=names)
        result = replay(source, folder, output, thresholds=limits, overwrite=overwrite)
        lines = (output / "replay.jsonl").read_text().splitlines()
        return result, [json.loads(line)["outcome"] for line in lines]

    return replay_with


def test_a_replay_shows_what_changed(replay_with, folder):
    before = files_in(folder)
    result, outcomes = replay_with(Lexicon(WEIGHTS | {"bad": 2, "fine": 0}), max_changed_rate=0.2)
    assert outcomes == ["still_flips", "no_longer_flips", "label_changed", "same_label", "skipped"]
    assert counts(result, "changed_rate") == (1, 4) and not result.passed
    assert counts(result, "flip_rate") == (1, 2)
    assert counts(result, "disputed_rate") == (1, 1)
    assert (counts(result, "stored_accuracy"), counts(result, "accuracy")) == ((2, 4), (3, 4))
    assert files_in(folder) == before


def test_a_replay_matches_labels_by_name(replay_with):
    def reversed_classes(texts):
        return Lexicon()(texts)[:, ::-1]

    _, outcomes = replay_with(reversed_classes, ["POSITIVE", "NEGATIVE"])
    assert outcomes == [*["still_flips"] * 3, "same_label", "skipped"]
    with pytest.raises(UsageError, match="`label_names=`"):
        replay_with(Lexicon(), ["no", "yes"])


def test_a_replay_goes_on_past_a_row_that_fails(replay_with):
    result, outcomes = replay_with(fails_on_cast, max_changed_rate=0)
    assert outcomes[:3] == ["still_flips", "error", "still_flips"]
    assert not result.passed


def test_a_replay_overwrites_nothing_unasked(replay_with, folder):
    assert replay_with(Lexicon()) == replay_with(Lexicon())
    with pytest.raises(UsageError, match="another replay"):
        replay_with(Lexicon({}))
    assert "label_changed" in replay_with(Lexicon({}), overwrite=True)[1]
    with pytest.raises(UsageError, match="other than the stored run"):
        replay_with(Lexicon(), output=folder, overwrite=True)


def test_a_replay_resumes(replay_with, tmp_path):
    whole, _ = replay_with(Lexicon())
    log = tmp_path / "replay" / "replay.jsonl"
    lines = log.read_bytes()
    log.write_bytes(lines[: len(lines) // 2])
    log.with_name("summary.json").write_text('{"kind": "replay", "complete": false}')
    with pytest.raises(UsageError, match="another replay"):
        replay_with(Lexicon({}))
    assert replay_with(Lexicon())[0] == whole and log.read_bytes() == lines


def test_the_command(tiny_classifier, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("text,label\nthe film was great,1\nan awful plot,0\n")
    command = ["audit", "--model", tiny_classifier, "--output"]
    search = [*command, "v1", "--input", "in.csv", "--recipe", "hotflip-cf", "--checks", "none"]
    assert main(search) == 0
    assert "Flipped: 100.0% (2 of 2)" in capsys.readouterr().out
    assert main([*search, "--max-flip-rate", "0.5"]) == 1
    assert "FAILED: Flip rate is 100.0% (2 of 2)" in capsys.readouterr().out
    assert main([*command, "v2", "--replay", "v1", "--max-changed-rate", "0"]) == 0
    assert "Label changed: 0.0% (0 of 2)" in capsys.readouterr().out
    (tmp_path / "broken.csv").write_text("text,label\nan,extra,cell\n")
    for arguments, message in [
        (["v3"], "Give --input"),
        (["v3", "--replay", "v1", "--limit", "1"], "Drop --limit"),
        (["v3", *search[5:], "--no-worse"], "with --replay"),
        (["v3", "--replay", "v2"], "not an audit"),
        (["v2", *search[5:]], "another replay"),
        (["v3", "--input", "broken.csv", "--recipe", "hotflip-cf"], "Every row failed"),
        (["v1", "--replay", "v3", "--overwrite"], "holds an audit"),
    ]:
        assert main([*command, *arguments]) == 2
        assert message in capsys.readouterr().err
