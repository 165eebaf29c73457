import pytest

from textattack_cf.errors import with_flags


@pytest.mark.parametrize(
    ("in_python", "in_a_command"),
    [
        ("Name them with `label_names=`.", "Name them with --label-names."),
        ("Pass `overwrite=True` to replace it.", "Pass --overwrite to replace it."),
        ("Try `format=tsv`.", "Try --input-format tsv."),
        ("Define `model`, or add llm=NAME.", "Define `model`, or add llm=NAME."),
    ],
)
def test_a_command_shows_keywords_as_flags(in_python, in_a_command):
    assert with_flags(in_python) == in_a_command


@pytest.mark.parametrize(
    "words", ["“Set `debug=True`”", "'`debug=True`'", "out/`overwrite=True`/a.csv"]
)
def test_the_users_own_words_stay_as_they_are(words):
    said = with_flags(f"The model's {words} needs `train=`.", ["--input", words.strip("“”'")[:-1]])
    assert said == f"The model's {words} needs --train."
