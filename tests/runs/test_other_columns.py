"""`explain` edits the text of a model that also reads other columns."""

import json

import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from toys import Lexicon

from textattack_cf import UsageError, explain, explain_all, read_records
from textattack_cf.cli import main

FRAME = pd.DataFrame(
    {
        "text": ["the film is good", "the film is good", "the plot is bad"],
        "plan": ["pro", "free", "pro"],
        "price": [0.5, 2.25, 0.0],
        "id": [7, 8, 9],
    }
)
MODEL_FILE = """
from toys import Lexicon

def model(frame):
    assert frame.price.dtype == float and frame.id.dtype == int
    return Lexicon()(list(frame.text + frame.plan.map({"pro": "", "free": " bad"})))
"""


@pytest.fixture
def small(tiny_masked_lm):
    return {"masked_lm": tiny_masked_lm}


def test_each_flip_holds_with_its_own_rows_cells(small, caplog):
    train = pd.DataFrame(
        [
            {"text": f"the film is {word}", "plan": plan, "price": price, "id": 0}
            for word in ("good", "bad", "great", "awful")
            for plan in ("pro", "free")
            for price in (0.0, 3.0)
        ]
    )
    columns = (CountVectorizer(), "text"), (OneHotEncoder(), ["plan"]), ("passthrough", ["price"])
    model = make_pipeline(make_column_transformer(*columns), LogisticRegression(C=10))
    model.fit(
        train,
        train.text.str.contains("great") | train.text.str.contains("good") & (train.plan == "pro"),
    )
    results = explain_all(FRAME, model, **small)
    assert [result.original_label for result in results] == ["True", "False", "False"]
    assert all(result.flipped for result in results)
    edited = FRAME.assign(text=[result.counterfactual["text"] for result in results])
    found = [result.counterfactual_probabilities["True"] for result in results]
    assert found == pytest.approx(model.predict_proba(edited)[:, 1], abs=1e-6)
    assert [result.cells for result in results] == FRAME[["plan", "price"]].to_dict("records")
    assert "Going on without" not in caplog.text

    for row, result in enumerate(results):
        assert explain(FRAME.iloc[row], model, **small).edits == result.edits
    with pytest.raises(UsageError, match="reads the columns text, plan, price"):
        explain("the film is good", model, **small)


def test_a_run_on_a_file_keeps_the_cells_and_resumes_only_with_the_same(
    small, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text(MODEL_FILE)
    FRAME.assign(label=1).to_csv("rows.csv", index=False)
    command = [
        "explain",
        "--model-from-file",
        "model.py",
        "--input",
        "rows.csv",
        "--output",
        "out.jsonl",
    ]
    command += ["--recipe", f"fluent-flip^masked_lm={small['masked_lm']}"]
    assert main([*command, "--limit", "2"]) == main(command) == 0
    assert [record.original_label for record in read_records("out.jsonl")] == ["1", "0", "0"]
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert first["cells"] == {"plan": "pro", "price": 0.5, "id": 7}
    assert (
        main(
            [
                "score",
                "out.jsonl",
                "--model-from-file",
                "model.py",
                "--perplexity-model",
                "none",
                "--sentence-model",
                "none",
            ]
        )
        == 0
    )

    FRAME.assign(label=1, price=9.5).to_csv("rows.csv", index=False)
    assert main(command) == 2
    assert "row 0 differs" in capsys.readouterr().err


def test_a_model_of_texts_stores_no_other_cell(small):
    (result,) = explain_all(FRAME[:1], Lexicon(), **small)
    assert result.flipped
    assert "cells" not in result.to_dict()


def test_rows_that_share_a_text_are_told_apart_when_looking_ahead(editor):
    def model(frame):
        return Lexicon()(list(frame.text + frame.plan.map({"pro": "", "free": " bad"})))

    results = explain_all(FRAME, model, "fizle-naive")
    assert [result.original_label for result in results] == ["1", "0", "0"]


def test_one_row_of_a_table_is_aimed_at_its_own_label(small):
    for row in (FRAME.assign(label=0).iloc[0], {"text": "the film is good", "label": "0"}):
        result = explain(row, Lexicon(), target="gold", **small)
        assert (result.gold_label, result.counterfactual_label) == ("0", "0")
