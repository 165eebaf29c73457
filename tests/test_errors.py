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
