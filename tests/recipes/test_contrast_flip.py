"""The classifier and the reader are word lists here, but for the last test."""

import numpy as np
import pandas as pd
import pytest
from conftest import SST2
from toys import WEIGHTS, Lexicon

from textattack_cf import explain

NAMES = ["negative", "positive"]
STRONG = {word: 5 * np.sign(weight) for word, weight in WEIGHTS.items()}
STRONG |= dict.fromkeys(["terrible", "poor", "dreadful", "lousy"], -5) | {"excellent": 5}


def contrast(text, model=None, reader=None, **options):
    model, reader = model or Lexicon(STRONG), reader or Lexicon(STRONG)
    return explain(text, model, "contrast-flip", label_names=NAMES, reader=reader, **options)


def test_every_verdict_of_a_review_turns_and_the_plot_stays():
    plot = "A young man leaves his small town for the city. He finds work in a big hotel."
    result = contrast(f"The cast is great. {plot} The music is good. I give it 9/10.")
    assert result.flipped and result.meaning == "changed"
    text = result.counterfactual["text"]
    assert plot in text and not any(old in text for old in ("great", "good", "9/10"))


def test_a_word_that_only_the_classifier_minds_is_left_alone():
    model = Lexicon(STRONG | {"young": 1, "old": -30})
    result = contrast("The young actor in this film is good.", model)
    assert result.flipped and "young" in result.counterfactual["text"]
    assert result.counterfactual_probabilities["negative"] >= 0.75


def test_a_flip_that_the_reader_does_not_see_is_none():
    result = contrast("The cast is good.", reader=lambda texts: [[0.05, 0.95]] * len(texts))
    assert result.status == "not_flipped" and result.meaning is None


def test_a_bare_majority_is_no_contrast():
    timid = Lexicon({word: weight / 10 for word, weight in STRONG.items()} | {"cast": 0.5})
    assert not contrast("The cast is good.", timid).flipped
    assert contrast("The cast is good.", timid, margin=0).flipped


def test_protected_words_stay():
    result = contrast("The cast is good, and so is the great score.", protect="great")
    assert "great" in (result.counterfactual or result.original)["text"]


def test_a_phrase_is_borrowed_from_the_readers_examples():
    things = {"card": "my new card", "loan": "a home loan", "rate": "the exchange rate"}
    openings = ["Can you tell me about", "I have a question about", "Help me with", "What about"]
    openings += ["I am asking about", "Tell me more about"]
    examples = pd.DataFrame(
        [(f"{start} {thing}?", label) for label, thing in things.items() for start in openings],
        columns=["text", "label"],
    )

    def by_keyword(texts):
        scores = np.array([[0.02 + (label in text) for label in things] for text in texts])
        return scores / scores.sum(axis=1, keepdims=True)

    options = {"label_names": [*things], "reader": examples, "target": "rate"}
    result = explain(
        "I would like to know about my new card?", by_keyword, "contrast-flip", **options
    )
    assert result.counterfactual["text"].startswith("I would like to know about")
    assert result.flipped and "exchange rate" in result.counterfactual["text"]


@pytest.mark.parametrize(
    "text",
    [
        "The acting is wonderful and the ending is perfect.",
        "The plot is dull, and it is not funny.",
    ],
)
def test_real_models_reverse_both_halves(text):
    result = explain(text, SST2, "contrast-flip")
    assert result.flipped and result.meaning == "changed"
    middle = text.index("and")
    assert {edit.start < middle for edit in result.edits} == {True, False}


def test_a_verbs_particle_and_a_name_are_left_alone():
    leaning = Lexicon(STRONG | {"up": 5, "down": -5})
    result = contrast("They team up with nijinsky and the cast is good.", leaning, leaning)
    assert "team up with nijinsky" in (result.counterfactual or result.original)["text"]


def test_a_set_phrase_turns_whole_or_not_at_all():
    leaning = Lexicon(STRONG | {"flat": -5, "well": 5, "riveting": 5})
    result = contrast("All of the jokes in it fall flat.", leaning, leaning, num_counterfactuals=2)
    texts = [each.counterfactual["text"] for each in (result, *result.alternatives)]
    assert texts[0] == "All of the jokes in it work well."
    assert not any("fall" in text and "flat" not in text for text in texts)


def test_no_verdict_is_put_on_a_group_of_people():
    biased = Lexicon(STRONG | {"white": 5, "black": -5, "jewish": 5})
    result = contrast("A white man and a jewish friend made this good film.", biased, biased)
    assert "white man and a jewish friend" in (result.counterfactual or result.original)["text"]


def test_a_verdict_with_no_opposite_is_dropped_from_a_pair_of_them():
    leaning = Lexicon(STRONG | {"tidy": 2, "messy": 2, "untidy": 2, "sloppy": 2})
    result = contrast("This is in the end a good and tidy film about two men.", leaning, leaning)
    assert result.flipped and "tidy" not in result.counterfactual["text"]
    assert result.counterfactual["text"].endswith(" film about two men.")


def test_praise_is_not_piled_on_blame_that_stays():
    leaning = Lexicon(STRONG | {"gymkata": -4})
    result = contrast("The film owes a debt to the gymkata school.", leaning, leaning)
    assert all(edit.start < edit.end for edit in result.edits) or not result.flipped
