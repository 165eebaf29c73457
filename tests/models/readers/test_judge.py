from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scoring_samples import character_tokenizer, saved, tiny_model
from transformers import AutoModelForSeq2SeqLM

from textattack_cf.errors import UsageError
from textattack_cf.models.readers.base import ClassifierReader
from textattack_cf.models.readers.loading import load_judge

ROWS = [{"text": text} for text in ("a", "a much longer text", "middling", "a")]


def classifier(*names):
    """Gives its first class to the first row, its second to the second, and so on."""
    scores = np.eye(len(names))
    return SimpleNamespace(name="", label_names=names, probabilities=lambda r: scores[: len(r)])


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (("POSITIVE", "NEGATIVE"), ["positive", "negative"]),
        (("LABEL_0", "LABEL_1"), ["negative", "positive"]),
        (("negative", "neutral", "positive"), ["negative", "neutral", "positive"]),
    ],
)
def test_a_classifier_is_matched_by_name_or_else_by_order(own, expected):
    judge = ClassifierReader(classifier(*own), ["negative", "positive"])
    assert judge.labels(ROWS[: len(own)]) == expected
    assert judge.labels([]) == []


def test_a_classifier_for_another_task_is_refused():
    with pytest.raises(UsageError, match="same task"):
        ClassifierReader(classifier("a", "b", "c"), ["negative", "positive"])


@pytest.fixture
def instruction_judge(tmp_path):
    folder = saved(tiny_model(), tmp_path)
    return lambda names, prompt=None: load_judge(folder, names, prompt).classifier


def test_prompts(instruction_judge):
    row = {"text": "so {labels}"}
    assert instruction_judge(["NEGATIVE", "POSITIVE"]).prompt(row) == (
        "Review: so {labels}\nIs this review positive or negative?"
    )
    assert instruction_judge(["a_b", "c", "d"]).prompt({"q": "who", "s": "she"}) == (
        "q: who\ns: she\nWhich label fits this text: a b, c or d?"
    )
    own = instruction_judge(["x", "y"], "{text} {sure}? {labels}")
    assert own.prompt({"text": "z" * 5000}) == "z" * 448 + " {sure}? x or y"


@pytest.mark.parametrize(
    ("names", "prompt", "message"),
    [
        (["LABEL_0", "LABEL_1"], None, "label_names="),
        (["0", "1"], None, "label_names="),
        (["да", "не"], None, "cannot spell"),
        (["x", "y"], "Is it x?", "needs {text}"),
    ],
)
def test_questions_that_cannot_be_answered_are_refused(instruction_judge, names, prompt, message):
    with pytest.raises(UsageError, match=message):
        instruction_judge(names, prompt)


@pytest.mark.parametrize("kind", ["gpt2", "mamba", "t5"])
@torch.inference_mode()
def test_batched_scores_are_each_labels_likelihood(kind, tmp_path):
    """`no` starts `not`, so the model is followed to the token where they part."""
    tokenizer = character_tokenizer()
    if kind == "t5":
        model = tiny_model(kind, AutoModelForSeq2SeqLM, d_ff=16, d_kv=8, decoder_start_token_id=0)
        spellings = [["no<end>"], ["not"], ["y"]]
    else:
        model = tiny_model(kind)
        spellings = [[" no<end>", " No<end>"], [" not", " Not"], [" y", " Y"]]
    judge = load_judge(saved(model, tmp_path), ["no", "not", "yes"], "{text}")

    def likelihood(prompt, spelling):
        answer = tokenizer(spelling).input_ids
        tokens, labels = prompt, answer
        if kind != "t5":
            tokens, labels = prompt + answer, [-100] * len(prompt) + answer
        return -model(torch.tensor([tokens]), labels=torch.tensor([labels])).loss * len(answer)

    prompts = [judge.classifier.encode(row["text"]) for row in ROWS]
    expected = torch.tensor(
        [
            [torch.stack([likelihood(p, s) for s in label]).logsumexp(0) for label in spellings]
            for p in prompts
        ]
    )
    assert judge.classifier.log_probabilities(ROWS) == pytest.approx(expected.numpy(), abs=1e-3)
    assert judge.labels(ROWS) == [judge.label_names[i] for i in expected.argmax(dim=1)]


def test_an_object_can_be_the_judge():
    judge = load_judge(lambda texts: [{"b": 0.8, "a": 0.2}] * len(texts), ["A", "B"])
    assert judge.labels(ROWS[:1]) == ["B"]


def test_flan_t5_reads_sentiment():
    judge = load_judge("google/flan-t5-small", ["NEGATIVE", "POSITIVE"])
    rows = [{"text": "a wonderful film"}, {"text": "a dull, lifeless mess"}]
    assert judge.labels(rows) == ["POSITIVE", "NEGATIVE"]
