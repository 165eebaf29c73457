"""Loading from the hub or a folder, with errors that name the fix."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers

from textattack_cf.errors import UsageError, first_line


def load_model(auto_class: Any, name: str, role: str) -> Any:
    """Refuses a checkpoint that lacks the head for its role, which would be left random."""
    with _explained(name, role):
        model, report = auto_class.from_pretrained(name, output_loading_info=True)
    if report["missing_keys"]:
        raise UsageError(
            f"{name!r} is not a trained {role}: it has no weights for "
            f"{sorted(report['missing_keys'])[0]}. Name a model that was trained as one."
        )
    return model.eval().requires_grad_(False)


def load_tokenizer(name: str) -> Any:
    with _explained(name, "tokenizer"):
        return transformers.AutoTokenizer.from_pretrained(name)


@contextmanager
def _explained(name: str, role: str) -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(
            f"Cannot load the {role} {name!r}. Give a Hugging Face hub id that this machine can "
            f"reach, or a folder written by save_pretrained. ({first_line(error)[:160]})"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
