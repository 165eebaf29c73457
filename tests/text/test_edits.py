import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textattack_cf.text.edits import apply, diff, segments
from textattack_cf.text.words import edit_cap, match_case, whole_words, word_distance


def changes(before, after):
    edits = diff({"text": before}, {"text": after})
    return [(before[edit.start : edit.end], edit.text) for edit in edits]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("a dull film", "a fine film", [("dull", "fine")]),
        ("a good film", "an awful film", [("a good", "an awful")]),
        ("it is good", "it is not good", [("", " not")]),
        ("good film", "not good film", [("", "not ")]),
        ("Good film", "Not good film", [("Good", "Not good")]),
        ("not very bad", "bad", [("not very ", "")]),
        ("it is very good.", "it is good.", [(" very", "")]),
        ("dull, slow film", "fine, fast film", [("dull", "fine"), ("slow", "fast")]),
        ("dull slow film", "fine fast film", [("dull", "fine"), ("slow", "fast")]),
        (
            "unhappy 3.5 U.S.",
            "happy 4.5 U.K.",
            [("unhappy", "happy"), ("3.5", "4.5"), ("U.S.", "U.K.")],
        ),
        ("it is dull .", "it is fine.", [("dull", "fine"), (" ", "")]),
        ("it is dull .", "it is fine!", [("dull", "fine"), (" .", "!")]),
        ("dull slow , ok", "fine fast, ok", [("dull", "fine"), ("slow", "fast"), (" ", "")]),
        ("dull and slow", "fine, slow", [("dull", "fine"), (" and", ",")]),
        ("dull film", "fine Film", [("dull", "fine"), ("film", "Film")]),
        ("(very good)", "(good)", [("very ", "")]),
        ("dull film", "好film", [("dull ", "好")]),
        ("same", "same", []),
    ],
)
def test_diff_gives_whole_word_edits_that_make_sense_alone(before, after, expected):
    assert changes(before, after) == expected


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (
            "that it is made well",
            "it's a cohesive, well",
            "[that it is made→it's a cohesive,] well",
        ),
        ("a dull slow film", "a fine fast film", "a [dull slow→fine fast] film"),
        ("dull and slow", "fine and fast", "[dull→fine] and [slow→fast]"),
        ("dull\nslow", "fine\nfast", "[dull→fine]\n[slow→fast]"),
    ],
)
def test_a_rewritten_phrase_is_shown_as_one_change(before, after, shown):
    runs = segments(before, diff({"text": before}, {"text": after}))
    assert "".join(kept + (f"[{old}→{new}]" if new else "") for kept, old, new in runs) == shown


def test_offsets_point_at_the_word_and_not_at_a_word_that_holds_it():
    (edit,) = diff({"text": "Nothing thin in it"}, {"text": "Nothing fat in it"})
    assert (edit.start, edit.end) == (8, 12)


texts = st.one_of(
    st.text(),
    st.lists(st.sampled_from(["a", "an", "A", "x", "y", " ", " ", "\n", ".", "́", "好"])).map(
        "".join
    ),
)


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(texts, texts)
def test_edits_rebuild_any_text_and_never_collide(before, after):
    edits = diff({"text": before}, {"text": after})
    assert apply({"text": before}, edits) == {"text": after}
    assert not any(one.collides(other) for one, other in itertools.combinations(edits, 2))
    runs = list(segments(before, edits))
    assert "".join(kept + old for kept, old, _ in runs) == before
    assert "".join(kept + new for kept, _, new in runs) == after


def test_whole_words_keep_contractions_numbers_and_acronyms_together():
    words = whole_words({"text": "It’s a well-made 3.5 hours in the U.S. 👍 movie.Zoë 很差"})
    assert [word.text for word in words] == [
        *["It’s", "a", "well-made", "3.5", "hours", "in", "the", "U.S.", "movie", "Zoë", "很", "差"]
    ]


@pytest.mark.parametrize(("words", "cap"), [(1, 1), (3, 1), (4, 2), (10, 3), (11, 4), (0, 0)])
def test_cap_is_the_ceiling_of_the_share(words, cap):
    assert edit_cap({"text": "word " * words}, 0.3) == cap


def test_a_word_put_in_front_or_at_the_end_costs_one():
    original = {"text": "one two three"}
    assert word_distance(original, {"text": "zero one two three"}) == 1
    assert word_distance(original, {"text": "one two three four"}) == 1


@pytest.mark.parametrize(
    ("old", "expected"), [("GREAT", "POOR"), ("Great", "Poor"), ("great", "poor"), ("I", "Poor")]
)
def test_a_replacement_takes_the_case_of_the_old_word(old, expected):
    assert match_case("poor", old) == expected
