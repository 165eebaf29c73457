"""Real fastText models, trained on the toy words."""

import random

import numpy as np
import pytest
from toys import PLAIN

from textattack_cf import UsageError, explain_all
from textattack_cf.models.classifiers.loading import load_classifier

fasttext = pytest.importorskip("fasttext")

ROWS = [{"text": "the film\nis good"}, {"text": "the plot is bad"}]


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    path, draw = tmp_path_factory.mktemp("fasttext") / "reviews.train", random.Random(0)
    labelled = [("pos", "good"), ("neg", "bad")] * 100
    path.write_text(
        "".join(f"__label__{y} {' '.join(draw.sample(PLAIN, 4))} {word}\n" for y, word in labelled)
    )
    return path


def trained(lines, **how):
    # With fewer than 10 threads, fastText leaves part of its matrix uninitialised.
    return fasttext.train_supervised(
        str(lines), dim=10, epoch=20, lr=0.5, thread=12, verbose=0, **how
    )


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_labels_and_scores_are_the_models_own(lines, loss):
    model = trained(lines, loss=loss)
    classifier = load_classifier(model, flip_label="pos")
    scores = classifier.all_scores(ROWS)
    assert (classifier.all_labels, classifier.multi_label) == (["neg", "pos"], loss == "ova")
    assert scores.argmax(axis=1).tolist() == [1, 0]
    _, tops = model.predict(["the film is good", "the plot is bad"])
    assert scores.max(axis=1) == pytest.approx(np.ravel(tops), abs=1e-4)


def test_a_model_file_is_explained_on_its_own_lines(lines, tiny_masked_lm, tmp_path):
    model = trained(lines)
    model.save_model(str(tmp_path / "model.bin"))
    (tmp_path / "test.txt").write_text("__label__neg the plot is bad\n")
    (result,) = explain_all(tmp_path / "test.txt", tmp_path / "model.bin", masked_lm=tiny_masked_lm)
    assert (result.gold_label, result.original_label, result.status) == ("neg", "neg", "flipped")
    assert model.predict([result.counterfactual["text"]])[0] == [["__label__pos"]]


def test_what_is_no_fasttext_classifier_is_refused(lines, tmp_path):
    vectors = fasttext.train_unsupervised(str(lines), dim=10, epoch=1, maxn=0, thread=12, verbose=0)
    with pytest.raises(UsageError, match="holds word vectors"):
        load_classifier(vectors)
    (tmp_path / "pytorch_model.bin").write_bytes(b"something else")
    with pytest.raises(UsageError, match="is no fastText model"):
        load_classifier(tmp_path / "pytorch_model.bin")
    with pytest.raises(UsageError, match="one text, and not a pair"):
        load_classifier(trained(lines)).probabilities([{"a": "good", "b": "bad"}])
