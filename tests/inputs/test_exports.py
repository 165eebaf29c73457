"""What Label Studio, Prodigy, doccano and fastText write, and fields inside records."""

import csv
import io
import json

import pytest

from textattack_cf import UsageError
from textattack_cf.inputs import open_input
from textattack_cf.inputs.objects import as_rows
from textattack_cf.text.cells import cells_of

ROWS = [("Awful room.", "bad"), ("Прекрасный вид, 很好", "хорошо"), ("لا تعليق", None)]


def annotation(flags=(), **answers):
    results = [
        {"from_name": tag, "to_name": "text", "type": "choices", "value": {"choices": choices}}
        for tag, choices in answers.items()
    ]
    return {"result": results, "was_cancelled": False, **dict.fromkeys(flags, True)}


def task(text, *annotations):
    guess = annotation(sentiment=["a model's guess"])
    data = {"text": text, "price": 2.5}
    return {"id": 1, "annotations": list(annotations), "predictions": [guess], "data": data}


def prodigy(text, answer, **more):
    return {"text": text, "_input_hash": -1, "_task_hash": 2, "answer": answer, **more}


OPTIONS = [{"id": "bad", "text": "Bad"}, {"id": "хорошо", "text": "Good"}]
RECORDS = {
    "Label Studio": [task(t, *[annotation(sentiment=[gold])] * bool(gold)) for t, gold in ROWS],
    "Prodigy, binary": [prodigy(t, "accept" if g else "reject", label=g or "bad") for t, g in ROWS],
    "Prodigy, choice": [
        prodigy(text, "accept" if gold else "ignore", options=OPTIONS, accept=[gold or "bad"])
        for text, gold in ROWS
    ],
    "doccano": [{"id": 1, "text": t, "label": [g] * bool(g), "Comments": []} for t, g in ROWS],
}
SAVED = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
}


def read(folder, name, content, *columns, **more):
    (folder / name).write_bytes(content.encode())
    return [
        (*row.fields.values(), row.label) for row in open_input(folder / name, *columns, **more)
    ]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("records", RECORDS.values(), ids=RECORDS)
def test_a_json_export_gives_texts_and_settled_labels(tmp_path, records, save):
    for order in (1, -1):
        items = [dict(list(record.items())[::order]) for record in records[::order]]
        lines = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)
        assert read(tmp_path, "a.jsonl", save(lines)) == ROWS[::order]
        for name in ("a.json", "no-suffix"):
            assert read(tmp_path, name, save(json.dumps(items, indent=2))) == ROWS[::order]


@pytest.mark.parametrize("records", RECORDS.values(), ids=RECORDS)
def test_an_export_that_is_already_in_memory(records):
    assert [(row.fields["text"], row.label) for row in as_rows(records)] == ROWS


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("form", ["__label__{1} {0}", "__label__{1}\t{0}", "{0} __label__{1}"])
def test_fasttext_lines(tmp_path, form, save):
    lines = "".join(f"{form.format(*row) if row[1] else row[0]}\n" for row in ROWS)
    for name in ("a.txt", "reviews.train", "no-suffix"):
        assert read(tmp_path, name, save(lines)) == ROWS


def test_lines_that_are_not_fasttexts(tmp_path):
    line = "__label__bad Awful room."
    assert read(tmp_path, "a.txt", line, format="txt") == [(line, None)]
    assert read(tmp_path, "a.txt", "label\ttext\n__label__a\tb c") == [("b c", "__label__a")]
    assert read(tmp_path, "a.txt", "Hi.\nIs __label__x bad?")[1] == ("Is __label__x bad?", None)


def test_several_labels_are_kept_for_a_multi_label_model(tmp_path):
    both, flat = ["noise", "price"], io.StringIO()
    csv.writer(flat).writerows([["text", "label"], ["Loud.", json.dumps({"choices": both})]])
    for name, content in [
        ("a.txt", "__label__noise __label__price Loud."),
        ("a.json", json.dumps([task("Loud.", annotation(topic=both))])),
        ("a.json", json.dumps([{"text": "Loud.", "label": {"choices": both}}])),
        ("a.csv", flat.getvalue()),
        ("a.jsonl", json.dumps(prodigy("Loud.", "accept", accept=both))),
    ]:
        assert read(tmp_path, name, content) == [("Loud.", None)]
        assert next(iter(open_input(tmp_path / name))).others["label"] == str(both)


def test_label_studio_takes_no_label_that_is_not_settled(tmp_path, caplog):
    good, bad = annotation(sentiment=["good"]), annotation(sentiment=["bad"])
    tasks = [
        task("agreed", good, good),
        task("disputed", good, bad),
        task("skipped", good, annotation(["was_cancelled"], sentiment=["bad"])),
        task("reviewed", good, annotation(["ground_truth"], sentiment=["bad"])),
    ]
    found = read(tmp_path, "a.json", json.dumps(tasks))
    assert [label for _, label in found] == ["good", None, "good", "bad"]
    assert "1 row(s) disagree on sentiment, the first being row 1" in caplog.text
    for columns in ([], ["data.text"]):
        row = next(iter(open_input(tmp_path / "a.json", columns)))
        assert (row.fields, row.others) == ({"text": "agreed"}, {"price": "2.5"})
        assert cells_of(row.fields).values == {"price": 2.5}


def test_label_studio_with_two_questions(tmp_path):
    content = json.dumps([task("Loud.", annotation(sentiment=["bad"], topic=["noise"]))])
    with pytest.raises(UsageError, match="several questions: sentiment, topic"):
        read(tmp_path, "a.json", content)
    for column in ("Topic", "annotations[].result[?from_name=='topic'].value.choices"):
        assert read(tmp_path, "a.json", content, [], column) == [("Loud.", "noise")]


