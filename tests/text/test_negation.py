import pytest

from textattack_cf.text.edits import apply
from textattack_cf.text.english.negation import affirmed, negated
from textattack_cf.text.words import whole_words


def made(text, edits):
    return [apply({"": text}, [edit])[""] for edit in edits if edit]


def at_each_word(change, text):
    return made(text, (change(word, text) for word in whole_words({"": text})))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It isn't funny at all.", ["It is funny."]),
        (
            "it is n't funny , i wo n't go",
            ["it is funny , i wo n't go", "it is n't funny , i will go"],
        ),
        ("I can’t see any point.", ["I can see some point."]),
        ("Not worth the fare.", ["Worth the fare."]),
        ("The soup was not too good.", ["The soup was very good."]),
        ("It is neither fast nor cheap.", ["It is both fast and cheap."]),
        ("None of it works.", ["All of it works."]),
        ("It is not only fast, no doubt.", []),
        ("No. Believe it or not.", []),
        ("a no-frills knot", []),
    ],
)
def test_a_negation_is_taken_out_with_what_depends_on_it(text, expected):
    assert at_each_word(affirmed, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The room was clean.", ["The room was not clean."]),
        ("We liked the room.", ["We did not like the room."]),
        ("It has worked.", ["It has not worked."]),
        ("It has a view.", ["It does not have a view."]),
        ("The room wasn't clean.", []),
        ("Was it clean?", []),
    ],
)
def test_a_negation_is_put_in_at_the_verb(text, expected):
    assert at_each_word(negated, text) == expected
