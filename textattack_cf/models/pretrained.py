"""Loading from the hub or a folder, with errors that name the fix."""

from __future__ import annotations

from typing import Any

import torch
import transformers

from textattack_cf.errors import UsageError, first_line

_ADVICE = (
    "Give a Hugging Face hub id that this machine can reach, or a folder written by "
    "save_pretrained."
)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def load_pretrained(
    auto_class: Any, name: str, role: str, advice: str = _ADVICE, gpu_dtype: Any = torch.float32
) -> tuple[Any, Any]:
    """A model on the best device, in float32 on a CPU, and its tokenizer."""
    device = best_device()
    dtype = gpu_dtype if device.type == "cuda" else torch.float32
    model = load_model(auto_class, name, role, advice, dtype=dtype)
    return model.to(device), load_tokenizer(name)


def load_model(auto_class: Any, name: str, role: str, advice: str = _ADVICE, **how: Any) -> Any:
    """Refuses a checkpoint that lacks the head for its role, which would be left random."""
    model, report = load(auto_class, name, role, advice, output_loading_info=True, **how)
    if report["missing_keys"]:
        raise UsageError(
            f"{name!r} is not a trained {role}: it has no weights for "
            f"{sorted(report['missing_keys'])[0]}. Name a model that was trained as one."
        )
    return model.eval().requires_grad_(False)


def load_tokenizer(name: str) -> Any:
    return load(transformers.AutoTokenizer, name, "tokenizer")


def load(loader: Any, name: str, role: str, advice: str = _ADVICE, **how: Any) -> Any:
    """The one call of `from_pretrained`: for a model, a tokenizer or a config."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        return loader.from_pretrained(name, **how)
    except (OSError, ValueError, TypeError) as error:
        reason = first_line(error)[:160]
        raise UsageError(f"Cannot load the {role} {name!r}. {advice} ({reason})") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
