"""From a hub id or a folder to a model and its tokenizer."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM
from transformers import AutoModelForSequenceClassification as AutoClassifier

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.fingerprint import note_checkpoint
from textattack_cf.models.classifiers.instruction import (
    is_instruction_model,
    load_instruction_model,
)
from textattack_cf.models.devices import best_device
from textattack_cf.models.pretrained import load, load_model, load_tokenizer, refresh

_WRITING_TASKS = {"CAUSAL_LM": AutoModelForCausalLM, "SEQ_2_SEQ_LM": AutoModelForSeq2SeqLM}
_LAST_LAYERS = ("classifier.weight", "score.weight", "out_proj.weight", "logits_proj.weight")


def load_checkpoint(name: str) -> tuple[Any, Any]:
    """A classifier, an instruction model, or a PEFT adapter on either."""
    refresh(name)
    if Path(name, "adapter_config.json").is_file():
        return _with_adapter(name)
    try:
        if is_instruction_model(name):
            model, tokenizer = load_instruction_model(name, "classifier")
        else:
            model = load_model(AutoClassifier, name, "classifier").to(best_device())
            tokenizer = load_tokenizer(name)
    except UsageError:
        if _has_file(name, "adapter_config.json"):
            return _with_adapter(name)
        raise
    note_checkpoint(model, name)
    return model, tokenizer


def _has_file(name: str, file: str) -> bool:
    with suppress(OSError, ValueError):
        return transformers.utils.cached_file(name, file) is not None
    return False


def _with_adapter(name: str) -> tuple[Any, Any]:
    try:
        import peft
    except ImportError:
        raise UsageError(f"{name} is a PEFT adapter. Run `pip install peft` to load it.") from None
    adapter = load(peft.PeftConfig, name, "adapter")
    base, weights = adapter.base_model_name_or_path, peft.load_peft_weights(name, device="cpu")
    if not base:
        raise UsageError(f"The adapter {name} does not name its base model. Load it in Python.")
    refresh(base)
    # An adapter's files need hold no config, so only its head says how many classes there are.
    has_config = Path(name, "config.json").is_file()
    config = load(transformers.AutoConfig, name if has_config else base, "base model")
    heads = [len(weight) for key, weight in weights.items() if _is_last_layer(key)]
    if heads and heads[-1] != config.num_labels:
        config.num_labels = heads[-1]
    model, report = load(
        _WRITING_TASKS.get(adapter.task_type, AutoClassifier),
        base,
        "base model",
        config=config,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    # transformers 5 gives each key with its two shapes.
    resized = [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]
    left_random = [*report["missing_keys"], *resized]
    if lacking := [key for key in left_random if not any(w.endswith(key) for w in weights)]:
        raise UsageError(
            f"Neither the adapter {name} nor {base} has weights for {sorted(lacking)[0]}. "
            "Train the adapter with that layer among its modules_to_save."
        )
    try:
        model = peft.PeftModel.from_pretrained(model, name)
    except (RuntimeError, ValueError) as error:
        raise UsageError(
            f"The adapter {name} does not fit {base} ({first_line(error)})."
        ) from error
    if adapter.peft_type == "LORA":
        model = model.merge_and_unload()  # A plain model again, which the fast path can take.
    model.config.name_or_path = name
    tokenizer = load_tokenizer(name if _has_file(name, "tokenizer_config.json") else base)
    return model.eval().requires_grad_(False).to(best_device()), tokenizer


def _is_last_layer(key: str) -> bool:
    is_inner = "pre_classifier" in key or "attn" in key or "attention" in key
    return key.endswith(_LAST_LAYERS) and not is_inner
