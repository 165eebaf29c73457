import pytest

from textattack_cf.text.english import is_english


@pytest.mark.parametrize(
    "text",
    [
        "A dull film with a clumsy script.",
        "Meh",
        "10/10",
        "",
        "hawaiian shirt",
        "the cliché-laden screenplay",
        "Who is Nicolo Paganini ?",
        "Visa or Mastercard?",
        "lol ur gonna luv dis",
        "kubectl nginx segfault",
    ],
)
def test_fragments_names_and_slang_are_english(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Der Film war langweilig.",
        "Ich denke an mich",
        "Voy a esperar",
        "Ce film est nul",
        "Het was een slechte film",
        "Плохо",
        "这部电影很差",
    ],
)
def test_short_texts_in_other_languages_are_not(text):
    assert not is_english(text)
