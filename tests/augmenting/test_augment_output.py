import csv
import io
import json

import pytest

from textattack_cf.augmenting.output import NewRow, spellings, write_csv, write_jsonl

ROWS = [NewRow({"review": "=1+1 is dull"}, "-1", 0), NewRow({"review": 'Fine,\n"né"'}, "+", 7)]


def test_a_formula_is_defused_and_a_signed_label_is_not():
    file = io.StringIO(newline="")
    write_csv(file, ["review", "mood"], ROWS)
    assert list(csv.reader(io.StringIO(file.getvalue(), newline=""))) == [
        ["review", "mood", "source_row"],
        ["'=1+1 is dull", "-1", "0"],
        ['Fine,\n"né"', "+", "7"],
    ]


def test_jsonl_keeps_every_text_exactly():
    file = io.StringIO()
    write_jsonl(file, ["review", "mood"], ROWS)
    first = json.loads(file.getvalue().splitlines()[0])
    assert first == {"review": "=1+1 is dull", "mood": "-1", "source_row": 0}


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        (["positive", None, "Negative", "negative"], ["Negative", "positive"]),
        (["1"], ["0", "1"]),
        ([None], ["NEGATIVE", "POSITIVE"]),
    ],
)
def test_labels_are_spelt_as_in_the_input(typed, spelt):
    assert list(spellings(typed, ["NEGATIVE", "POSITIVE"]).values()) == spelt
