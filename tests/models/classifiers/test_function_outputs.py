"""How the answers of functions and scikit-learn models are read."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from textattack.models.wrappers import ModelWrapper
from toys import Lexicon, TableSwap, flipped_text, run

from textattack_cf import UsageError, explain
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.search_methods import BestRewrite


def rows(*texts):
    return [{"text": text} for text in texts]


def lookup(answers, default=None, **how):
    """A classifier that gives each text's entry."""
    return load_classifier(lambda texts: [answers.get(text, default) for text in texts], **how)


def search(model, start, *candidates, **goal):
    return run(start, TableSwap({start: list(candidates)}), BestRewrite(), model=model, **goal)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ([0.33, 0.33, 0.33], [0.33, 0.33, 0.33]),
        ([0.9, 0.1, 0.1], [0.9, 0.1, 0.1]),
        (0.8, [0.2, 0.8]),
        ("0.8", [0.2, 0.8]),
        ([-1.0, -1.0], [0.5, 0.5]),
        ([-1e-7, 1.0000001], [0, 1]),
    ],
)
def test_rounded_probabilities_are_not_distorted(answer, expected):
    assert lookup({}, answer).probabilities(rows("a"))[0] == pytest.approx(expected)


def test_a_rounding_error_does_not_turn_later_scores_into_logits():
    classifier = lookup({"edge": [-1e-7, 1.0]}, [0.2, 0.8])
    scores = [classifier.probabilities(rows(text))[0, 0] for text in ("a", "edge", "a")]
    assert scores == [0.2, 0, 0.2]


@pytest.mark.parametrize("table", [np.array, torch.tensor, pd.DataFrame])
def test_any_table_of_numbers_will_do(table):
    classifier = load_classifier(lambda texts: table([[0.25, 0.75]] * len(texts)))
    assert classifier.probabilities(rows("a", "b")).tolist() == [[0.25, 0.75]] * 2


@pytest.mark.parametrize("first", [[0.9, 0.05], [0.9, 0.1], [0.05, 0.95], [0.9031, 0.0952]])
@pytest.mark.parametrize("target", ["rude", "spam"])
def test_a_multi_label_function_is_known_whatever_its_first_text_scores(first, target):
    answers = {"first": first, "swapped": first[::-1]}
    model = lookup(answers, [0.1, 0.1], label_names=["rude", "spam"], flip_label=target)
    result = search(model, "first", "swapped", target=target)
    assert model.label_names == [f"not {target}", target]
    assert flipped_text(result) == "swapped"


def test_the_kind_of_scores_is_settled_once_and_can_be_stated():
    answers, usual = {"edited": {"rude": 0.05, "spam": 0.6}}, {"rude": 0.05, "spam": 0.95}
    with pytest.raises(UsageError, match="multi_label=True"):
        search(lookup(answers, usual, flip_label="rude"), "text", "edited", target="rude")
    for target in ("rude", "spam"):
        stated = lookup(answers, usual, flip_label=target, multi_label=True)
        result = search(stated, "text", "edited", target=target)
        assert (flipped_text(result), result.original_result.reason) == (None, None)


def test_every_label_is_scored_with_no_target():
    classifier = lookup({}, {"rude": 0.9, "spam": 0.8})
    assert (classifier.all_labels, classifier.multi_label) == (["rude", "spam"], True)
    assert classifier.all_scores(rows("a")).tolist() == [[0.9, 0.8]]
    with pytest.raises(UsageError, match=r"target=.*rude, spam"):
        classifier.probabilities(rows("a"))


def test_multi_label_logits_go_through_a_sigmoid():
    classifier = lookup({}, [0, 3], multi_label=True)
    assert classifier.all_scores(rows("a"))[0] == pytest.approx([0.5, 0.9526], abs=1e-4)


def test_margins_can_be_stated_and_mixed_evidence_asks_for_that():
    margins = {"mild": 0.23, "strong": 0.9, "other": -1.4}
    with pytest.raises(UsageError, match=r"-1\.4.*scores=margins"):
        search(lookup(margins), "mild", "strong", "other")
    assert flipped_text(search(lookup(margins, scores="margins"), "mild", "strong", "other")) == (
        "other"
    )
    with pytest.raises(UsageError, match="Did you mean 'margins'"):
        lookup(margins, scores="margin")


def test_what_is_stated_is_part_of_the_fingerprint():
    assert lookup({}).fingerprint == "<lambda>" != lookup({}, scores="margins").fingerprint


def test_a_textattack_wrapper_gives_a_distribution_or_else_logits():
    class Small(ModelWrapper):
        def __call__(self, texts):
            return [[0.0, 0.5]] * len(texts)

    assert load_classifier(Small()).probabilities(rows("a"))[0, 1] == pytest.approx(0.6225, 1e-3)


@pytest.mark.parametrize(
    "answer",
    [
        {"label": "up", "score": 0.8},
        [{"label": "up", "score": 0.8}],
        ("up", 0.8),
        [{"label": "up", "score": 0.8}, {"label": "down", "score": 0.2}],
        [{"label": "LABEL_1", "score": 0.8}, {"label": "LABEL_0", "score": 0.2}],
        {"sequence": "a", "labels": ["up", "down"], "scores": [0.8, 0.2]},
        {"up": 0.8, "down": 0.2, "ignored": 7},
    ],
)
def test_answers_in_the_shapes_of_pipelines(answer):
    classifier = lookup({}, answer, label_names=["down", "up"])
    assert classifier.probabilities(rows("a"))[0] == pytest.approx([0.2, 0.8])
    assert classifier.has_probabilities


