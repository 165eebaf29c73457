import pickle

import pytest

from textattack_cf.text.labels import ClassNumber, gold_label


@pytest.mark.parametrize(
    ("classes", "names", "expected"),
    [
        ("positive negative", "NEGATIVE POSITIVE", "POSITIVE NEGATIVE"),
        ("neg pos", "positive negative", "negative positive"),
        ("neg pos", "LABEL_0 LABEL_1", "LABEL_0 LABEL_1"),
        ("spam ham", "not-spam spam", "spam not-spam"),
        (
            "entailment not_entailment",
            "contradiction entailment neutral",
            "entailment not_entailment",
        ),
    ],
)
def test_a_data_sets_classes_are_matched_by_name_and_then_in_order(classes, names, expected):
    labels = [pickle.loads(pickle.dumps(ClassNumber.of(n, classes.split()))) for n in (0, 1)]
    assert [gold_label(label, names.split()) for label in labels] == expected.split()


@pytest.mark.parametrize("typed", ["Positive.", " POSITIVE", "ｐｏｓｉｔｉｖｅ", "1", "1.0"])
def test_a_label_as_people_type_it(typed):
    assert gold_label(typed, ["negative", "positive"]) == "positive"
