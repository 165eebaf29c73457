import csv
import math
from itertools import islice

import pytest
import torch
from scoring_samples import character_tokenizer, saved, tiny_model
from transformers import AutoModelForMaskedLM

from textattack_cf.errors import UsageError
from textattack_cf.metrics import perplexity
from textattack_cf.metrics.perplexity import LanguageModel, perplexities

TEXTS = ["a dull film", "a dull", "a dull film, twice over", "a fine film", "no", "so long " * 40]
GROUPED = {"intermediate_size": 32, "num_key_value_heads": 2}


@torch.inference_mode()
def alone(model, text):
    tokens = torch.tensor([character_tokenizer()(text).input_ids])
    return math.exp(model(tokens, labels=tokens, use_cache=False).loss)


@pytest.mark.parametrize(
    ("kind", "settings", "is_batched"),
    [
        ("gpt2", {}, True),
        ("llama", GROUPED, True),
        ("phi", GROUPED, True),  # a bias in the head
        ("mistral", {**GROUPED, "sliding_window": 8}, True),
        ("gemma2", {**GROUPED, "head_dim": 8, "final_logit_softcapping": 2.0}, True),
        ("bloom", {}, False),  # ALiBi
    ],
)
def test_values_are_those_of_each_text_alone(kind, settings, is_batched):
    model = tiny_model(kind, **settings)
    scorer = LanguageModel(model, character_tokenizer())
    assert scorer.perplexities(TEXTS) == pytest.approx([alone(model, t) for t in TEXTS], rel=1e-4)
    assert bool(scorer.max_tree_tokens) == is_batched


def test_a_loaded_model_gives_the_stock_values(tmp_path):
    model = tiny_model()
    expected = [alone(model, text) for text in TEXTS]
    assert perplexities(TEXTS, saved(model, tmp_path)) == pytest.approx(expected, rel=1e-4)


def test_short_and_odd_texts():
    scorer = LanguageModel(tiny_model(), character_tokenizer())
    assert scorer.perplexities([]) == []
    assert scorer.perplexities(["", "a"]) == [None, None]
    special, surrogate = scorer.perplexities(["<end>", "a\ud800"])
    assert special > 1  # five characters, and not one special token
    assert surrogate == pytest.approx(alone(scorer.model, "a?"), rel=1e-4)


def test_shared_starts_duplicates_and_earlier_texts_are_computed_once():
    scorer = LanguageModel(tiny_model(), character_tokenizer())
    fed = []
    scorer.model.transformer.wte.register_forward_pre_hook(lambda _, x: fed.append(x[0].numel()))
    first = scorer.perplexities(["abcd", "abxy", "abcd"])
    assert scorer.perplexities(["abxy"]) == [first[1]]
    assert fed == [len("abc" + "x")]


def test_the_memory_of_texts_is_bounded(monkeypatch):
    monkeypatch.setattr(perplexity, "REMEMBERED_TEXTS", 2)
    scorer = LanguageModel(tiny_model(), character_tokenizer())
    assert all(scorer.perplexities(TEXTS))
    assert list(scorer._known) == TEXTS[-2:]


@pytest.mark.parametrize("length", [8, 9, 12, 13, 26])
def test_a_window_slides_past_the_context(length):
    model, text = tiny_model(n_positions=8), "abcdefghijklmnopqrstuvwxyz"[:length]
    tokens = character_tokenizer()(text).input_ids
    losses = []
    for position in range(1, length):
        start = max(0, position // 4 - 1) * 4
        logits = model(torch.tensor([tokens[start:position]])).logits[0, -1]
        losses.append(-logits.log_softmax(0)[tokens[position]].item())
    [value] = LanguageModel(model, character_tokenizer()).perplexities([text])
    assert value == pytest.approx(math.exp(sum(losses) / len(losses)), rel=1e-4)


def test_a_masked_lm_or_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(UsageError, match="Cannot load the perplexity model"):
        perplexities(["a text"], str(tmp_path))
    masked = saved(tiny_model("bert", AutoModelForMaskedLM, intermediate_size=32), tmp_path)
    with pytest.raises(UsageError, match="not a causal language model"):
        perplexities(["a text"], masked)


def test_a_causal_model_whose_batch_rows_round_differently_is_accepted():
    model = tiny_model()
    model.lm_head.register_forward_hook(
        lambda _, __, logits: logits + 1e-3 * torch.arange(len(logits))[:, None, None]
    )
    scorer = LanguageModel(model, character_tokenizer())
    assert scorer.perplexities(["a film"]) == pytest.approx([alone(model, "a film")], rel=1e-4)


def test_gpt2_gives_the_papers_stored_perplexities(paper_files):
    with open(paper_files / "closs-output-sst_2-1000.csv", encoding="utf-8", newline="") as file:
        rows = list(islice(csv.DictReader(file), 5))
    for side in ("original", "counterfactual"):
        stored = [float(row[f"{side}_perplexity"]) for row in rows]
        assert perplexities(row[f"{side}_text"] for row in rows) == pytest.approx(stored, rel=2e-4)
