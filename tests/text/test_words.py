"""Emoji, and scripts without spaces, as units."""

import pytest

from textattack_cf.text.words import edit_cap, fits_cap, whole_words, words_and_emoji


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Monday😢😢 ok", ["Monday", "😢", "😢", "ok"]),
        ("I❤️you 👍🏽", ["I", "❤️", "you", "👍🏽"]),
        ("👩‍💻🇫🇷🇩🇪 #️⃣ #1", ["👩‍💻", "🇫🇷", "🇩🇪", "#️⃣", "1"]),
        ("อาหารแย่มาก ok", ["อา", "หา", "ร", "แย่", "มา", "ก", "ok"]),
    ],
)
def test_each_unit_is_found_whole_and_counted_once(text, expected):
    assert [word.text for word in words_and_emoji({"text": text})] == expected
    assert edit_cap({"text": text}, 1) == len(expected)


def test_an_emoji_is_no_word():
    assert [word.text for word in whole_words({"text": "so 😢 sad"})] == ["so", "sad"]


def test_the_cap_does_not_let_a_thai_sentence_be_replaced_whole():
    assert not fits_cap({"text": "อาหารร้านนี้แย่มาก"}, {"text": "ดี"}, 0.3)
    assert fits_cap({"text": "อาหารร้านนี้แย่มาก"}, {"text": "อาหารร้านนี้ดีมาก"}, 0.3)
