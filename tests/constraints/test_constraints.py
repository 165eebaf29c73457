import pytest
from textattack.transformations import WordDeletion

from textattack_cf import UsageError
from textattack_cf.constraints import EditableFields, MaxEditRate, ProtectedText, SkipProtected
from textattack_cf.text.edited_text import new_text, rewritten


def allows(constraint, before, after):
    before, after = ({"text": text} if isinstance(text, str) else text for text in (before, after))
    original = new_text(before)
    child = rewritten(original, after)
    child.attack_attrs["last_transformation"] = WordDeletion()
    return constraint(child, original)


@pytest.mark.parametrize(
    ("after", "allowed"),
    [
        ("x a b c d e f", True),
        ("a b c d e f x y", True),
        ("a b c d e f x y z", False),
        ("c d e f", True),
        ("x y z d e f", False),
    ],
)
def test_six_words_allow_two_edits_of_any_kind(after, allowed):
    assert allows(MaxEditRate(0.3), "a b c d e f", after) == allowed


@pytest.mark.parametrize(
    ("protect", "before", "after", "allowed"),
    [
        ("good", "Good film", "Bad film", False),
        ("good", "goodness me", "dear me", True),
        ("good", "a good film", "a not good film", True),
        ("good", "a good film", "a ungood film", False),
        ("new york", "in New  York now", "in New old York now", False),
        ("it's", "It’s fine", "was fine", False),
        (r"\d+", "room A12 is", "room B is", False),
        (r"\d+", "room A12 is", "hall A12 was", True),
        ("C++", "C++ and Cats", "C++ and dogs", True),
        ("U.S.", "the U.S. won", "the UK won", False),
        ("电影", "这部电影很差", "这部电话很差", False),
    ],
)
def test_protected_text(protect, before, after, allowed):
    assert allows(ProtectedText(protect), before, after) == allowed


def test_a_broken_pattern_is_refused_and_not_silently_ignored():
    with pytest.raises(UsageError, match="backslash"):
        ProtectedText("[0-9")


def test_only_editable_fields_change_even_at_their_ends():
    pair, constraint = {"question": "Who?", "answer": "Me"}, EditableFields("Answer")
    assert allows(constraint, pair, pair | {"answer": "You"})
    assert not allows(constraint, pair, pair | {"question": "Who? Say"})
    assert SkipProtected(constraint)(new_text(pair), WordDeletion()) == {1}
    with pytest.raises(UsageError, match="question, answer"):
        allows(EditableFields("reply"), pair, pair)


def test_bookkeeping_survives_insertions_and_deletions():
    first = rewritten(new_text({"text": "a b c d e"}), {"text": "x a b c d e"})
    second = rewritten(first, {"text": "x a d y"}).attack_attrs
    assert second["original_index_map"].tolist()[0::3] == [1, 2]
    assert second["original_index_map"].tolist()[1:3] == [-1, -1]
    assert second["modified_indices"] == {0, 3}
    assert second["newly_modified_indices"] == {3}
