import re

import datasets
import numpy as np
import pandas as pd

from textattack_cf import audit

PHRASES = ["the room is great", "the room is awful", "he said it is fine", "John is not here"]


def test_every_edit_of_a_row_reaches_the_model_with_that_rows_cells(tmp_path):
    texts = [f"{PHRASES[n % 4]} today row{n}" for n in range(60)]
    rows = pd.DataFrame({"text": texts, "number": range(60), "label": ["good", "bad"] * 30})
    seen = []

    def model(frame):
        seen.extend(zip(frame["text"], frame["number"], strict=True))
        is_bad = (frame["number"] % 2 == 1) | frame["text"].str.contains("awful")
        return np.column_stack([0.9 - 0.8 * is_bad, 0.1 + 0.8 * is_bad])

    options = {"checks": "shortcut,identity,blind_spot,slice", "search_rows": 0, "forbid": "today"}
    result = audit(model, rows, tmp_path, label_names=["good", "bad"], **options)
    edits = [(text, number) for text, number in seen if text not in texts and "the room" in text]
    own = [(re.findall(r"row(\d+)", text), str(number)) for text, number in edits]
    assert len(own) > 100
    assert [pair for pair in own if len(pair[0]) == 1 and pair[0] != [pair[1]]] == []
    turning = {entry["term"] for entry in result.summary["reliance"] if entry["rate"]["count"]}
    assert turning == {"the room is awful"}


def test_the_training_rows_of_a_data_set_are_its_training_split(tmp_path):
    def split(*texts):
        return datasets.Dataset.from_dict({"text": texts, "label": ["good", "bad"]})

    data = datasets.DatasetDict(train=split("so fine", "so poor"), validation=split(*PHRASES[:2]))

    def model(texts):
        return [[0.1, 0.9] if "awful" in text else [0.9, 0.1] for text in texts]

    options = {"checks": "leak", "fail_on": "leak", "search_rows": 0}
    assert audit(model, data, tmp_path, train=data, label_names=["good", "bad"], **options).passed
