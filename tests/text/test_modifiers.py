import pytest

from textattack_cf.text.edits import apply
from textattack_cf.text.modifiers import raised_degrees, without_conjunct, without_modifier
from textattack_cf.text.words import whole_words


def word_of(text, spelling):
    return next(word for word in whole_words({"": text}) if word.text == spelling)


def made(text, edits):
    return [apply({"": text}, [edit])[""] for edit in edits if edit]


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("a painfully amusing film", "painfully", ["an amusing film"]),
        ("It has an ugly roof.", "ugly", ["It has a roof."]),
        ("a very ugly roof", "ugly", []),
        ("The roof is ugly.", "ugly", []),
        ("He sings badly.", "badly", []),
    ],
)
def test_only_a_modifier_that_its_phrase_can_spare_goes(text, word, expected):
    assert made(text, [without_modifier(word_of(text, word), text)]) == expected


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("a rich and exciting film", "rich", ["an exciting film"]),
        ("a rich and exciting film", "exciting", ["a rich film"]),
        ("It is slow, dull and ugly.", "slow", ["It is dull and ugly."]),
        ("It is slow, dull and ugly.", "ugly", []),
        ("It is dull and happy to be so.", "happy", []),
        ("It is dull and he knows it.", "dull", []),
    ],
)
def test_a_conjunct_goes_with_its_joint(text, word, expected):
    assert made(text, [edit for _, edit in without_conjunct(word_of(text, word), text)]) == expected


def test_degrees_rise_outside_set_phrases():
    text = "Less fun, with few laughs; at least it has a few songs."
    assert [edit.text for edit in raised_degrees("", text)] == ["More fun", "many laughs"]
