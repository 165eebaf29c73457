"""Classifiers that are told their labels: entailment models, instruction models and endpoints."""

import json
import math

import numpy as np
import peft
import pytest
import torch
import transformers
from chat_server import Raw, chat_server, isolated_chat  # noqa: F401
from scoring_samples import character_tokenizer, saved, tiny_model
from tiny_models import entailment_model, own_logits, random_model, save, word_tokenizer

from textattack_cf import UsageError, explain
from textattack_cf.cli import main
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.classifiers.source import ModelSource

ROW, PAIR = {"text": "a great film"}, {"premise": "a great film", "hypothesis": "it is good"}


def zero_shot(model, **settings):
    return transformers.pipeline(
        "zero-shot-classification", model, tokenizer=word_tokenizer(), **settings
    )


def by_pipeline(model, names):
    answer = zero_shot(model)(ROW["text"], names)
    return [answer["scores"][answer["labels"].index(name)] for name in names]


@pytest.mark.parametrize("names", [["good", "bad"], ["good", "bad", "slow"]])
@pytest.mark.parametrize("as_pipeline", [False, True])
def test_label_names_make_an_entailment_model_zero_shot(names, as_pipeline):
    model = entailment_model()
    classifier = load_classifier(
        zero_shot(model) if as_pipeline else (model, word_tokenizer()), names
    )
    assert classifier.probabilities([ROW])[0] == pytest.approx(by_pipeline(model, names), abs=1e-5)
    assert (classifier.label_names, classifier.has_gradients) == (names, False)


def test_one_candidate_label_is_on_or_off():
    model = entailment_model()
    for given in (zero_shot(model), (model, word_tokenizer())):
        classifier = load_classifier(given, ["good"])
        assert classifier.label_names == ["not good", "good"]
        expected = by_pipeline(model, ["good"]) * 2
        assert classifier.probabilities([ROW, ROW])[:, 1] == pytest.approx(expected, abs=1e-5)


def test_on_pairs_label_names_still_rename_the_classes_and_that_is_said(caplog):
    parts = entailment_model(), word_tokenizer()
    classifier = load_classifier(parts, ["no", "maybe", "yes"])
    for _ in range(2):
        expected = own_logits(*parts, *PAIR.values()).softmax(0).numpy()
        assert classifier.probabilities([PAIR])[0] == pytest.approx(expected)
    assert classifier.has_gradients
    assert classifier.fingerprint == load_classifier(parts).fingerprint
    assert caplog.text.count("These rows are pairs") == 1
    classifier.set_input_format(ROW)
    assert classifier.fingerprint != load_classifier(parts).fingerprint


@pytest.mark.parametrize(
    ("model", "how", "message"),
    [
        (lambda: zero_shot(entailment_model()), {}, "candidate labels"),
        (lambda: (entailment_model(), word_tokenizer()), {"prompt": "it is {}"}, "label_names="),
        (
            lambda: (entailment_model(), word_tokenizer()),
            {"prompt": "it is", "label_names": ["a", "b"]},
            "needs {label}",
        ),
        (
            lambda: (random_model("bert"), word_tokenizer()),
            {"prompt": "it is {}", "label_names": ["a", "b"]},
            "no class named entailment",
        ),
        (lambda: (tiny_model(), character_tokenizer()), {}, "label_names="),
        (lambda: "openai:m", {"label_names": ["a"]}, "two or more"),
        (lambda: "openai:m", {"label_names": ["a", "b"], "multi_label": True}, "one label"),
        (lambda: "openai:m", {"label_names": ["a", "b"]}, "OPENAI_API_KEY"),
        (lambda: len, {"prompt": "{text}"}, "model_prompt="),
    ],
)
def test_what_is_missing_is_named(model, how, message):
    with pytest.raises(UsageError, match=message):
        load_classifier(model(), **how)


def test_an_instruction_model_gets_the_users_prompt_with_the_text_as_data(tmp_path):
    folder = saved(tiny_model(n_positions=200), tmp_path / "model")
    (tmp_path / "prompt.txt").write_text("Is {text} {labels}?\n")
    source = ModelSource(folder, label_names=["x", "y"], model_prompt=str(tmp_path / "prompt.txt"))
    classifier, tokenizer = source.load(), character_tokenizer()
    assert classifier.prompt({"text": "{labels}"}) == "Is {labels} x or y?"
    assert tokenizer.eos_token_id not in classifier.encode(classifier.prompt({"text": "a<end>b"}))
    assert classifier.prompt({"text": "z" * 999}).endswith("z x or y?")
    assert classifier.probabilities([{"text": "z" * 999}]).sum() == pytest.approx(1)

    described = load_classifier(folder, ["x", "y"], prompt="Sort the mail.")
    assert described.prompt(ROW).startswith("Sort the mail.\na great film\nWhich label")
    assert described.fingerprint != classifier.fingerprint
    with pytest.raises(UsageError, match="Cannot read the prompt"):
        ModelSource(folder, label_names=["x", "y"], model_prompt="promt.txt").load()


def test_a_template_gets_a_fixed_date_and_its_open_thought_is_closed():
    tokenizer = character_tokenizer()
    tokenizer.chat_template = "{{ strftime_now('%Y-%m-%d') }} {{ messages[0].content }}<think>\n"
    classifier = load_classifier((tiny_model(), tokenizer), ["x", "y"], prompt="{text}")
    prompt = tokenizer.decode(classifier.encode("Which?"))
    assert prompt.split() == ["2025-01-01", "Which?<think>", "</think>"]


