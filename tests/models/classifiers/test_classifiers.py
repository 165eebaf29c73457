"""Every kind of classifier that a user can hand us."""

import copy

import numpy as np
import pytest
import torch
import transformers
from conftest import SST2
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from textattack.models.wrappers import HuggingFaceModelWrapper
from toys import save_tiny_bert

from textattack_cf import HotFlipCF, UsageError, explain
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.labels import find_label

ROWS = [{"text": "a great film"}, {"text": "the plot is very awful and slow"}, {"text": "bad"}]


def load(folder):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def plain_logits(model, tokenizer, rows):
    with torch.no_grad():
        each = [model(**tokenizer(*row.values(), return_tensors="pt")).logits for row in rows]
    return torch.cat(each)


@pytest.mark.parametrize("kind", ["folder", "model", "tuple", "pipeline", "wrapper"])
def test_transformers_models_in_any_form_give_their_own_probabilities(kind, tiny_classifier):
    model, tokenizer = load(tiny_classifier)
    given = {
        "folder": tiny_classifier,
        "model": model,
        "tuple": (model, tokenizer),
        "pipeline": transformers.pipeline("text-classification", model, tokenizer=tokenizer),
        "wrapper": HuggingFaceModelWrapper(model, tokenizer),
    }[kind]
    classifier = load_classifier(given)
    assert classifier.label_names == ["negative", "positive"]
    assert classifier.has_gradients
    expected = plain_logits(model, tokenizer, ROWS).softmax(1).numpy()
    assert classifier.probabilities(ROWS) == pytest.approx(expected, abs=1e-5)


def test_a_wrapper_with_its_own_call_is_not_bypassed(tiny_classifier):
    class Censoring(HuggingFaceModelWrapper):
        def __call__(self, texts):
            return super().__call__([text.replace("great", "awful") for text in texts])

    classifier = load_classifier(Censoring(*load(tiny_classifier)))
    assert classifier.probabilities(ROWS[:1]).argmax() == 0
    assert classifier.has_gradients


def test_one_logit_is_read_as_two_classes(tmp_path):
    folder = save_tiny_bert(tmp_path, num_labels=1)
    expected = plain_logits(*load(folder), ROWS).sigmoid()[:, 0].numpy()
    assert load_classifier(folder).probabilities(ROWS)[:, 1] == pytest.approx(expected, abs=1e-6)


def test_a_multi_label_model_flips_one_named_label(tmp_path):
    labels = {0: "rude", 1: "spam", 2: "urgent"}
    folder = save_tiny_bert(tmp_path, problem_type="multi_label_classification", id2label=labels)
    untargeted = load_classifier(folder)
    with pytest.raises(UsageError, match=r"target=.*rude, spam, urgent"):
        LabelFlip(untargeted)
    expected = plain_logits(*load(folder), ROWS).sigmoid().numpy()
    assert untargeted.all_scores(ROWS) == pytest.approx(expected, abs=1e-6)
    classifier = load_classifier(folder, flip_label="spam")
    assert classifier.label_names == ["not spam", "spam"]
    assert classifier.probabilities(ROWS)[:, 1] == pytest.approx(expected[:, 1], abs=1e-6)


def test_a_multi_label_function_flips_its_label_either_way(tiny_masked_lm):
    def tags(texts):
        return [{"rude": 0.9, "praise": 0.9 if "good" in text else 0.3} for text in texts]

    result = explain("a good film", tags, target="praise", masked_lm=tiny_masked_lm)
    assert (result.original_label, result.counterfactual_label) == ("praise", "not praise")


def test_regression_is_refused(tmp_path):
    regressor = make_pipeline(CountVectorizer(), LinearRegression()).fit(["aa", "bb"], [1.0, 5.0])
    folder = save_tiny_bert(tmp_path, num_labels=1, problem_type="regression")
    for model in (regressor, folder, lambda texts: [4.5] * len(texts)):
        with pytest.raises(UsageError, match="regression"):
            load_classifier(model).probabilities(ROWS)


@pytest.mark.parametrize("estimator", [LogisticRegression, LinearSVC])
def test_scikit_learn_pipelines_keep_their_label_names(estimator):
    pipeline = make_pipeline(CountVectorizer(), estimator()).fit(["great", "bad"], ["up", "down"])
    classifier = load_classifier(pipeline)
    predicted = [classifier.label_names[i] for i in classifier.probabilities(ROWS).argmax(1)]
    assert predicted[0::2] == ["up", "down"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("./no/such/folder", "hub id"),
        (42, "not a classifier"),
        (lambda texts: [object()] * len(texts), "class probabilities"),
        (lambda texts: [[0.5, 0.5]], "for 3 texts"),
    ],
)
def test_what_is_no_classifier_gets_a_clear_line(model, message):
    with pytest.raises(UsageError, match=message):
        load_classifier(model).probabilities(ROWS)


