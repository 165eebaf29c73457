import pytest

from textattack_cf.text.opposites import opposites, words_with_opposites


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("Dull", "lively"),
        ("loved", "hated"),
        ("succeeds", "fails"),
        ("faster", "slower"),
        ("best", "worst"),
        ("quickly", "slowly"),
        ("clumsily", "gracefully"),
        ("terribly", "wonderfully"),
        ("strengths", "weaknesses"),
    ],
)
def test_an_opposite_is_inflected_like_the_word(word, expected):
    assert expected in opposites(word)


def test_a_word_without_one_has_none():
    assert opposites("card") == opposites("langweilig") == ()


def test_no_word_is_its_own_opposite():
    assert [word for word in words_with_opposites() if word in opposites(word)] == []


def test_a_pair_goes_both_ways_and_a_rare_verdict_only_one():
    assert "bad" in opposites("good") and "good" in opposites("bad")
    assert "great" in opposites("execrable") and "execrable" not in opposites("great")
