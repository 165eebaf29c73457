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


def test_being_opposite_is_mutual():
    for word in words_with_opposites():
        assert word not in opposites(word)
        listed = set(opposites(word)) & words_with_opposites()
        assert any(word in opposites(other) for other in listed)
