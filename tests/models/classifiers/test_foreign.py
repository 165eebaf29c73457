"""Models of other libraries, and scikit-learn's less usual shapes."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import transformers
from sentence_transformers import CrossEncoder
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from tiny_models import own_logits, random_model, save, word_tokenizer

from textattack_cf import UsageError
from textattack_cf.models.classifiers.loading import load_classifier

TEXTS = ["a good film", "a bad film", "a great cast", "a dull cast"]
ROWS = [{"text": text} for text in TEXTS]
PAIR = {"premise": "a good film", "hypothesis": "it is bad"}


@pytest.mark.parametrize(
    ("classes", "expected"), [([0, 1], ["spam", "ham"]), (["ham", "spam"], ["ham", "spam"])]
)
def test_a_setfit_model_has_its_labels_in_the_order_of_its_scores(classes, expected):
    model = SimpleNamespace(
        labels=["spam", "ham"],
        model_head=SimpleNamespace(classes_=np.array(classes)),
        predict_proba=lambda texts: [[0.2, 0.8]] * len(texts),
    )
    assert load_classifier(model).label_names == expected


class ExportedForSequenceClassification:
    """Like optimum's models, it is called as a transformers model is, but is no torch module."""

    def __init__(self, model):
        self._model, self.config = model, model.config

    def __call__(self, **inputs):
        return self._model(**inputs)

    forward = __call__


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_an_exported_model_is_a_black_box(in_pipeline):
    model, tokenizer = random_model("bert", id2label={0: "z", 1: "a"}), word_tokenizer()
    given = ExportedForSequenceClassification(model), tokenizer
    if in_pipeline:
        pipeline = transformers.pipeline("text-classification", model, tokenizer=tokenizer)
        pipeline.model, given = given[0], pipeline
    classifier = load_classifier(given)
    for row in (ROWS[0], PAIR):
        expected = own_logits(model, tokenizer, *row.values()).softmax(0).numpy()
        assert classifier.probabilities([row])[0] == pytest.approx(expected, abs=1e-6)
    assert (classifier.label_names, classifier.has_gradients) == (["z", "a"], False)


@pytest.mark.parametrize("scores", [None, "margins"])
def test_a_cross_encoder_with_two_classes(tmp_path, scores):
    model, tokenizer = random_model("bert", id2label={0: "no", 1: "yes"}), word_tokenizer()
    classifier = load_classifier(CrossEncoder(save(tmp_path, model, tokenizer)), scores=scores)
    assert classifier.label_names == ["no", "yes"]
    expected = own_logits(model, tokenizer, *PAIR.values()).softmax(0).numpy()
    assert classifier.probabilities([PAIR])[0] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(UsageError, match="classifies pairs"):
        classifier.probabilities(ROWS)


@pytest.mark.parametrize("count", [1, 3, 4])
def test_a_function_may_give_a_table_for_each_label(count):
    model = make_pipeline(CountVectorizer(), MultiOutputClassifier(LogisticRegression()))
    model.fit(TEXTS, [[1, 1, 0], [0, 1, 1], [1, 0, 1], [0, 0, 0]])
    classifier = load_classifier(lambda texts: model.predict_proba(texts), ["a", "b", "c"], "b")
    expected = model.predict_proba(TEXTS[:count])[1]
    assert classifier.probabilities(ROWS[:count]) == pytest.approx(expected)
    assert classifier.label_names == ["not b", "b"]


def test_a_models_own_labels_in_another_order_are_matched_by_name():
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS, list("abab"))
    network = random_model("bert", id2label={0: "a", 1: "b"}), word_tokenizer()
    for model in (pipeline, pipeline.predict_proba, network):
        assert load_classifier(model, ["B", "A"]).label_names == ["A", "B"]
        assert load_classifier(model, ["y", "x"]).label_names == ["y", "x"]


def test_a_pipeline_that_was_fitted_to_a_dataframe():
    frame = pd.DataFrame({"id": range(4), "body": TEXTS})

    def fitted(remainder):
        columns = make_column_transformer((CountVectorizer(), "body"), remainder=remainder)
        return make_pipeline(columns, LogisticRegression()).fit(frame, [1, 0, 1, 0])

    model = fitted("drop")
    for given in (model, model.predict_proba):
        scores = load_classifier(given).probabilities(ROWS)
        assert scores == pytest.approx(model.predict_proba(frame))
    with pytest.raises(UsageError, match="reads the columns id, body"):
        load_classifier(fitted("passthrough")).probabilities(ROWS)
