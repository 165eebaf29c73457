"""Tiny scoring models and hand-made results, for the tests of `score` and `compare`."""

import string

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from textattack_cf.records import Explanation
from textattack_cf.text.edits import diff

SIZES = {"vocab_size": 300, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def character_tokenizer():
    vocabulary = {token: i for i, token in enumerate(["<end>", "<unk>", *string.printable])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    tokenizer.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token="<end>",
        pad_token="<end>",
        unk_token="<unk>",
        model_input_names=["input_ids", "attention_mask"],
    )


def tiny_model(kind="gpt2", auto_class=AutoModelForCausalLM, **settings):
    """Random weights, large enough for context and position to matter."""
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SIZES, initializer_range=0.3, **settings)
    return auto_class.from_config(config).eval()


def saved(model, folder):
    model.save_pretrained(folder)
    character_tokenizer().save_pretrained(folder)
    return str(folder)


def result(original, counterfactual=None, status="flipped", **values):
    before = {"text": original}
    after = None if counterfactual is None else {"text": counterfactual}
    new_label = "positive" if status == "flipped" else "negative"
    return Explanation(
        status=status,
        original=before,
        counterfactual=after,
        original_label="negative",
        counterfactual_label=new_label if after else None,
        original_probabilities={"negative": 0.9, "positive": 0.1},
        edits=list(diff(before, after)) if after else [],
        **values,
    )
