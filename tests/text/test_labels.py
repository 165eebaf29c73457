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
        ("1 2", "0 1", "0 1"),
        ("2 1", "1 2", "2 1"),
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


STARS = ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]


@pytest.mark.parametrize(
    ("typed", "names", "expected"),
    [
        ("1", STARS, "1 star"),
        ("4.0", STARS, "4 stars"),
        ("0", STARS, "0"),
        ("1", ["LABEL_0", "LABEL_1"], "LABEL_1"),
        ("1", ["tier-1", "tier-2"], "tier-1"),
        ("−1", ["score -1", "score 1"], "score -1"),
        ("+1", ["-1", "0", "1"], "1"),
        ("1", ["1 star", "2 stars", "unrated"], "1 star"),
        ("2", ["w2", "top 40", "other"], "other"),
    ],
)
def test_a_number_means_the_class_that_holds_it_before_any_position(typed, names, expected):
    assert gold_label(typed, names) == expected


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("1 2", "bad good"),
        ("-1 1.0", "bad good"),
        ("0 1 2", "bad good"),
        ("-1 0 1", "bad fair good"),
        ("1 2", "bad fair good"),
    ],
)
def test_numbers_that_may_not_be_positions_are_refused_for_named_classes(typed, names):
    with pytest.raises(UsageError, match="do not count from 0"):
        check_numbering(typed.split(), names.split())


def test_numbers_that_can_only_be_positions_or_values_are_taken():
    assert check_numbering(["0", "2", None], ["bad", "fair", "good"]) is None
    assert check_numbering(["1"], ["bad", "good"]) is None
    assert check_numbering(["1", "4"], STARS) is None
    assert check_numbering(["1", "2"], ["bad", "fair", "good"], is_sample=True) is None


def test_a_models_own_classes_in_another_order_are_matched_by_name():
    assert renamed(["ham", "spam"], ["Spam", "Ham"]) == ["Ham", "Spam"]
    assert renamed(["0", "1"], ["spam", "ham"]) == ["spam", "ham"]
    assert renamed(["0", "1"], None) == ["0", "1"]


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("0 1 2 3 4", STARS),
        ("-1 0 1", ["LABEL_0", "LABEL_1", "LABEL_2"]),
        ("1 2", ["LABEL_0", "LABEL_1"]),
    ],
)
def test_numbers_that_are_shifted_against_numbered_classes_are_refused(typed, names):
    with pytest.raises(UsageError, match="not all numbers of classes"):
        check_numbering(typed.split(), names)


def test_a_numbered_class_may_be_missing_from_the_model():
    assert check_numbering("12345", STARS[:4]) is None
    assert check_numbering("013", ["0", "1", "2"]) is None
