"""Long runs: failing rows, limits, resuming, and refusing to mix."""

import json
import time
from dataclasses import replace
from functools import partial

import pytest
from own_recipes import Opposites, OppositesOptions
from toys import Lexicon, thresholded

from textattack_cf import Explanation, UsageError, explain, explain_all, read_records
from textattack_cf.cli import main
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.runs.job import Job
from textattack_cf.runs.result_files import Results, reclassified
from textattack_cf.runs.resume_check import differences
from textattack_cf.runs.run import run_to_file
from textattack_cf.text.words import MAX_CHARACTERS

TEXTS = ["a bad film", "the plot is great", "", "it is dull and slow", "a fine cast", "awful"]
ROWS = [Row(index, {"text": text}, str(index % 2)) for index, text in enumerate(TEXTS)]


class Faulty(Lexicon):
    def __init__(self, word=None, fault=None):
        super().__init__()
        self.word, self.fault = word, fault

    def __call__(self, texts):
        if self.word in texts:
            self.fault()
        return super().__call__(texts)


def raising(error):
    def fault():
        raise error

    return fault


@pytest.fixture
def quick(tiny_masked_lm):
    return {"masked_lm": tiny_masked_lm}


@pytest.fixture
def run():
    def run(path, model=None, rows=ROWS, overwrite=False, recipe=Opposites, **options):
        job = Job.create(ModelSource(model or Faulty()), recipe, **options)
        run_to_file(job, rows, path, overwrite=overwrite)
        return [replace(record, seconds=0) for record in read_records(path)]

    return run


def test_a_failing_row_is_recorded_and_the_run_goes_on(run, tmp_path):
    rows = [*ROWS, Row(6, {"text": ""}, problem="Line 8 is not JSON."), Row(7, {"text": "bad"})]
    records = run(tmp_path / "out.jsonl", Faulty(TEXTS[1], raising(KeyError("oops"))), rows)
    assert [record.row for record in records] == list(range(8))
    assert [record.status for record in records[:3]] == ["flipped", "error", "skipped"]
    assert [record.status for record in records[6:]] == ["error", "flipped"]
    assert "oops" in records[1].reason


def test_an_interrupted_run_resumes_without_redoing_rows(run, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "out.jsonl", Faulty(TEXTS[3], raising(KeyboardInterrupt())))
    kept = (tmp_path / "out.jsonl").read_bytes()
    assert kept.count(b"\n") == 3
    assert run(tmp_path / "out.jsonl") == run(tmp_path / "undisturbed.jsonl")
    assert (tmp_path / "out.jsonl").read_bytes().startswith(kept)


@pytest.mark.parametrize("share", [0, 0.001, 0.1, 0.5, 0.9999])
def test_a_file_cut_off_anywhere_resumes(run, tmp_path, share):
    path = tmp_path / "out.jsonl"
    whole = run(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert run(path) == whole


def test_a_full_disk_keeps_the_rows_and_resumes(run, tmp_path):
    resource = pytest.importorskip("resource")
    whole, path = run(tmp_path / "undisturbed.jsonl"), tmp_path / "out.jsonl"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100, limits[1]))

    try:
        with pytest.raises(UsageError, match="finished rows are kept"):
            run(path, Faulty(TEXTS[3], fill_disk))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run(path) == whole


def retrained():
    model = Faulty()
    model.weights = {"bad": 1}
    return model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"rows": ROWS[:2]}, "more rows"),
        ({"rows": [replace(ROWS[0], fields={"text": "other"}), *ROWS[1:]]}, "row 0 differs"),
        ({"rows": [replace(ROWS[0], label="1"), *ROWS[1:]]}, "row 0 differs"),
        ({"model": retrained()}, "answers differently"),
    ],
)
def test_another_run_is_refused_unless_asked_to_overwrite(run, tmp_path, change, message):
    path = tmp_path / "out.jsonl"
    run(path)
    before = path.read_bytes()
    with pytest.raises(UsageError, match=f"{message}.*`overwrite=True`"):
        run(path, **change)
    assert path.read_bytes() == before
    assert run(path, overwrite=True, **change) == run(tmp_path / "fresh.jsonl", **change)


