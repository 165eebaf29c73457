"""A shortcut that fails or disagrees with the model is dropped, and that is said once."""

import pytest
import torch
import transformers
from textattack.goal_function_results import GoalFunctionResultStatus as Status
from tiny_models import balanced, own_logits, random_model, save, word_tokenizer

from textattack_cf import UsageError, explain
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models import pretrained
from textattack_cf.models.classifiers import network
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.edited_text import new_text

ROWS = [{"text": "a great film"}, {"text": "the plot is very awful and slow"}, {"text": "bad"}]


def own(model):
    logits = [own_logits(model, word_tokenizer(), row["text"]) for row in ROWS]
    return torch.stack(logits).softmax(1).numpy()


def said(caplog):
    return [record.message for record in caplog.records if "Going on without" in record.message]


def fail(*_, **__):
    raise RuntimeError("no such kernel")


@pytest.fixture
def wide():
    """A model that the fast path takes."""
    return balanced(random_model("bert", hidden_size=256, initializer_range=0.05))


def test_a_fast_path_that_cannot_be_built(wide, monkeypatch, caplog):
    monkeypatch.setattr(network, "FastClassifier", fail)
    classifier = load_classifier((wide, word_tokenizer()))
    assert not classifier.approximate
    assert classifier.estimates(ROWS) == pytest.approx(own(wide), abs=1e-5)
    assert classifier.has_gradients
    (message,) = said(caplog)
    assert "the fast path" in message
    assert "no such kernel" in message


@pytest.mark.parametrize("when", ["probe", "later"])
@pytest.mark.parametrize(
    "logits",
    [fail, lambda _, batch: torch.full((len(batch), 2), torch.nan)],
    ids=["raises", "nan"],
)
def test_a_fast_path_that_fails(when, logits, wide, monkeypatch, caplog):
    classifier = load_classifier((wide, word_tokenizer()))
    assert when == "probe" or classifier.approximate
    monkeypatch.setattr(network.FastClassifier, "logits", logits)
    for _ in range(2):
        assert classifier.estimates(ROWS) == pytest.approx(own(wide), abs=1e-5)
    assert not classifier.approximate
    assert len(said(caplog)) == 1


def test_a_fast_path_that_drifts_is_dropped_and_gives_no_flip(wide, monkeypatch, caplog):
    wide.classifier.bias.data[0] += 20
    goal = LabelFlip((wide, word_tokenizer()))
    flipped = torch.tensor([[0.0, 9.0]])
    monkeypatch.setattr(
        network.FastClassifier, "logits", lambda _, batch: flipped.repeat(len(batch), 1)
    )
    goal.init_attack_example(new_text({"text": "film"}), 0)
    results, _ = goal.get_results([new_text({"text": "bad " * n}) for n in range(1, 40)])
    assert {result.goal_status for result in results} == {Status.SEARCHING}
    assert not goal.model.approximate
    assert len(said(caplog)) == 1
    assert not load_classifier((wide, word_tokenizer())).approximate  # Now the probe shows it.


def test_a_text_that_the_model_itself_refuses_drops_nothing(wide, caplog):
    classifier = load_classifier((wide, word_tokenizer()))
    with pytest.raises(TypeError):
        classifier.estimates([{"text": "half a pair: \ud800"}])
    assert classifier.approximate
    assert not said(caplog)


def test_batches_that_fail_later(caplog):
    """BART refuses a batch whose texts hold different numbers of its end token."""
    model = random_model("bart")
    classifier = load_classifier((model, word_tokenizer()))
    assert classifier.probabilities([*ROWS, {"text": "a </s> b"}])[:3] == pytest.approx(own(model))
    assert len(said(caplog)) == 1


@pytest.mark.parametrize(("kind", "side"), [("gpt2", "left"), ("xlnet", "left"), ("bert", "left")])
def test_batches_are_padded_on_the_side_that_the_model_needs(kind, side):
    assert load_classifier((random_model(kind), word_tokenizer(side))).batching.is_on


