import pytest

from textattack_cf.text.edits import apply, deleted, inserted
from textattack_cf.text.english import grammar
from textattack_cf.text.words import whole_words
from textattack_cf.transformations.base import swap


def changed(text, position, make_edit):
    word = whole_words({"text": text})[position]
    return apply({"text": text}, [grammar.with_article_fixed(make_edit(word), text)])["text"]


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        ("a dull film", "exciting", "an exciting film"),
        ("An awful film", "unique", "A unique film"),
        ("a dull film", "honest", "an honest film"),
        ("A DULL FILM", "odd", "AN ODD FILM"),
        ("banana dull film", "odd", "banana odd film"),
        ("a dull film", "utopian", "a utopian film"),
        ("an odd film", "unanimous", "a unanimous film"),
        ("a dull film", "unimportant", "an unimportant film"),
        ("an odd film", "European", "a european film"),
        ("an odd film", "one-time", "a one-time film"),
    ],
)
def test_the_article_follows_a_swap(text, new, expected):
    assert changed(text, 1, lambda word: swap(word, new)) == expected


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("Ich denke an mich", "mich", "dich"),
        ("Ich denke oft an den Film", "den", "diesen"),
        ("Voy a esperar", "esperar", "empezar"),
        ("Voy a comer", "comer", "entrar"),
        ("Plan A is good", "is", "isn't"),
        ("Plan A works", "works", "excels"),
        ("vitamin a was low", "was", "is"),
    ],
)
def test_what_only_looks_like_an_article_stays(text, old, new):
    position = text.split().index(old)
    expected = " ".join(new if word == old else word for word in text.split())
    assert changed(text, position, lambda word: swap(word, new)) == expected


@pytest.mark.parametrize(
    ("rest", "article"), [("FBI film", "an"), ("UK film", "a"), ("80s film", "an")]
)
def test_letters_and_numbers_take_the_article_of_their_sound(rest, article):
    text = f"a dull {rest}"
    assert changed(text, 1, lambda word: deleted(word, text)) == f"{article} {rest}"


def test_the_halves_of_a_split_contraction_are_known():
    text = "it 's 'good' but i ca n't say"
    halves = [
        word.text for word in whole_words({"": text}) if grammar.is_contraction_half(word, text)
    ]
    assert halves == ["s", "ca", "n't"]


@pytest.mark.parametrize(
    ("text", "position", "expected"),
    [
        ("Worth a look.", 0, "Not worth a look."),
        ("I liked it.", 0, "Not I liked it."),
        ("It is  good", 2, "It is  not good"),
        ("IT IS GOOD", 2, "IT IS NOT GOOD"),
        ("an odd film", 1, "a not odd film"),
    ],
)
def test_an_insertion_keeps_capitals_and_spaces(text, position, expected):
    assert changed(text, position, lambda word: inserted("not", word, text)) == expected


@pytest.mark.parametrize(
    ("text", "position", "expected"),
    [("Not worth it.", 0, "Worth it."), ("Good or not.", 2, "Good or."), ("a no end", 1, "an end")],
)
def test_a_deletion_takes_its_space(text, position, expected):
    assert changed(text, position, lambda word: deleted(word, text)) == expected


@pytest.mark.parametrize(
    ("previous", "following", "expected"),
    [
        ("is", "a", {"not", "hardly"}),
        ("it", "delivers", {"never"}),
        ("with", "warmth", {"no"}),
        ("the", "charming", {"less"}),
        ("has", "a", set()),
        ("very", "good", set()),
        ("seem", "fresh", {"less"}),
        ("because", "good", {"less"}),
        ("isn't", "good", set()),
        ("está", "aburrida", set()),
    ],
)
def test_negations_go_where_they_are_grammatical(previous, following, expected):
    assert set(grammar.negators_between(previous, following)) == expected


@pytest.mark.parametrize(
    ("word", "following", "expected"),
    [("is", "a", "isn't"), ("Can’t", "go", "can"), ("has", "a", None), ("is", "not", None)],
)
def test_auxiliaries_are_negated_and_main_verbs_are_not(word, following, expected):
    assert grammar.toggle_verb_negation(word, following) == expected


def test_opposites_by_affix():
    assert "unable" in grammar.affixed("Able")
    assert "likely" in grammar.affixed("unlikely")
    assert "hopeful" in grammar.affixed("hopeless")


def test_forms_tell_inflections_apart():
    assert grammar.differ_in_form("delivers", "failed")
    assert grammar.differ_in_form("films", "good")
    assert not grammar.differ_in_form("delivers", "fails")
    assert not grammar.differ_in_form("Zoë", "good")


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("by", "good", True),
        ("not", "worth", True),
        ("who", "it", True),
        ("with", "without", False),
        ("like", "hate", False),
    ],
)
def test_a_function_word_gives_way_only_to_another(old, new, breaks):
    assert grammar.changes_word_class(old, new) == breaks
