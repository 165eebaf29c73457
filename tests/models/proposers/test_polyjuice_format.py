"""Polyjuice's prompt format."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textattack_cf.models.proposers.polyjuice import (
    BLANK,
    filled,
    prompt_for,
    random_template,
    sentence_spans,
)


@pytest.mark.parametrize(
    ("template", "continuation", "sentence"),
    [
        ("It is [BLANK].", " [SEP] dull [ANSWER]", "It is dull."),
        ("It [BLANK]", " very [BLANK]. [SEP] was [ANSWER] bad [ANSWER]", "It was very bad."),
        ("It is [BLANK] fine.", " [SEP] [EMPTY] [ANSWER]", "It is fine."),
        ("[BLANK] is fine.", " [SEP] [EMPTY] [ANSWER]", "is fine."),
        ("It is [BLANK].", " [SEP] \\1 [ANSWER] spare [ANSWER]", "It is \\1."),
        ("It is [BLANK].", " [SEP] cut of", None),
        ("It is [BLANK].", " and on and on", None),
        ("[BLANK] is [BLANK].", " [SEP] one [ANSWER]", None),
        ("It is [BLANK].", " [SEP] a [BLANK] [ANSWER]", None),
        ("[BLANK]", " [SEP] [EMPTY] [ANSWER]", None),
    ],
)
def test_answers_fill_blanks_from_the_left(template, continuation, sentence):
    assert filled(prompt_for("It is [so] fine.", "lexical", template) + continuation) == sentence


def test_sentences_stop_at_markers_but_not_at_abbreviations():
    text = " A 3.5 hour U.S. film.  Bad [SEP] jokes!\n👍 "
    pieces = [text[start:end] for start, end in sentence_spans(text)]
    assert pieces == ["A 3.5 hour U.S. film.", "Bad", "jokes!"]
    assert len(list(sentence_spans("fine film " * 300))) == 10


def test_a_template_suits_its_code():
    def templates(code):
        return {random_template("It’s fine.", code, random.Random(seed)) for seed in range(99)}

    assert templates("insert") == {"[BLANK] It’s fine.", "It’s [BLANK] fine."}
    assert templates("delete") == {"[BLANK] fine.", "It’s [BLANK].", "[BLANK]."}
    assert templates("lexical") == templates("insert") | templates("delete") | {BLANK}


@given(st.text(), st.integers())
def test_every_sentence_gets_one_blank(text, seed):
    for start, end in sentence_spans(text):
        assert random_template(text[start:end], "lexical", random.Random(seed)).count(BLANK) == 1
