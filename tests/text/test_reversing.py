import pytest

from textattack_cf.text.clauses import clauses, joined_by_and, without
from textattack_cf.text.edits import apply
from textattack_cf.text.negation import affirmed, negated
from textattack_cf.text.opposite_phrases import opposite_phrases
from textattack_cf.text.ratings import mirrored_ratings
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dull. 3/10", ["Dull. 8/10"]),
        ("10 out of 10!", ["1 out of 10!"]),
        ("Four stars out of five", ["Two stars out of five"]),
        ("I give it a 2.", ["I give it a 9."]),
        ("0/10, or 5/10", ["10/10, or 5/10"]),
        ("on 3/10/2001, 24/7, 9 out of 10 people", []),
    ],
)
def test_ratings_are_mirrored_and_other_numbers_are_not(text, expected):
    assert made(text, (edit for edit, _ in mirrored_ratings("", text))) == expected


def test_a_set_phrase_is_reversed_whole_and_in_its_case():
    text = "Thumbs down: it falls flat, and i ca n't stand it."
    new = [edit.text for edit in opposite_phrases("", text)]
    assert new == ["Thumbs up", "works well", "love"]


def test_clauses_end_at_stops_tags_and_but():
    text = "Mr. Lee is nothing but kind.<br /><br />It is long, but good; go. Now"
    found = clauses("", text)
    expected = ["Mr. Lee is nothing but kind.", "It is long,", "but good;", "go.", "Now"]
    assert [clause.text for clause in found] == expected
    assert all(text[clause.start : clause.end] == clause.text for clause in found)


def test_only_a_clause_that_can_go_leaves_a_whole_sentence():
    text = "It broke. It is cheap, but it is slow."
    found = clauses("", text)
    deletions = made(text, (without(clause, text) for clause in found))
    assert deletions == ["It is cheap, but it is slow.", "It broke. It is cheap."]
    assert made(text, map(joined_by_and, found)) == ["It broke. It is cheap, and it is slow."]
    assert without(clauses("", "It broke.")[0], "It broke.") is None
