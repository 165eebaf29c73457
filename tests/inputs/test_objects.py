import datasets
import numpy as np
import pandas as pd
import pytest

from textattack_cf import UsageError
from textattack_cf.inputs.objects import as_rows

TEXTS, LABELS = ["a bad film", "a fine cast"], [0, 1]
FRAME = pd.DataFrame({"id": [7, 8], "text": TEXTS, "label": LABELS}, index=["x", "y"])


def read(*args, **keywords):
    return [(row.index, row.fields, row.label) for row in as_rows(*args, **keywords)]


@pytest.mark.parametrize(
    ("data", "keywords"),
    [
        (FRAME, {}),
        (FRAME.astype({"label": "Float64", "text": "string"}), {}),
        (FRAME.rename(columns={"label": "y"}), {"text_column": "text", "label_column": "y"}),
        (FRAME.to_dict("records"), {}),
        (FRAME[["text", "label"]].astype(str).to_dict("records"), {}),
        (FRAME.to_dict("list"), {}),
        (datasets.Dataset.from_pandas(FRAME), {}),
        (datasets.Dataset.from_pandas(FRAME)["text"], {"labels": LABELS}),
        (FRAME["text"], {"labels": FRAME["label"]}),
        (np.array(TEXTS), {"labels": np.array(LABELS)}),
        (iter(TEXTS), {"labels": iter(LABELS)}),
    ],
)
def test_every_container_gives_the_same_rows(data, keywords):
    assert read(data, **keywords) == [(0, {"text": TEXTS[0]}, "0"), (1, {"text": TEXTS[1]}, "1")]


def test_a_path_and_its_rows_pass_through(tmp_path):
    FRAME.to_csv(tmp_path / "in.csv", index=False)
    rows = as_rows(tmp_path / "in.csv")
    assert rows.name == str(tmp_path / "in.csv")
    assert read(rows) == read(list(rows)) == read(FRAME)


def test_two_texts_are_a_pair_but_a_text_and_its_tag_are_not():
    pair = {"title": "Too long", "body": "It drags on"}
    assert read([pair]) == [(0, pair, None)]
    assert read(pd.DataFrame([pair]), ["title", "body"]) == [(0, pair, None)]
    assert read(np.array([["a b", "c"]])) == [(0, {"text": "a b", "text_pair": "c"}, None)]
    assert read([{"text": "It drags on", "mood": "bad"}]) == [(0, {"text": "It drags on"}, None)]


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_a_missing_text_is_empty_and_a_missing_label_is_none(missing):
    expected = [(0, {"text": "bad"}, None), (1, {"text": ""}, "1")]
    assert read(["bad", missing], labels=[missing, 1]) == expected
    assert read([{"text": "bad", "label": missing}, {"text": missing, "label": 1}]) == expected


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        ([], {}, "no texts"),
        (7, {}, "Cannot read a int"),
        ([1, 2], {}, "must be a text"),
        (["a", ("b", "c")], {}, "only texts, or only pairs"),
        ({"text": "a film"}, {}, "a list for each column"),
        (TEXTS, {"labels": [1]}, "2 texts and 1 labels"),
        (TEXTS, {"text_column": "text"}, "go with a table"),
        (FRAME, {"labels": "label"}, "`label_column=`"),
        (FRAME, {"text_column": "txet"}, "Did you mean 'text'"),
        (pd.DataFrame({"a": TEXTS, "b": TEXTS}), {}, "`text_column=`"),
    ],
)
def test_a_mistake_names_its_cause(data, keywords, message):
    with pytest.raises(UsageError, match=message):
        as_rows(data, **keywords)
