"""What every kind of classifier must do: the same scores alone and in a batch, only flips that
hold when the text is scored without this package, and no change to the user's model."""

import copy
from typing import Any, NamedTuple

import numpy as np
import peft
import pytest
import torch
import transformers
from chat_server import Raw, chat_server, isolated_chat  # noqa: F401
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from textattack.models.wrappers import HuggingFaceModelWrapper
from tiny_models import (
    ARCHITECTURES,
    WORDS,
    balanced,
    entailment_model,
    own_logits,
    random_model,
    save,
    word_tokenizer,
)
from toys import Lexicon

from textattack_cf import explain
from textattack_cf.models.classifiers.source import ModelSource

TEXTS = ["the film is very good", "a dull plot and an awful cast", "it was not bad , it was slow"]
ROWS = [{"text": text} for text in TEXTS]


class Case(NamedTuple):
    model: Any
    scores: Any
    """From one text to the score of each class by name, worked out without this package."""
    keywords: dict = {}  # noqa: RUF012
    module: Any = None


@pytest.fixture
def conforms(tiny_masked_lm, record_property):
    def check(case, same_in_a_batch=True, exact_scores=True):
        before = case.module and _state(case.module)
        settings = {name: value for name, value in case.keywords.items() if name != "target"}
        source = ModelSource(case.model, **settings)
        if same_in_a_batch:
            classifier = source.load()
            alone = np.vstack([classifier.all_scores([row]) for row in ROWS])
            assert classifier.all_scores(ROWS) == pytest.approx(alone, abs=1e-4)

        quick = {"masked_lm": tiny_masked_lm, "max_edit_rate": 1}
        results = [
            explain(text, case.model, **quick, **case.keywords, query_budget=120) for text in TEXTS
        ]
        assert [result.reason for result in results if result.status == "error"] == []
        flips = [result for result in results if result.flipped]
        record_property("flips", len(flips))
        assert flips
        for flip in flips:
            assert flip.original_label != flip.counterfactual_label
            for fields, label, stored in (
                (flip.original, flip.original_label, flip.original_probabilities),
                (flip.counterfactual, flip.counterfactual_label, flip.counterfactual_probabilities),
            ):
                own = case.scores(fields["text"])
                assert max(own, key=own.get) == label
                assert not exact_scores or stored == pytest.approx(own, abs=1e-5)
        if case.module:
            torch.testing.assert_close(_state(case.module), before, rtol=0, atol=0)

    return check


def _state(model):
    weights = [(w.clone(), w.requires_grad, w.grad is None) for w in model.parameters()]
    modes = [(part.training, len(part._forward_hooks)) for part in model.modules()]
    return weights, [buffer.clone() for buffer in model.buffers()], modes


def head_case(model, side="right", given=None):
    tokenizer = word_tokenizer(side, masks=model.config.model_type != "fnet")
    reference = copy.deepcopy(model).eval()

    def scores(text):
        probabilities = own_logits(reference, tokenizer, text).softmax(0).tolist()
        return dict(zip(("LABEL_0", "LABEL_1"), probabilities, strict=True))

    return Case(given or (model, tokenizer), scores, module=model)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_every_architecture(kind, side, conforms):
    conforms(head_case(balanced(random_model(kind)).train(), side))


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_every_architecture_has_true_gradients(kind):
    """A small step along the gradient moves the model's own logits as the gradient says."""
    model, tokenizer = random_model(kind).double(), word_tokenizer(masks=kind != "fnet")
    network = ModelSource((model, tokenizer)).load().white_box()
    gradient = network.gradient(ROWS[0], 1)
    assert gradient.values[1:-1].any(dim=1).all()
    if model.config.is_encoder_decoder:
        return  # Its decoder reads the same table, so no word can be moved for the encoder alone.
    lead = own_logits(model, tokenizer, TEXTS[0]).diff()
    step = 1e-3 * gradient.values / gradient.values.norm()
    model.get_input_embeddings().weight.data[gradient.tokens.ids] += step
    moved = own_logits(model, tokenizer, TEXTS[0]).diff() - lead
    assert float(moved) == pytest.approx(float((step * gradient.values).sum()), rel=0.1)


def quantised(model):
    return torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, torch.qint8)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("convert", [torch.nn.Module.bfloat16, torch.nn.Module.half, quantised])
@pytest.mark.parametrize(("kind", "side"), [("bert", "right"), ("gpt2", "left"), ("bart", "right")])
def test_lower_precisions(kind, side, convert, conforms):
    conforms(head_case(convert(balanced(random_model(kind))), side))


def test_a_decoder_with_no_padding_token(conforms):
    conforms(head_case(balanced(random_model("gpt2", pad_token_id=None))))


@pytest.mark.parametrize("pruned", [False, True])
def test_a_model_wide_enough_for_the_fast_path(pruned, conforms):
    model = random_model("bert", hidden_size=256, num_attention_heads=4, initializer_range=0.1)
    if pruned:
        model.prune_heads({0: [1]})
    conforms(head_case(balanced(model)))


@pytest.mark.parametrize("form", ["pipeline", "wrapper", "folder"])
def test_a_left_padded_decoder_in_any_form(form, conforms, tmp_path):
    model, tokenizer = balanced(random_model("gpt2")), word_tokenizer("left")
    given = {
        "pipeline": transformers.pipeline("text-classification", model, tokenizer=tokenizer),
        "wrapper": HuggingFaceModelWrapper(model, tokenizer),
        "folder": save(tmp_path, model, tokenizer),
    }[form]
    conforms(head_case(model, "left", given))


