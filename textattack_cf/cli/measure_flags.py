"""The flags that choose the models behind perplexity and sentence similarity."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING

from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL

if TYPE_CHECKING:
    from textattack_cf.metrics.sentence_encoder import SentenceEncoder

_OFF = "none"


def add_measure_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("measures")
    group.add_argument(
        "--perplexity-model",
        action="append",
        metavar="MODEL",
        help=f"a causal LM, or `{_OFF}`; may be repeated (default {DEFAULT_PERPLEXITY_MODEL})",
    )
    group.add_argument(
        "--sentence-model",
        default=DEFAULT_SENTENCE_MODEL,
        metavar="MODEL",
        help=f"a sentence encoder, or `{_OFF}`; with the extra `use`, also `use`, a TensorFlow Hub "
        "handle or a SavedModel folder (default %(default)s)",
    )


def keep_transformers_off_tensorflow() -> None:
    """Call before transformers is imported. It imports an installed TensorFlow, needed or not."""
    os.environ.setdefault("USE_TF", "0")


def perplexity_models_from(args: argparse.Namespace) -> list[str]:
    """The models' names. Each is loaded here, so that a mistake shows before any long work."""
    given = args.perplexity_model or [DEFAULT_PERPLEXITY_MODEL]
    names = [name for name in dict.fromkeys(given) if name != _OFF]
    for name in names:
        from textattack_cf.metrics.perplexity import load_language_model

        load_language_model(name)
    return names


def sentence_encoder_from(args: argparse.Namespace) -> SentenceEncoder | None:
    if args.sentence_model == _OFF:
        return None
    from textattack_cf.metrics.sentence_encoder import load_sentence_encoder

    return load_sentence_encoder(args.sentence_model)
