"""Loading a classifier by its name: a hub id, a folder, a PEFT adapter or a TextAttack shortcut."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from textattack import ModelArgs
from textattack.model_args import HUGGINGFACE_MODELS, TEXTATTACK_MODELS
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM
from transformers import AutoModelForSequenceClassification as AutoClassifier

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.instruction import (
    is_instruction_model,
    load_instruction_model,
)
from textattack_cf.models.devices import best_device
from textattack_cf.models.pretrained import (
    load,
    load_pretrained,
    load_tokenizer,
    note_checkpoint,
    refresh,
)

# The models behind TextAttack's shortcuts, such as "bert-base-uncased-sst2", call their classes
# LABEL_0 and so on. These are the real names, by the task at the end of the shortcut.
_SHORTCUT_LABELS = {
    "qnli": ["entailment", "not_entailment"],
    "ag-news": ["World", "Sports", "Business", "Sci/Tech"],
    **dict.fromkeys(("sst2", "imdb", "mr", "yelp"), ("negative", "positive")),
}
# The model class for each PEFT task type that generates text.
_GENERATIVE_TASKS = {"CAUSAL_LM": AutoModelForCausalLM, "SEQ_2_SEQ_LM": AutoModelForSeq2SeqLM}
# The names that transformers' classification heads give to their output layer.
_LAST_LAYERS = ("classifier.weight", "score.weight", "out_proj.weight", "logits_proj.weight")


def shortcut_labels(name: str) -> Sequence[str] | None:
    """Return the class names of a TextAttack shortcut, if they are known."""
    if name not in HUGGINGFACE_MODELS and name not in TEXTATTACK_MODELS:
        return None
    return next((v for task, v in _SHORTCUT_LABELS.items() if name.endswith(f"-{task}")), None)


def load_by_name(name: str) -> Any:
    """Load a TextAttack shortcut, a hub id or a folder."""
    if name in TEXTATTACK_MODELS:
        return ModelArgs._create_model_from_args(ModelArgs(model=name))
    return _load_checkpoint(HUGGINGFACE_MODELS.get(name, name))


def _load_checkpoint(name: str) -> tuple[Any, Any]:
    """Return the model and tokenizer of a classifier, an instruction model or a PEFT adapter."""
    refresh(name)
    if Path(name, "adapter_config.json").is_file():
        return _load_adapter(name)
    try:
        if is_instruction_model(name):
            model, tokenizer = load_instruction_model(name, "classifier")
        else:
            model, tokenizer = load_pretrained(AutoClassifier, name, "classifier")
    except UsageError:
        if _has_file(name, "adapter_config.json"):
            return _load_adapter(name)
        raise
    note_checkpoint(model, name)
    return model, tokenizer


def _has_file(name: str, file: str) -> bool:
    with suppress(OSError, ValueError):
        return transformers.utils.cached_file(name, file) is not None
    return False


def _load_adapter(name: str) -> tuple[Any, Any]:
    """Return a PEFT adapter applied to its base model, and the tokenizer."""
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
        _GENERATIVE_TASKS.get(adapter.task_type, AutoClassifier),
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
    """Test whether a weight's name is that of a classification head's output layer."""
    is_inner = "pre_classifier" in key or "attn" in key or "attention" in key
    return key.endswith(_LAST_LAYERS) and not is_inner