def test_a_function_that_batches_mislead_is_then_asked_one_text_at_a_time(caplog):
    sizes = []

    def careless(texts):
        sizes.append(len(texts))
        return [0.9 if len(texts) > 1 or text == "good" else 0.1 for text in texts]

    goal = LabelFlip(careless)
    goal.init_attack_example(new_text({"text": "bad"}), 0)
    for texts in (["dull", "good"], ["slow", "awful"]):
        results, _ = goal.get_results([new_text({"text": text}) for text in texts])
        assert [r.goal_status == Status.SUCCEEDED for r in results] == [t == "good" for t in texts]
    assert (sizes, goal.num_queries) == ([1, 2, 1, 1, 1, 1], 7)
    assert len(said(caplog)) == 1


@pytest.mark.parametrize("when", ["probe", "later"])
def test_gradients_that_fail(when, tiny_classifier, tiny_masked_lm, monkeypatch, caplog):
    classifier = load_classifier(tiny_classifier)
    assert when == "probe" or classifier.has_gradients
    monkeypatch.setattr(torch.autograd, "grad", fail)
    options = {"masked_lm": tiny_masked_lm}
    assert explain("the film is good", classifier, **options).flipped
    assert len(said(caplog)) == 1
    with pytest.raises(UsageError, match="needs gradients"):
        classifier.white_box()


def test_a_device_without_float64():
    class OnApple(torch.Tensor):
        def double(self):
            raise TypeError("MPS has no float64")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    model = random_model("bert")
    expected = own(model)
    model.classifier.register_forward_hook(lambda _, __, logits: logits.as_subclass(OnApple))
    classifier = load_classifier((model, word_tokenizer()))
    assert classifier.probabilities(ROWS) == pytest.approx(expected, abs=1e-5)
    assert classifier.batching.is_on


def test_a_pipeline_is_called_with_its_own_settings():
    model = random_model("bert")
    pipeline = transformers.pipeline(
        "text-classification",
        model,
        tokenizer=word_tokenizer(),
        function_to_apply="sigmoid",
        top_k=None,
        truncation=True,
        max_length=4,
    )
    classifier = load_classifier(pipeline, flip_label="LABEL_1")
    (answer,) = pipeline([ROWS[1]["text"]])
    expected = next(entry["score"] for entry in answer if entry["label"] == "LABEL_1")
    calls = pipeline.call_count
    assert classifier.probabilities(ROWS[1:2])[0, 1] == pytest.approx(expected)
    assert pipeline.call_count == calls + 1
    assert classifier.probabilities(ROWS)[1, 1] == pytest.approx(expected)


def test_a_pipeline_of_the_users_own_is_not_bypassed(tiny_classifier):
    class Censoring(transformers.TextClassificationPipeline):
        def preprocess(self, text, **settings):
            return super().preprocess(text.replace("great", "awful"), **settings)

    pipeline = transformers.pipeline(
        "text-classification", tiny_classifier, pipeline_class=Censoring
    )
    classifier = load_classifier(pipeline)
    assert classifier.probabilities(ROWS).argmax(1).tolist() == [0, 0, 0]
    assert classifier.label_names == ["negative", "positive"]


def test_a_checkpoint_is_hashed_once_until_its_files_change(tmp_path, monkeypatch):
    model, tokenizer = random_model("bert"), word_tokenizer()
    folder = save(tmp_path, model, tokenizer)
    first = load_classifier(folder).fingerprint
    assert first == load_classifier((model, tokenizer)).fingerprint
    with monkeypatch.context() as patch:
        patch.setattr(pretrained, "_hash_weights", fail)
        assert load_classifier(folder).fingerprint == first
    model.classifier.bias.data += 1
    assert load_classifier(save(tmp_path, model)).fingerprint != first


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_quantised_weights_are_in_the_fingerprint():
    def of(model):
        packed = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
        return load_classifier((packed, word_tokenizer())).fingerprint

    assert of(random_model("bert")) != of(balanced(random_model("bert")))