@pytest.mark.parametrize("content", ["my notes", "my notes\n", '{"text": "mine"}\n'])
def test_a_foreign_file_is_never_touched(run, tmp_path, content):
    (tmp_path / "out.jsonl").write_text(content)
    with pytest.raises(UsageError, match="something else"):
        run(tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == content


def test_failed_rows_are_tried_again_and_take_their_places(run, tmp_path):
    path = tmp_path / "out.jsonl"
    assert run(path, Faulty(TEXTS[1], raising(ConnectionError())))[1].status == "error"
    before, model = path.read_bytes().splitlines(), Faulty()
    assert run(path, model) == run(tmp_path / "undisturbed.jsonl")
    after = path.read_bytes().splitlines()
    assert [old == new for old, new in zip(before, after, strict=True)].count(False) == 1
    assert "great" not in model.texts  # The last row's edit was not tried again.


def test_rows_stored_with_other_line_ends_resume(run, tmp_path):
    started = run(tmp_path / "out.jsonl", rows=[Row(0, {"text": "bad\nfilm"})])
    assert run(tmp_path / "out.jsonl", rows=[Row(0, {"text": "bad\r\nfilm"})]) == started


def test_a_classifier_that_is_still_down_loses_nothing(run, tmp_path):
    path = tmp_path / "out.jsonl"
    run(path, rows=ROWS[:2])
    before = path.read_bytes()
    with pytest.raises(UsageError, match=r"answered before.*ConnectionError"):
        run(path, Faulty(TEXTS[0], raising(ConnectionError())))
    assert path.read_bytes() == before


def test_a_second_writer_is_refused_whatever_its_cache(run, tmp_path, monkeypatch):
    path, refusals = tmp_path / "out" / "out.jsonl", []

    def write_too():
        monkeypatch.setenv("TEXTATTACK_CF_CACHE", str(tmp_path / "other"))
        with pytest.raises(UsageError, match="Another run is writing") as refusal:
            run(tmp_path / "out" / ".." / "out" / "out.jsonl", overwrite=True)
        refusals.append(refusal)

    assert len(run(path, Faulty(TEXTS[3], write_too))) == len(ROWS)
    assert refusals
    assert list(path.parent.iterdir()) == [path]


def test_a_later_version_resumes_and_says_what_has_changed(run, tmp_path, monkeypatch, caplog):
    class LaterOptions(OppositesOptions):
        praise: str = "good"
        added: int = 1

    path = tmp_path / "out.jsonl"
    started = run(path, rows=ROWS[:2], seed=4)
    monkeypatch.setattr("textattack_cf.runs.job.VERSION", "9.0")
    monkeypatch.setattr(Opposites, "options_class", LaterOptions)
    for asked in ({}, {"seed": 4, "praise": "nice"}, {"seed": 4, "added": 2}):
        with pytest.raises(UsageError, match="other settings"):
            run(path, **asked)
    assert "another version" not in caplog.text
    whole = run(path, seed=4)
    assert whole[:2] == started
    assert whole[1].settings["version"] != whole[2].settings["version"] == "9.0"
    assert "is now '9.0'; praise was 'great', and is now 'good'" in caplog.text


@pytest.mark.parametrize(("then", "by_upgrade"), [(1000, True), (50, False)])
def test_a_record_without_a_version_is_held_to_the_first_defaults(then, by_upgrade):
    stored = {"recipe": "fluent-flip", "options": {"query_budget": then}}
    wanted = stored | {"version": "2", "options": {"query_budget": 5000}, "chosen": []}
    assert list(differences(stored, wanted)) == [
        ("version", "unrecorded", "2", True),
        ("query_budget", then, 5000, by_upgrade),
    ]


def test_a_run_that_chose_an_option_which_is_now_deleted_resumes(run, quick, tmp_path, caplog):
    path = tmp_path / "out.jsonl"
    run(path, rows=ROWS[:1], recipe="fluent-flip", **quick)
    record = json.loads(path.read_text())
    record["settings"]["options"]["fluency_lm"] = "my/model"
    record["settings"]["chosen"].append("fluency_lm")
    path.write_text(json.dumps(record) + "\n")
    kept, added = run(path, rows=ROWS[:2], recipe="fluent-flip", **quick)
    assert kept.settings["options"]["fluency_lm"] == "my/model"
    assert added.row == 1
    assert "fluency_lm was 'my/model', and is now None" in caplog.text


def test_a_row_does_not_depend_on_the_rows_before_it(run, quick, tmp_path):
    run = partial(run, recipe="fluent-flip", **quick)
    backwards = run(tmp_path / "backwards.jsonl", rows=ROWS[::-1])
    assert backwards == run(tmp_path / "forwards.jsonl")


def test_a_text_past_the_limit_never_reaches_the_model(quick):
    model = Lexicon()
    result = explain("bad " * MAX_CHARACTERS, model, **quick)
    assert (result.status, model.texts) == ("skipped", [])
    assert "limit is 20,000" in result.reason


def test_the_time_limit_ends_a_search(quick):
    result = explain(
        "a bad film", Faulty("a bad film", lambda: time.sleep(0.1)), time_limit=0.05, **quick
    )
    assert (result.status, result.queries) == ("not_flipped", 1)
    assert "time limit" in result.reason


def test_the_time_limit_interrupts_a_model_that_hangs(quick):
    result = explain(
        "a bad film", Faulty("a bad film", lambda: time.sleep(600)), time_limit=0.01, **quick
    )
    assert result.status == "error"
    assert "time limit" in result.reason


def test_a_record_survives_json_and_shows_markup_as_text(quick):
    result = explain("<b>bad</b> film", Lexicon(), num_counterfactuals=2, **quick)
    assert len(result.alternatives) == 1
    assert Explanation.from_dict(json.loads(json.dumps(result.to_dict()))) == result
    assert "<b>" not in result._repr_html_()
    assert "<ins" in result._repr_html_()


def test_a_record_of_format_1_opens_whole():
    record = {
        "format_version": 1,
        "row": 4,
        "status": "flipped",
        "reason": None,
        "original": {"text": "bad"},
        "counterfactual": {"text": "good"},
        "original_label": "no",
        "counterfactual_label": "yes",
        "gold_label": "no",
        "original_probabilities": {"no": 0.9, "yes": 0.1},
        "counterfactual_probabilities": {"no": 0.2, "yes": 0.8},
        "edits": [{"field": "text", "start": 0, "end": 3, "text": "good"}],
        "alternatives": [],
        "notes": [],
        "queries": 7,
        "seconds": 0.1,
        "settings": {"recipe": "closs-eo"},
    }
    assert Explanation.from_dict(record).to_dict() == record | {"meaning": None, "change": None}
    read = Explanation.from_dict(record | {"meaning": "kept", "change": "contraction"})
    assert str(read).startswith("no (90.0%) -> yes (80.0%), meaning kept (contraction)\n")
    with pytest.raises(UsageError, match="Upgrade"):
        Explanation.from_dict(record | {"format_version": 2})


def test_the_command_explains_a_text_a_pair_and_a_file(tiny_classifier, tmp_path, capsys):
    command = ["explain", "--model", tiny_classifier, "--recipe", "hotflip-cf"]
    assert main([*command, "a bad film"]) == 0
    assert "negative (" in capsys.readouterr().out
    assert main([*command, "a film", "it is bad", "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["original"]) == ["text", "text_pair"]

    source = tmp_path / "in.jsonl"
    source.write_text('{"text": "bad", "label": 0}\n{"text": "great", "label": "Positive"}\n')
    assert main([*command, "--input", str(source), "--output", str(tmp_path / "out.jsonl")]) == 0
    assert "2 flipped" in capsys.readouterr().out
    assert [r.gold_label for r in read_records(tmp_path / "out.jsonl")] == ["negative", "positive"]
    assert main([*command, "--input", str(source), "--output", str(source), "--overwrite"]) == 2
    assert source.read_text().startswith('{"text": "bad"')


def test_gold_labels_from_minus_one_are_not_taken_for_class_numbers(tmp_path, capsys):
    (tmp_path / "model.py").write_text("model = lambda texts: [[0.7, 0.2, 0.1]] * len(texts)")
    (tmp_path / "in.csv").write_text("text,label\nbad,-1\nso so,0\ngreat,1\n")
    command = ["explain", "--recipe", "deepwordbug", "--label-names", "negative,neutral,positive"]
    files = ["--model-from-file", tmp_path / "model.py", "--input", tmp_path / "in.csv"]
    assert main([*command, *map(str, files)]) == 2
    printed, error = capsys.readouterr()
    assert printed == ""
    assert "The labels -1, 0, 1 do not count from 0 to 2" in error


def test_a_model_with_its_own_threshold_resumes_and_is_rescored_alike(quick, tmp_path):
    path = tmp_path / "out.jsonl"
    first = explain_all(["film", "a film"], thresholded(), output=path, **quick)
    assert explain_all(["film", "a film"], thresholded(), output=path, **quick) == first
    stored = [replace(result, counterfactual={"text": "bad"}) for result in first]
    rescored = reclassified(Results(stored, ["0", "1"]), ModelSource(thresholded()).load())
    assert [result.status for result in rescored.explanations] == ["flipped"] * 2
