import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textattack_cf.text.edits import apply
from textattack_cf.text.revisions import revisions
from textattack_cf.text.words import passages, sentences


def revised(before, after):
    return apply({"": before}, revisions(before, after))[""]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            "it 's dull , and it does n't work .",
            "It's fun, and it works.",
            "it 's fun , and it works .",
        ),
        (
            "Great movie.<br />Loved it",
            "Not a great movie. Hated it",
            "Not a great movie.<br />Hated it",
        ),
        ("it is grim .", "it is fun to see", "it is fun to see ."),
        ("it is grim .", "it is grim fun", "it is grim fun ."),
        ("it is fun for no one .", "it is fun", "it is fun ."),
        ("the story is moldy .", "the story is fresh", "the story is fresh ."),
        ("Not a great movie", "A great movie", "A great movie"),
        ("Are you mad? The sign is red.", "Do note the sign is red.", "Do note the sign is red."),
        ("It is dull and the end drags.", "It is fun. The end flies.", "It is fun. The end flies."),
        ("The plot is not good .", "The plot is good.", "The plot is good ."),
        ("It is good<br />So go", "It is good not So go", "It is good not<br />So go"),
        ("ca n't  wait", "Can’t wait!", "ca n't  wait"),
        ("It is fine", "It is not fine.", "It is not fine"),
        ("这部电影很差", "这部电影很好", "这部电影很好"),
        ("so  bad 😡", "so good 😊", "so  good 😊"),
    ],
)
def test_only_the_words_change(before, after, expected):
    assert revised(before, after) == expected


def test_changes_a_word_apart_are_one():
    edits = revisions(
        "neither fun nor new, and far too long", "both fun and new, and far too short"
    )
    assert [edit.text.strip() for edit in edits] == ["both fun and", "short"]


_texts = st.lists(
    st.sampled_from(["a", "good", "Bad", "film", ",", ".", "<br />", "it's"]), min_size=1
)


@settings(derandomize=True, max_examples=300)
@given(_texts, _texts)
def test_the_result_has_the_answers_letters_and_the_originals_markup(before, after):
    def letters(text):
        return "".join(filter(str.isalpha, text.replace("<br />", ""))).lower()

    before, after = " ".join(before), " ".join(after)
    assert letters(revised(before, after)) == letters(after)
    assert "<br />" in revised(before, after) or "<br />" not in before


def test_sentences_leave_out_what_parts_them():
    text = ' Dr. Who is "fun." It is.Really!<br /><br />Yes\n...\n好。不好 '
    found = sentences(text)
    assert [one.text for one in found] == [
        'Dr. Who is "fun."',
        "It is.",
        "Really!",
        "Yes",
        "好。",
        "不好",
    ]
    assert all(text[one.start : one.end] == one.text for one in found)
    assert [one.text for one in passages(text)] == [text.strip()]
