import pickle

import pytest

from textattack_cf.errors import UsageError
from textattack_cf.text.labels import ClassNumber, check_numbering, gold_label, renamed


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


@pytest.mark.parametrize(
    ("typed", "names", "expected"),
    [
        ("1", ["1.0", "2.0"], "1.0"),
        ("2", ["1.0", "2.0"], "2.0"),
        ("0", ["1.0", "2.0"], "0"),
        ("True", ["0", "1"], "1"),
        ("0", ["False", "True"], "False"),
        ("negative", ["negative ", "positive"], "negative "),
        ("0", ["-1", "1"], "0"),
    ],
)
def test_a_class_as_a_model_spells_it(typed, names, expected):
    assert gold_label(typed, names) == expected


def test_numbers_that_do_not_count_from_zero_are_refused_for_named_classes():
    for typed in (["1", "2"], ["-1", "1.0"]):
        with pytest.raises(UsageError, match="do not count from 0"):
            check_numbering(typed, ["bad", "good"])
    assert check_numbering(["0", "1", "-1", None], ["bad", "good"]) is None
    assert check_numbering(["1", "2", "3"], ["1", "2"]) is None


def test_a_models_own_classes_in_another_order_are_matched_by_name():
    assert renamed(["ham", "spam"], ["Spam", "Ham"]) == ["Ham", "Spam"]
    assert renamed(["0", "1"], ["spam", "ham"]) == ["spam", "ham"]
    assert renamed(["0", "1"], None) == ["0", "1"]