def test_a_checkpoint_without_a_classifier_head_is_refused(tiny_masked_lm):
    with pytest.raises(UsageError, match="not a trained classifier"):
        load_classifier(tiny_masked_lm)


def test_labels_by_name_or_number():
    assert [find_label(label, ["no", "Yes"]) for label in ("yes", " 1", "0.0", 1)] == [1, 1, 0, 1]
    assert find_label("1", ["1", "2", "3"]) == 0
    with pytest.raises(UsageError):
        find_label("0", ["1", "2", "3"])


REVIEWS = [
    {"text": "The film that won in 1999 was {} from start to end."},
    {"text": "Its cast is {}, and the story takes two hours."},
    {"text": "We saw it on Sunday and found it {}."},
    {"text": "Critics called the winner {}, as did my friends."},
]
ADJECTIVES = "good dull French long bad old moving silly wonderful awful short funny slow weak"
PAIRS = [
    {"question": "When was the bridge built?", "text": "The {} was built in 1932 by the city."},
    {"question": "Who designed the bridge?", "text": "A Swiss engineer designed the {}."},
    {"question": "How long is the bridge?", "text": "The {} is nearly two miles long."},
    {"question": "Where is the bridge?", "text": "The {} stands in the north of Lisbon."},
]
NOUNS = (
    "bridge span crossing viaduct structure tower road school piano stamp engine dress logo cake"
)


@pytest.mark.parametrize(
    ("name", "frames", "words"),
    [("sst2", REVIEWS, ADJECTIVES), ("qnli", PAIRS, NOUNS)],
    ids=["sst2", "qnli"],
)
def test_the_fast_path_stays_close_to_the_model(name, frames, words, request):
    """Over many near-copies, as rounding differs between CPUs and can swing a borderline text."""
    classifier = request.getfixturevalue(name)
    batches = [
        [frame | {"text": frame["text"].format(word)} for word in words.split()] for frame in frames
    ]
    assert classifier.approximate
    fast, exact = (
        torch.stack([run(batch).diff()[:, 0] for batch in batches])
        for run in (classifier.network.estimate, classifier.network.logits)
    )
    error = (fast - exact).abs().mean()
    effect_of_the_word = (exact - exact.mean(1, keepdim=True)).abs().mean()
    assert error < 0.5
    assert error < effect_of_the_word / 2


def test_the_fast_encoder_is_the_same_network_but_for_its_rounding(tmp_path, monkeypatch):
    monkeypatch.setattr("textattack_cf.models.fast.linear.int8_available", lambda: False)
    monkeypatch.setattr("textattack_cf.models.fast.encoder._REUSE_WITHIN", 1e-6)
    folder = save_tiny_bert(tmp_path, hidden_size=256, num_hidden_layers=2, initializer_range=0.1)
    fast, exact = (load_classifier(folder, fast=fast).network for fast in (True, False))
    pairs = [{"a": "a film", "b": row["text"]} for row in ROWS]
    assert fast.approximate
    assert not exact.approximate
    assert fast.estimate(pairs).numpy() == pytest.approx(exact.logits(pairs).numpy(), abs=1e-4)
    gradients = [network.gradient(pairs[1], 1).values.numpy() for network in (fast, exact)]
    assert gradients[0] == pytest.approx(gradients[1], abs=1e-3)


def test_the_int8_gradient_points_the_way_of_the_true_one(sst2):
    exact = load_classifier((sst2.model, sst2.network.tokenizer), fast=False)
    ours, true = (c.network.gradient(ROWS[1], 1).values.flatten() for c in (sst2, exact))
    assert torch.cosine_similarity(ours, true, dim=0) > 0.8


@pytest.mark.parametrize("precision", ["auto", "exact"])
def test_the_users_model_is_left_as_it_was(precision):
    model, tokenizer = load(SST2)
    model.train()
    before = copy.deepcopy(model.state_dict())
    attack = HotFlipCF.build(HuggingFaceModelWrapper(model, tokenizer), precision=precision)
    result = attack.attack("The acting is wonderful, and the plot moves along.")
    assert all(part.training for part in model.modules())
    assert all(weight.requires_grad and weight.grad is None for weight in model.parameters())
    assert all(torch.equal(before[name], value) for name, value in model.state_dict().items())
    final = result.perturbed_result
    expected = plain_logits(model.eval(), tokenizer, [{"text": final.attacked_text.text}])
    assert final.output == 0
    assert np.allclose(final.raw_output, expected.softmax(1)[0], atol=1e-5)


def test_explain_notices_that_a_model_has_changed(tiny_classifier):
    model, tokenizer = load(tiny_classifier)
    assert explain("great", (model, tokenizer), "hotflip-cf").original_label == "positive"
    with torch.no_grad():
        model.classifier.weight.neg_()
    result = explain("great", (model, tokenizer), "hotflip-cf")
    assert (result.original_label, result.status) == ("negative", "flipped")
