"""An address, a mention or a tag is never edited inside."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from textattack.search_methods import GreedySearch
from textattack.transformations import WordDeletion
from toys import Lexicon, TableSwap, flipped_text, run

from textattack_cf.constraints.protected import WholeUnits, keeps_units_whole
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.words import units, whole_words, word_count

ADDRESSES = [
    "@anna_b",
    "#fail",
    "win@prize.co.uk",
    "zoë.o'neil+x@mail.example.org",
    "https://a.example/x_(y)?q=1&b=2#top",
    "WWW.PRIZE.BIZ/now",
    "bit.ly/3xY",
    "Amazon.com",
]
TAGS = ["<br />", "</b>", '<a href="https://a.example" hidden>', "&amp;", "&#39;"]


def texts(found):
    return [word.text for word in found]


@pytest.mark.parametrize("unit", ADDRESSES + TAGS)
@pytest.mark.parametrize("frame", ["See {} now", "See ({}), now", "See: {}. Now", "看 {}。好"])
def test_a_unit_is_one_word_and_a_tag_is_not_replaced(unit, frame):
    row = {"text": frame.format(unit)}
    assert texts(units(row)) == [unit]
    assert texts(whole_words(row))[1:-1] == ([] if unit in TAGS else [unit])
    assert word_count(row.values()) == 3


@pytest.mark.parametrize(
    "text",
    ["a movie.It is", "x <y and z> 2", "#1 at 3.5, U.S.", "R&D; meet @ 5", "note:a/b"],
)
def test_prose_holds_no_units(text):
    assert not units({"text": text})


@pytest.mark.parametrize(
    ("before", "after", "allowed"),
    [
        ("@anna thanks", "@no anna thanks", False),
        ("@anna thanks", "@ you thanks", False),
        ("@anna thanks", "anna thanks", False),
        ("mail win@prize.co.uk", "mail win@prize.me.me", False),
        ("see https://a.example/x", "see https://a.example/y", False),
        ("dull<br />film", "dull<a />film", False),
        ("dull<br />film", "dull< />film", False),
        ("@anna thanks", "no @anna thanks", True),
        ("mail win@prize.co.uk now", "mail me now", True),
        ("see https://a.example/x.", "see.", True),
        ("dull<br /><br />film", "fine<br />film", True),
    ],
)
def test_a_unit_stays_or_goes_as_a_whole(before, after, allowed):
    assert keeps_units_whole({"text": before}, {"text": after}) == allowed


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(ADDRESSES + TAGS), st.sampled_from(["", "q", " ", " not "]), st.data())
def test_no_edit_inside_a_unit_passes(unit, new, data):
    start = data.draw(st.integers(1, len(unit) - 1))
    end = data.draw(st.integers(start + (not new), len(unit)))
    original = {"text": f"{unit} is dull"}
    edited = apply(original, [Edit("text", start, end, new)])
    # What is left may be plain words, which could as well have replaced it.
    assume(edited != original and not edited["text"].replace(" ", "").isalnum())
    assert not keeps_units_whole(original, edited)


@pytest.mark.parametrize("transformation", [TableSwap({"bad": ["great"]}), WordDeletion()])
def test_textattacks_transformations_are_held_to_it(transformation):
    def flipped(constraints):
        text = "fine www.bad.example"
        return flipped_text(run(text, transformation, GreedySearch(), constraints, Lexicon()))

    assert flipped([]) is not None
    assert flipped([WholeUnits()]) is None
