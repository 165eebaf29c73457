import csv
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pandas as pd
import pytest
from flawed import GOLD, NAMES, TEXTS, model

from textattack_cf import UsageError, augment
from textattack_cf.cli import main


def true_labels(texts):
    return [NAMES[at] for at in model()(list(texts)).argmax(axis=1)]


def test_contrasts_need_no_model_and_keep_the_frames_columns_labels_and_index():
    frame = pd.DataFrame({"review": TEXTS[:2] + TEXTS[4:6], "stars": [1, 1, 0, 0]}, index=[*"wxyz"])
    new = augment(frame, label_column="stars", label_names=NAMES, reader=model())
    assert list(new.columns) == ["review", "stars", "source_row"]
    assert new["source_row"].tolist() == [*"wxyz"] and new["stars"].tolist() == [0, 0, 1, 1]
    assert true_labels(new["review"]) == ["negative", "negative", "positive", "positive"]


def test_a_row_whose_label_the_reader_does_not_see_gives_none():
    new = augment([TEXTS[0], TEXTS[4]], labels=["positive"] * 2, label_names=NAMES, reader=model())
    assert new["source_row"].tolist() == [0]


def test_the_command_resumes_and_leaves_an_edited_file_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reader.py").write_text("import flawed\nmodel = flawed.model()\n")
    lines = ["Text;Label", f"{TEXTS[0]};Positive", ";", f"{TEXTS[4]};Negative", f"{TEXTS[5]};"]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    command = ["augment", "--input", "in.csv", "--output", "out.csv", "--reader", "reader.py"]
    assert main(command) == 0
    first = (tmp_path / "out.csv").read_text()
    header, *rows = csv.reader(first.splitlines())
    assert header == ["Text", "Label", "source_row"]
    assert [row[1:] for row in rows] == [["Negative", "0"], ["Positive", "1"]]
    assert main(command) == 0 and (tmp_path / "out.csv").read_text() == first
    (tmp_path / "out.csv").write_text(first + "mine,Positive,\n")
    assert main(command) == 2 and "was edited" in capsys.readouterr().err
    assert "mine" in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"labels": None}, "at least two labels"),
        ({"only": "repairs"}, "need a `model=`"),
        ({"only": "both"}, "contrasts"),
        ({"output": "rows.docx"}, r"\.csv"),
    ],
)
def test_mistakes(options, said):
    with pytest.raises(UsageError, match=said):
        augment(TEXTS, **{"labels": GOLD} | options)


def test_a_chat_server_that_fails_on_every_row_is_an_error_and_no_empty_file(tmp_path, monkeypatch):
    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(500)

    with ThreadingHTTPServer(("127.0.0.1", 0), Failing) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        options = {"labels": GOLD[3:5], "reader": model(), "llm": "some-model", "retries": 0}
        with pytest.raises(UsageError, match=r"2 of 2 rows failed .*500"):
            augment(TEXTS[3:5], tmp_path / "out.jsonl", **options)
        server.shutdown()
    assert not (tmp_path / "out.jsonl").exists()


def test_a_reader_that_fails_on_every_row_is_an_error_and_no_empty_file(tmp_path):
    def reader(texts):
        return model()(texts) * [[float("nan") if text in TEXTS else 1] for text in texts]

    with pytest.raises(UsageError, match="reader fails on all"):
        augment(TEXTS, tmp_path / "out.jsonl", labels=GOLD, label_names=NAMES, reader=reader)
    assert not (tmp_path / "out.jsonl").exists()


def test_a_long_text_gets_no_contrast_unless_that_is_asked_for(caplog):
    rows = pd.DataFrame({"text": ["The cast is good." + " We went in May." * 20]})
    options = {"labels": ["positive"], "label_names": NAMES, "reader": model()}
    assert augment(rows["text"], **options).empty and "over 300 characters" in caplog.text
    assert augment(rows["text"], longest_text=1000, **options)["label"].tolist() == ["negative"]