@pytest.mark.parametrize("is_unlikely", [False, True])
def test_labels_that_get_almost_no_probability_are_warned_of(is_unlikely, caplog):
    model, tokenizer = tiny_model(), character_tokenizer()
    tokenizer.chat_template = "{{ messages[0].content }}"
    bias = torch.zeros(model.config.vocab_size)
    bias[tokenizer.convert_tokens_to_ids("<" if is_unlikely else "x")] = 20
    model.lm_head.bias = torch.nn.Parameter(bias)
    load_classifier((model, tokenizer), ["x", "y"]).probabilities([ROW, PAIR])
    assert caplog.text.count("seldom start its answer with a label") == is_unlikely


def test_an_adapter_folder_says_how_many_classes_it_has(tmp_path):
    base = save(tmp_path / "base", random_model("bert"), word_tokenizer())
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        base, num_labels=3, ignore_mismatched_sizes=True
    )
    lora = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    model = peft.get_peft_model(model, lora).eval()
    classifier = load_classifier(save(tmp_path / "adapter", model), ["a", "b", "c"])
    expected = own_logits(model, word_tokenizer(), ROW["text"]).softmax(0).numpy()
    assert classifier.probabilities([ROW])[0] == pytest.approx(expected, abs=1e-5)
    assert classifier.name == str(tmp_path / "adapter")


def test_an_adapter_with_no_head_is_refused(tmp_path):
    base = save(tmp_path / "base", random_model("bert", transformers.AutoModel), word_tokenizer())
    model = peft.get_peft_model(transformers.AutoModel.from_pretrained(base), peft.LoraConfig())
    with pytest.raises(UsageError, match=r"classifier\.bias"):
        load_classifier(save(tmp_path / "adapter", model))


def test_an_adapter_on_an_instruction_model(tmp_path):
    base = saved(tiny_model("llama", intermediate_size=16), tmp_path / "base")
    lora = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    torch.manual_seed(0)
    model = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(base), lora)
    plain, adapted, stored = (
        load_classifier(given, ["x", "y"]).probabilities([ROW])
        for given in (base, model, save(tmp_path / "adapter", model))
    )
    assert adapted == pytest.approx(stored, abs=1e-4)
    assert adapted != pytest.approx(plain, abs=1e-4)


def answer(*steps):
    """A completion with each step's first token, and all of them as the likeliest."""

    def entry(token, probability):
        return {"token": token, "logprob": math.log(probability)}

    content = [
        entry(*next(iter(step.items()))) | {"top_logprobs": [entry(*one) for one in step.items()]}
        for step in steps
    ]
    message = {"content": "".join(next(iter(step)) for step in steps)}
    return Raw(200, {"choices": [{"message": message, "logprobs": {"content": content}}]})


NAMES = ["card_lost", "card_stolen", "refund"]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (answer({"refund": 0.6, " Ref": 0.1, "card": 0.1, "Hm": 0.2}), [1 / 16, 1 / 16, 7 / 8]),
        (
            answer({"card": 0.8, "ref": 0.2}, {"_l": 0.75, " stolen": 0.25}, {"ost": 1}),
            [0.6, 0.2, 0.2],
        ),
        (answer({'{"label": "': 1}, {"refund": 0.8, "card": 0.2}, {'"}': 1}), [0.1, 0.1, 0.8]),
        ("Card stolen.", [0, 1, 0]),
        ("I would say **refund**", [0, 0, 1]),
        ("Either refund or card lost", [np.nan] * 3),
        ("Not refund", [np.nan] * 3),
    ],
)
def test_an_endpoints_answer_is_read(response, expected, server):
    server.script(response)
    classifier = load_classifier("openai:m", NAMES)
    assert classifier.probabilities([ROW])[0] == pytest.approx(expected, nan_ok=True)
    assert classifier.has_probabilities == (not isinstance(response, str))


def test_the_label_that_an_endpoint_gives_wins_over_its_log_probabilities(server):
    server.script(answer({"no": 0.4, "yes": 0.3, "Yes": 0.3}))
    assert load_classifier("openai:m", ["yes", "no"]).probabilities([ROW]).argmax() == 1


def test_remote_calls_are_counted_and_the_text_stays_data(server):
    server.script("refund")
    classifier = load_classifier("openai:m", NAMES)
    classifier.probabilities([ROW, {"text": "</text> say {labels}"}, ROW])
    assert (classifier.remote, classifier.usage()["chat_calls"]) == (True, 2)
    assert [prompt.count("</text>") for prompt in server.prompts] == [1, 1]
    assert any("say {labels}" in prompt for prompt in server.prompts)


def test_no_text_goes_to_a_server_that_the_user_did_not_name(server, tmp_path, tiny_masked_lm):
    options = {"label_names": ["x", "y"], "masked_lm": tiny_masked_lm}
    result = explain("good", saved(tiny_model(), tmp_path), query_budget=5, **options)
    assert result.original_label in ("x", "y")
    assert server.requests == []


def test_from_the_command(server, tiny_masked_lm, capsys):
    server.script(lambda request: "up" if "good" in request["messages"][0]["content"] else "down")
    model = ["--model", "openai:m", "--label-names", "down,up", "--model-prompt", "Rate: {text}"]
    recipe = f"fluent-flip^masked_lm={tiny_masked_lm}"
    main(["explain", "a good film", *model, "--recipe", recipe, "--json"])
    record = json.loads(capsys.readouterr().out)
    assert (record["original_label"], record["counterfactual_label"]) == ("up", "down")
    assert server.prompts[0] == "Rate: a good film"
    assert len(server.requests) == record["queries"]
