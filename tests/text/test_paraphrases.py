import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textattack_cf.constraints.protected import keeps_units_whole
from textattack_cf.text.edits import apply
from textattack_cf.text.paraphrasing import CHANGES, changes, recognised


def variants(text, kind):
    fields = {"text": text}
    return [apply(fields, change.edits)["text"] for change in changes(fields, [kind])]


@pytest.mark.parametrize(
    ("kind", "text", "wanted"),
    [
        ("contraction", "It isn't here.", "It is not here."),
        ("contraction", "We won’t go.", "We will not go."),
        ("contraction", "Sadly it is late.", "Sadly it's late."),
        ("contraction", "the plot does not work .", "the plot does n't work ."),
        ("contraction", "i ca n't go .", "i cannot go ."),
        ("spelling", "They cancelled it.", "They canceled it."),
        ("name", "Anna lost Anna's key.", "Mary lost Mary's key."),
        ("number", "It took 3 days.", "It took three days."),
        ("number", "I paid $5 for it.", "I paid 5 dollars for it."),
        ("punctuation", "It is late.", "It is late"),
        ("punctuation", "where is my order", "where is my order?"),
        ("added_phrase", "The train left.", "By the way, the train left."),
        ("added_phrase", "Paris is far.", "Anyway, Paris is far."),
        ("added_phrase", "Can I go?", "Quick question: can I go?"),
        ("plural", "Can I return a book?", "Can I return books?"),
        ("synonym", "It was a terrible day.", "It was an awful day."),
        ("synonym", "They have selected two.", "They have chosen two."),
        ("synonym", "They selected two.", "They chose two."),
        ("synonym", "Movies are long.", "Films are long."),
        ("rewording", "How do I pay?", "How can I pay?"),
        ("rewording", "It is not convincing.", "It is unconvincing."),
        ("typo", "a wonderful day", "a wondrful day"),
    ],
)
def test_each_kind_of_change(kind, text, wanted):
    assert wanted in variants(text, kind)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("contraction", "Why isn't it here?"),
        ("contraction", "Tell me who I am."),
        ("contraction", "It's been late."),
        ("contraction", "I have a cat."),
        ("name", "A film with John Wayne."),
        ("number", "I give it 3/10."),
        ("plural", "Can I return a book and get it back?"),
        ("plural", "I lost my key."),
        ("synonym", "It went wrong."),
        ("synonym", "I get sleepy."),
        ("synonym", "A SWIFT code."),
        ("synonym", "We saw Big Ben."),
        ("synonym", "See http://x.org/big/movie or @movie."),
        ("rewording", "It is nothing if not long, not short but long."),
        ("typo", "their plan"),
        ("added_phrase", "Well, it is"),
        ("plural", "How can I change my password?"),
        ("added_phrase", "Der Film ist nicht gut und die Musik ist auch schlecht."),
    ],
)
def test_no_change_where_it_would_be_wrong(kind, text):
    assert variants(text, kind) == []


def test_a_name_changes_in_both_texts_of_a_pair():
    pair = {"premise": "Anna met Mary.", "hypothesis": "Anna went out."}
    made = [apply(pair, change.edits) for change in changes(pair, ["name"])]
    assert {"premise": "Sarah met Mary.", "hypothesis": "Sarah went out."} in made
    assert not any(row["premise"] == "Mary met Mary." for row in made)


def test_changes_are_recognised_from_the_texts():
    original = {"text": "The movie isn't good at night."}
    kinds, plain = recognised(original, {"text": "The film is not good at night."})
    assert (kinds, plain) == (
        ["contraction", "synonym"],
        {"text": "The movie is not good at night."},
    )
    assert recognised(original, {"text": "The movie isn't good at noon."})[0] == ["rewording"]


PIECES = "I it is not isn't a big movie but 3 days $5 Anna can get my . , ? <br> @big x.org/big"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=9))
def test_every_change_changes_something_and_leaves_addresses_whole(pieces):
    fields = {"text": " ".join(pieces)}
    for change in changes(fields, CHANGES):
        edited = apply(fields, change.edits)
        assert edited != fields
        assert keeps_units_whole(fields, edited)


def test_an_opening_lowers_a_contraction_and_an_adjective_is_no_verb():
    assert "So, what's the rate?" in variants("What's the rate?", "added_phrase")
    assert variants("It is disappointing.", "synonym") == ["It is underwhelming."]
