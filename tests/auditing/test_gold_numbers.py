import pytest

from textattack_cf import UsageError, audit

TEXTS, GOLD = ["see you at noon", "cash for you"], [0, 1]


def spam_by_default(texts):
    return ["ham" if "noon" in text else "spam" for text in texts]


def ham_by_default(texts):
    return ["spam" if "cash" in text else "ham" for text in texts]


def always_spam(texts):
    return ["spam"] * len(texts)


def likeliest_first(texts):
    ham, spam = {"ham": 0.9, "spam": 0.1}, {"spam": 0.9, "ham": 0.1}
    return [ham if "noon" in text else spam for text in texts]


def accuracy(model, folder, **options):
    result = audit(model, TEXTS, folder, labels=GOLD, checks="none", search_rows=0, **options)
    return result.summary["accuracy"]["count"] / len(TEXTS)


@pytest.mark.parametrize("model", [spam_by_default, always_spam, likeliest_first])
def test_numbers_are_no_positions_among_classes_that_came_in_a_chance_order(model, tmp_path):
    with pytest.raises(UsageError, match="classes have no order"):
        accuracy(model, tmp_path)


def test_numbers_are_positions_once_the_order_is_given_or_alphabetical(tmp_path):
    assert accuracy(spam_by_default, tmp_path / "given", label_names=["ham", "spam"]) == 1
    assert accuracy(ham_by_default, tmp_path / "alphabetical") == 1