def test_prodigys_answers_may_be_the_labels(tmp_path, caplog):
    tasks = [prodigy("Hi.", answer, label="spam") for answer in ("accept", "reject", "ignore")]
    labels = [label for _, label in read(tmp_path, "a.json", json.dumps(tasks), [], "answer")]
    assert labels == ["accept", "reject", None]
    labels = [label for _, label in read(tmp_path, "a.json", json.dumps(tasks), [], "label")]
    assert labels == ["spam", None, None]
    assert "2 row(s) were not accepted" in caplog.text


def test_any_nested_field_has_a_path(tmp_path):
    paths = ["data.text"], "annotations[].result[].value.choices"
    assert read(tmp_path, "a.json", json.dumps(RECORDS["Label Studio"]), *paths) == ROWS
    content = json.dumps({"письмо": {"the body": "Hi."}, "votes": [{"for": "a"}, {"for": "b"}]})
    assert read(tmp_path, "a.jsonl", content, "письмо.the body", "votes[1].for") == [("Hi.", "b")]
    with pytest.raises(UsageError, match=r"has a path, such as письмо\.the body"):
        read(tmp_path, "a.jsonl", content)
    for path, said in [("votes.for", "No record has"), ("votes[", "neither a column nor a path")]:
        with pytest.raises(UsageError, match=said):
            read(tmp_path, "a.jsonl", content, "письмо.the body", path)


@pytest.mark.parametrize("answer", ["ACCEPT", "accept.", " accept ", "ａｃｃｅｐｔ"])
def test_prodigys_answers_are_read_however_they_are_spelt(tmp_path, answer):
    tasks = [prodigy("Hi.", one, label="spam") for one in (answer, "reject")]
    assert read(tmp_path, "a.json", json.dumps(tasks)) == [("Hi.", "spam"), ("Hi.", None)]


def test_an_unknown_answer_gives_no_label_to_what_prodigy_rejected(tmp_path, caplog):
    tasks = [prodigy("Hi.", answer, label="spam") for answer in ("unsure", "accept", "reject")]
    labels = [label for _, label in read(tmp_path, "a.json", json.dumps(tasks))]
    assert labels == [None, "spam", None]
    assert "2 row(s) were not accepted" in caplog.text


def test_a_first_task_without_data_costs_one_row(tmp_path):
    tasks = [task("") | {"data": {}}, task("Loud.", annotation(sentiment=["bad"]))]
    assert read(tmp_path, "a.json", json.dumps(tasks)) == [("", None), ("Loud.", "bad")]


def test_a_tag_is_the_same_in_either_unicode_form(tmp_path):
    tasks = [task("Loud.", annotation(**{tag: ["bad"]})) for tag in ("th\u00e8me", "the\u0300me")]
    for column in (None, "the\u0300me"):
        assert read(tmp_path, "a.json", json.dumps(tasks), [], column) == [("Loud.", "bad")] * 2


def test_indented_json_below_a_comment_is_not_read_line_by_line(tmp_path):
    content = "// Exported on Friday\n" + json.dumps(RECORDS["Label Studio"], indent=2)
    with pytest.raises(UsageError, match="Line 1 is not JSON"):
        read(tmp_path, "a.json", content)


def test_a_fasttext_label_that_swallows_its_text_is_reported(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes("__label__very\xa0bad Loud.\n__label__bad\xa0Awful\xa0room.\n".encode())
    good, swallowed = open_input(path)
    assert (good.fields, good.label) == ({"text": "Loud."}, "very\xa0bad")
    assert "Line 2" in swallowed.problem and "no-break space" in swallowed.problem


def test_a_path_reaches_no_answer_that_does_not_count(tmp_path):
    skipped, overruled = annotation(["was_cancelled"], tag=["a"]), annotation(tag=["b"])
    tasks = [task("Hi.", skipped), task("Hi.", overruled, annotation(["ground_truth"], tag=["c"]))]
    path = "annotations[].result[].value.choices"
    assert read(tmp_path, "a.json", json.dumps(tasks), [], path) == [("Hi.", None), ("Hi.", "c")]
    tasks = [prodigy("Hi.", answer, accept=["a"]) for answer in ("reject", "accept")]
    for path in ("accept[0]", "Accept"):
        assert read(tmp_path, "a.json", json.dumps(tasks), [], path) == [
            ("Hi.", None),
            ("Hi.", "a"),
        ]


def test_another_question_does_not_replace_a_cell_of_the_data(tmp_path):
    asked = task("Loud.", annotation(sentiment="bad", price=["high"]))
    (tmp_path / "a.json").write_text(json.dumps([asked]))
    (row,) = open_input(tmp_path / "a.json", [], "sentiment")
    assert (row.label, cells_of(row.fields).values) == ("bad", {"price": 2.5})


def test_a_key_counts_however_late_it_first_appears(tmp_path):
    early = [{"text": "Hi."}] * 60
    content = json.dumps([*early, {"text": "Loud.", "label": "bad", "comment": "Room 4"}])
    assert read(tmp_path, "a.json", content)[-1] == ("Loud.", "bad")
    assert cells_of([*open_input(tmp_path / "a.json")][-1].fields).values == {"comment": "Room 4"}
    content = json.dumps([*early, prodigy("Loud.", "reject", label="good")])
    assert read(tmp_path, "a.json", content)[-1] == ("Loud.", None)