def test_a_function_whose_scores_depend_on_the_batch(conforms):
    model, tokenizer = balanced(random_model("gpt2")), word_tokenizer("left")

    @torch.no_grad()
    def careless(texts):
        return model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.softmax(1)

    case = head_case(model, "left", careless)._replace(
        keywords={"label_names": ["LABEL_0", "LABEL_1"]}
    )
    conforms(case, same_in_a_batch=False)


@pytest.mark.parametrize("form", ["model", "folder"])
@pytest.mark.parametrize(
    "adapter",
    [
        peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False),
        peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=2),
    ],
    ids=["lora", "prompt-tuning"],
)
def test_peft_adapters(adapter, form, conforms, tmp_path):
    base = save(tmp_path / "base", random_model("bert", transformers.AutoModel), word_tokenizer())
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    model = balanced(peft.get_peft_model(model, copy.deepcopy(adapter)).eval())
    given = model if form == "model" else save(tmp_path / "adapter", model)
    conforms(head_case(model, given=given))


@pytest.mark.parametrize("form", ["pipeline", "model"])
@pytest.mark.parametrize("multi_label", [False, True])
def test_zero_shot(form, multi_label, conforms):
    model, tokenizer = entailment_model(), word_tokenizer()
    settings = {"candidate_labels": ["good", "bad"], "hypothesis_template": "it is {}"}
    pipeline = transformers.pipeline(
        "zero-shot-classification", model, tokenizer=tokenizer, multi_label=multi_label, **settings
    )
    if multi_label:
        leads = [own_logits(model, tokenizer, text, "it is bad") for text in TEXTS]
        model.classifier.bias.data[2] -= np.mean([lead[2] - lead[0] for lead in leads])

    def scores(text):
        answer = pipeline(text)
        own = dict(zip(answer["labels"], answer["scores"], strict=True))
        return {"not bad": 1 - own["bad"], "bad": own["bad"]} if multi_label else own

    keywords = {"target": "bad"} if multi_label else {}
    if form == "model":
        keywords |= {"label_names": ["good", "bad"], "model_prompt": "it is {label}"}
        keywords["multi_label"] = multi_label
    conforms(Case(pipeline if form == "pipeline" else (model, tokenizer), scores, keywords, model))


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("gpt2", torch.float32), ("llama", torch.bfloat16), ("bart", torch.float32)],
)
def test_instruction_models(kind, dtype, conforms):
    has_encoder = kind == "bart"
    auto = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    model, tokenizer = random_model(kind, auto, tie_word_embeddings=False), word_tokenizer()
    good, bad = tokenizer.convert_tokens_to_ids(["good", "bad"])
    start = {"decoder_input_ids": torch.tensor([[2]])} if has_encoder else {}

    @torch.no_grad()
    def last_step(text):
        inputs = tokenizer(f"{text} . it is", return_tensors="pt")
        output = model(**inputs, **start, output_hidden_states=True)
        states = output.get("decoder_hidden_states") or output.hidden_states
        return output.logits[0, -1, [good, bad]].double(), states[-1][0, -1]

    logits, states = map(torch.stack, zip(*map(last_step, TEXTS), strict=True))
    centre = states.mean(0)
    model.lm_head.weight.data[bad] -= logits.diff().mean() * centre / centre.square().sum()
    model.to(dtype)

    def scores(text):
        return dict(zip(("good", "bad"), last_step(text)[0].softmax(0).tolist(), strict=True))

    keywords = {"label_names": ["good", "bad"], "model_prompt": "{text} . it is"}
    conforms(Case((model, tokenizer), scores, keywords, model))


def lexicon_label(text):
    return ["down", "up"][Lexicon()([text]).argmax()]


def one_hot(label):
    return lambda text: {label(text): 1}


def test_a_chat_endpoint(server, conforms):
    def answer(request):
        text = request["messages"][0]["content"].removeprefix("Up or down? ")
        return Raw(200, {"choices": [{"message": {"content": lexicon_label(text)}}]})

    server.script(answer)
    keywords = {"label_names": ["down", "up"], "model_prompt": "Up or down? {text}"}
    conforms(Case("openai:m", one_hot(lexicon_label), keywords), exact_scores=False)


@pytest.mark.parametrize(
    "answer",
    [
        lambda label, score: label,
        lambda label, score: {"label": label, "score": score},
        lambda label, score: [
            {"label": label, "score": score},
            {"label": "up" if label == "down" else "down", "score": 1 - score},
        ],
    ],
    ids=["label", "top-label", "ranked"],
)
def test_functions_that_name_their_labels(answer, conforms):
    def classify(texts):
        return [answer(lexicon_label(text), Lexicon()([text]).max()) for text in texts]

    conforms(Case(classify, one_hot(lexicon_label)), exact_scores=False)


def training_rows():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS, 5)) for _ in range(200)]
    return texts, Lexicon()(texts).argmax(1)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LinearSVC(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.9),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn(estimator, conforms):
    model = make_pipeline(CountVectorizer(), estimator).fit(*training_rows())
    conforms(Case(model, one_hot(lambda text: str(model.predict([text])[0]))), exact_scores=False)


@pytest.mark.parametrize(
    "estimator",
    [
        OneVsRestClassifier(LinearSVC()),
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
        MultiOutputClassifier(Perceptron()),
    ],
    ids=str,
)
def test_multi_label_scikit_learn(estimator, conforms):
    texts, liked = training_rows()
    labels = np.column_stack([["film" in text for text in texts], liked])
    model = make_pipeline(CountVectorizer(), estimator).fit(texts, labels)
    label = one_hot(lambda text: "liked" if model.predict([text])[0, 1] else "not liked")
    keywords = {"label_names": ["film", "liked"], "target": "liked"}
    conforms(Case(model, label, keywords), exact_scores=False)
