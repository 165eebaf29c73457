"""Signed word effects, on models whose answers can be worked out."""

import json
import math

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from toys import Lexicon

from textattack_cf import Explanation, UsageError, explain, word_effects
from textattack_cf.cli import main


def effects(result):
    return {word.word: word.effect for word in result}


def ignored(result):
    return [word.word for word in result if word.ignored]


def test_an_effect_is_the_fall_in_log_odds_of_the_prediction_or_of_a_chosen_label():
    text, names = "A great, slow film.", ["bad", "good"]
    result = word_effects(text, Lexicon(), label_names=names)
    assert (result.label, ignored(result)) == ("good", ["A", "film"])
    assert effects(result) == pytest.approx({"A": 0, "great": 3, "slow": -1, "film": 0})
    against = word_effects(text, Lexicon(), "BAD", label_names=names)
    assert effects(against) == pytest.approx({"A": 0, "great": -3, "slow": 1, "film": 0})


def test_the_frame_locates_each_word_of_a_pair():
    fields = {"question": "good?", "answer": "a bad 👍🏽"}
    frame = word_effects(fields, Lexicon()).to_pandas()
    assert list(frame) == ["field", "start", "end", "word", "effect"]
    assert [fields[r.field][r.start : r.end] for r in frame.itertuples()] == list(frame["word"])
    assert list(frame["word"]) == ["good", "a", "bad", "👍🏽"]


def test_words_and_emoji_outside_a_vocabulary_are_ignored():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model.fit(["how big is it", "who is he", "where is it"], ["size", "person", "place"])
    result = word_effects("How zzqx big😢is blorf ?", model)
    assert ignored(result) == ["zzqx", "😢", "blorf"]
    assert "Ignored by the model: zzqx, 😢, blorf" in str(result)


def test_a_word_that_another_stands_in_for_is_not_called_ignored():
    def either(texts):
        return [[0.9, 0.1] if "bad" in text or "poor" in text else [0.3, 0.7] for text in texts]

    result = word_effects("bad food, poor room", either)
    assert set(effects(result).values()) == {0}
    assert ignored(result) == ["food", "room"]


def test_labels_alone_show_the_deciding_word_and_claim_nothing_of_the_rest():
    result = word_effects("a late bus", lambda texts: [str("late" in text) for text in texts])
    assert [word.word for word in result if word.effect] == ["late"]
    assert not ignored(result)
    assert "cannot be seen" in result.note


def test_a_sure_model_keeps_its_effects():
    def sure(texts):
        return [[math.exp(-40 - 5 * ("great" in text)), 1.0] for text in texts]

    assert effects(word_effects("so great", sure)) == pytest.approx({"so": 0, "great": 5})


def test_a_missing_answer_is_not_an_effect_of_zero():
    def fussy(texts):
        return [[0.2, 0.8] if "film" in text else [math.nan] * 2 for text in texts]

    result = word_effects("a film", fussy)
    assert effects(result) == {"a": 0, "film": None}
    assert "Not measured: film" in str(result)


@pytest.mark.parametrize(("label", "word"), [(None, "loud"), ("price", "dear"), (1, "dear")])
def test_a_multi_label_model_explains_the_named_label_or_its_top_one(label, word):
    def tags(texts):
        return [[0.9 if "loud" in text else 0.2, 0.7 if "dear" in text else 0.1] for text in texts]

    result = word_effects("loud and dear", tags, label, label_names=["noise", "price"])
    assert [one.word for one in result if one.effect > 0] == [word]


def test_words_past_a_networks_window_are_ignored(tiny_classifier):
    result = word_effects("the film " * 40 + "awful", tiny_classifier)
    assert result.words[-1].ignored
    assert "62 of the 81 words" in result.note


def test_a_real_model_counts_awful_against_a_positive_review(sst2):
    result = word_effects("The script is awful but the cast is wonderful and I loved it.", sst2)
    assert result.label == "POSITIVE"
    assert effects(result)["awful"] < 0 < effects(result)["wonderful"]


def test_a_notebook_gets_two_colours_and_no_markup_of_the_text():
    page = word_effects("<script>x</script> great but slow", Lexicon())._repr_html_()
    assert "<script>" not in page
    assert 'rgba(31,119,180,0.60)" title="+3.00">great' in page
    assert 'rgba(255,127,14,0.20)" title="-1.00">slow' in page


@pytest.mark.parametrize(("text", "label", "message"), [("", None, "empty"), ("ok", "x", "label")])
def test_a_mistake_in_the_call_is_named(text, label, message):
    with pytest.raises(UsageError, match=message):
        word_effects(text, Lexicon(), label)


def test_a_model_that_fails_on_a_shortened_text_keeps_its_result():
    def brittle(texts):
        return Lexicon()([text for text in texts if 1 / len(text)])

    result = explain("bad", brittle, "paraphrase-flip^equivalence_model=None", word_effects=True)
    assert (result.status, result.word_effects) == ("not_flipped", None)
    assert "could not be measured (ZeroDivisionError" in result.notes[-1]


def test_the_command_prints_them_and_stores_them(tiny_classifier, capsys):
    command = ["explain", "a great film", "--model", tiny_classifier, "--recipe", "hotflip-cf"]
    assert main([*command, "--word-effects"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[3].startswith("Word effects on positive")
    assert lines[4].endswith("+" * 20 + "  great")
    main([*command, "--word-effects", "--json"])
    stored = Explanation.from_dict(json.loads(capsys.readouterr().out)).word_effects
    assert effects(stored) == pytest.approx(effects(word_effects("a great film", tiny_classifier)))
    main([*command, "--json"])
    assert "word_effects" not in capsys.readouterr().out


def test_a_threshold_chooses_the_label_and_the_scores_give_the_effects():
    texts, labels = ["win cash", "see you", "see them"], ["spam", "ham", "ham"]
    plain = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)
    eager = FixedThresholdClassifier(plain, threshold=0.1).fit(texts, labels)
    result = word_effects("win or see", eager)
    assert (plain.predict(["win or see"])[0], result.label) == ("ham", "spam")
    assert effects(result) == pytest.approx(effects(word_effects("win or see", plain, "spam")))
    assert effects(result)["win"] > 0 > effects(result)["see"]
