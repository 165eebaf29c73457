import pytest
from toys import WEIGHTS, Lexicon

from textattack_cf import UsageError, explain

NAMES = ["negative", "positive"]


def paraphrase(text, quirks, **options):
    defaults = {"reader": Lexicon(), "equivalence_model": None, "label_names": NAMES}
    return explain(text, Lexicon(WEIGHTS | quirks), "paraphrase-flip", **defaults | options)


@pytest.mark.parametrize(
    ("text", "quirks", "expected", "kind"),
    [
        ("The film is good.", {"movie": -3}, "The movie is good.", "synonym"),
        (
            "It is good, and it is not long.",
            {"isn": -3},
            "It is good, and it isn't long.",
            "contraction",
        ),
        ("The color is good.", {"colour": -3}, "The colour is good.", "spelling"),
        ("The two leads are good.", {"2": -3}, "The 2 leads are good.", "number"),
        ("The cast is good.", {"anyway": -3}, "Anyway, the cast is good.", "added_phrase"),
    ],
)
def test_each_result_names_its_kind_of_change(text, quirks, expected, kind):
    result = paraphrase(text, quirks)
    assert (result.counterfactual["text"], result.change, result.meaning) == (
        expected,
        kind,
        "kept",
    )


def test_changes_are_combined_where_none_is_enough():
    quirks = {"movie": -1, "colour": -1, "fine": 2}
    result = paraphrase("The color of this film is good.", quirks)
    assert result.counterfactual["text"] == "The colour of this movie is good."
    assert result.change == "spelling+synonym"


def test_a_sound_classifier_is_not_flipped():
    assert paraphrase("The film is good.", {}).status == "not_flipped"


def test_typos_come_only_on_request():
    assert not paraphrase("The story is great.", {}).flipped
    result = paraphrase("The story is great.", {}, typos=True, check_labels=False)
    assert result.flipped and result.change == "typo"


def test_a_flip_that_the_reader_follows_is_no_paraphrase():
    quirks = {"movie": -6}
    assert not paraphrase("The film is good.", quirks, reader=Lexicon(WEIGHTS | quirks)).flipped


def test_an_unknown_kind_of_change_is_refused():
    with pytest.raises(UsageError, match="changes"):
        paraphrase("The film is good.", {}, changes="rhyme")


def test_with_the_default_reader_and_the_check_of_equivalence():
    model = Lexicon({"this": 3, "movie": -6})
    result = explain("This film is great.", model, "paraphrase-flip", label_names=NAMES)
    assert result.counterfactual["text"] == "This movie is great." and result.flipped