@pytest.mark.parametrize(
    ("answer", "names", "label"),
    [
        ("Up", ["down", "up"], "up"),
        (True, ["down", "up"], "up"),
        (1, None, "1"),
        (1, ["spam"], "spam"),
        (2, ["a", "b", "c"], "c"),
        ([0, 1], ["down", "up"], "up"),
        ({"label": "c", "score": 0.4}, ["a", "b", "c"], "c"),
        ({"label": "c", "score": 0.2}, None, "c"),
    ],
)
def test_a_label_alone_is_not_graded(answer, names, label):
    classifier = lookup({}, answer, label_names=names)
    top = classifier.probabilities(rows("a")).argmax()
    assert classifier.label_names[top] == label
    assert not classifier.has_probabilities or names is None


def test_whole_numbers_may_stand_among_probabilities():
    classifier = lookup({"sure": 1, "unsure": 0.4})
    assert [classifier.probabilities(rows(t))[0, 1] for t in ("sure", "unsure")] == [1, 0.4]
    assert classifier.has_probabilities


def test_labels_are_learnt_as_they_come():
    answers = {"start": "a", "same": "a", "second": "b", "third": "C"}
    assert search(lookup(answers), "start", "same", "second").original_result.label_names == [*"ab"]
    final = search(lookup(answers, flip_label="c"), "start", "second", "third", target="c")
    assert flipped_text(final) == "third"
    assert final.perturbed_result.label_names[final.perturbed_result.output] == "C"


def test_a_label_that_was_not_named_is_refused():
    with pytest.raises(UsageError, match="'sideways', which is not one of down, up"):
        lookup({}, "sideways", label_names=["down", "up"]).probabilities(rows("a"))


@pytest.mark.parametrize(
    ("start", "flip", "broken"),
    [(0.1, 0.9, np.nan), ([3, 0], [0, 3], [0, np.inf]), ("no", "yes", None)],
)
def test_a_candidate_with_no_answer_is_dropped(start, flip, broken):
    answers = {"start": start, "flip": flip, "broken": broken}
    assert flipped_text(search(lookup(answers), "start", "broken", "flip")) == "flip"
    failed = search(lookup(answers), "start", "broken").perturbed_result
    assert (failed.attacked_text.text, failed.output) == ("start", 0)


def test_a_text_with_no_answer_is_an_error(tiny_masked_lm):
    result = explain("good", lambda texts: [np.nan], masked_lm=tiny_masked_lm)
    assert (result.status, "no usable answer" in result.reason) == ("error", True)


def test_a_function_that_is_sure_of_its_kind_sees_no_probes():
    model = Lexicon()
    load_classifier(model, flip_label="1").probabilities(rows("good"))
    assert model.texts == ["good"]


TEXTS = ["rude spam", "rude", "spam", "plain"] * 5
TAGS = np.array([["rude" in text, "spam" in text] for text in TEXTS], dtype=int)


def fitted(estimator, labels=TAGS):
    return make_pipeline(CountVectorizer(), estimator).fit(TEXTS, labels)


@pytest.mark.parametrize(
    "estimator",
    [
        OneVsRestClassifier(LinearSVC()),
        MultiOutputClassifier(LogisticRegression()),
        RandomForestClassifier(5, random_state=0),
    ],
    ids=str,
)
def test_a_scikit_learn_label_is_flipped_off_while_another_stays_on(estimator):
    model = load_classifier(fitted(estimator), ["rude", "spam"], "spam")
    assert (model.all_scores(rows(*TEXTS)).round() == TAGS).all()
    assert flipped_text(search(model, "spam", "rude spam", "rude", target="spam")) == "rude"
    assert model.fingerprint == "Pipeline"


def test_outputs_of_many_classes_are_refused():
    with pytest.raises(UsageError, match="more than two classes"):
        load_classifier(fitted(MultiOutputClassifier(LogisticRegression()), TAGS.cumsum(1)))


def test_a_decision_function_is_known_by_its_name():
    model = fitted(LinearSVC(C=0.01), TAGS[:, 0])
    assert 0 < model.decision_function(["rude"]) < 0.5
    assert load_classifier(model.decision_function).probabilities(rows("rude")).argmax() == 1


def test_predict_has_the_last_word_and_that_is_said_once(caplog):
    model = fitted(FixedThresholdClassifier(LogisticRegression(), threshold=0.99), TAGS[:, 0])
    classifier = load_classifier(model)
    assert model.predict_proba(["rude"]).argmax() == 1
    for texts in (["rude"], TEXTS):
        assert not classifier.probabilities(rows(*texts)).argmax(1).any()
    assert caplog.text.count("disagree") == 1


def test_a_pipelines_own_words_are_known():
    features = make_union(CountVectorizer(), CountVectorizer(analyzer="char"))
    model = make_pipeline(features, LogisticRegression()).fit(TEXTS, TAGS[:, 0])
    for given in (model, model.predict_proba):
        assert sorted(load_classifier(given).known_words) == ["plain", "rude", "spam"]
