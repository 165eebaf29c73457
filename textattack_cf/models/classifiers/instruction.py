"""An instruction model on this machine, asked which label fits."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.models import tokens
from textattack_cf.models.chat import defuse
from textattack_cf.models.chat.messages import THINKING_TAG
from textattack_cf.models.classifiers.answers import Answer, Answers
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.fingerprint import fingerprint
from textattack_cf.models.classifiers.network import evaluating, is_half_precision
from textattack_cf.models.classifiers.prompt import Prompt, as_text
from textattack_cf.models.pretrained import load, load_pretrained
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)

_WRITERS = ("ForConditionalGeneration", "ForCausalLM", "LMHeadModel")
# Kept free in the window for the answer, and for the names of a pair's fields.
_SPARE_TOKENS = 32
# Some templates hold the date, and the same text must score the same on any day.
_TEMPLATE_DAY = date(2025, 1, 1)
_LEAST_MASS = 0.01


class InstructionClassifier(Classifier):
    """A label's probability is that of the model answering with it, given that it names a label.

    A text is cut to `text_tokens`, or else to fit the window, so that the question never is.
    `verbatim` adds nothing to the template, not even a request to answer with the label alone.
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        label_names: Sequence[str],
        template: str | None = None,
        *,
        task: str | None = None,
        text_tokens: int | None = None,
        verbatim: bool = False,
    ) -> None:
        self.name = model.config.name_or_path or type(model).__name__
        self._model, self._tokenizer, self._verbatim = model, tokenizer, verbatim
        self._labels = list(label_names)
        self._rounds, self._has_warned = is_half_precision(model), False
        self._prompt = Prompt(label_names, template, task)
        self._answers = Answers(model, {name: self._spellings(name) for name in label_names})
        self._text_tokens = text_tokens or self._room()

    @cached_property
    def fingerprint(self) -> str:
        question = self.encode(self._prompt.fill(""))
        return digest(fingerprint(self._model, self._tokenizer), self._labels, question)

    @cached_property
    def batching(self) -> Fallback:
        return self._proven(Fallback("batches", not self._rounds))

    @property
    def approximate(self) -> bool:
        return self._rounds and self.estimating.is_on

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        if not self.approximate:
            return self.probabilities(rows)
        return self.estimating.run(lambda: self._scores(rows), lambda: self.probabilities(rows))

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        return softmax(self.log_probabilities(rows), axis=1)

    def log_probabilities(self, rows: Sequence[Fields], title: str | None = None) -> np.ndarray:
        """Rows by labels, as the model gives them. A title adds a progress bar."""
        place: dict[str, int] = {}
        order = [place.setdefault(self.prompt(row), len(place)) for row in rows]
        prompts = [self.encode(prompt) for prompt in place]
        scores = np.empty((len(prompts), len(self._labels)))
        for batch in tokens.batches_by_length([len(prompt) for prompt in prompts], title):
            with evaluating(self._model):
                scores[batch] = self._answers.log_probabilities([prompts[at] for at in batch])
        if len(scores) and not self._has_warned:
            self._warn_if_unlikely(float(np.exp(logsumexp(scores, axis=1).max())))
        return scores[order]

    def _warn_if_unlikely(self, mass: float) -> None:
        if mass < _LEAST_MASS:
            self._has_warned = True
            logger.warning(
                "%s would seldom start its answer with a label (probability %.1g), so its scores "
                "may say little. Change `model_prompt=`, or put a model that thinks first on a "
                "chat server.",
                self.name,
                mass,
            )

    def prompt(self, row: Fields) -> str:
        share = self._text_tokens // max(1, len(row))
        text = as_text({name: self._cut(tokens.tokenizable(t), share) for name, t in row.items()})
        return self._prompt.fill(defuse(self._tokenizer, text))

    def encode(self, prompt: str) -> list[int]:
        tokenizer = self._tokenizer
        if self._model.config.is_encoder_decoder:
            return list(tokenizer(prompt, verbose=False).input_ids)
        if not tokenizer.chat_template:
            prompt += "" if self._verbatim else "\nAnswer:"
            return list(tokenizer(prompt, verbose=False).input_ids)
        prompt += "" if self._verbatim else "\nAnswer with the label alone."
        conversation = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            strftime_now=_TEMPLATE_DAY.strftime,
        )
        *_, tag = None, *THINKING_TAG.finditer(conversation)
        if tag and not tag[1] and not conversation[tag.end() :].strip():
            conversation += f"\n{tag[0][0]}/{tag[0][1:]}\n\n"  # It opens a thought regardless.
        return self._tokens(conversation)

    def _room(self) -> int:
        question = len(self.encode(self._prompt.fill("")))
        # With many labels the question alone may pass a window that is only nominal, as T5's is.
        return max(tokens.window(self._model, self._tokenizer) - question - _SPARE_TOKENS, 128)

    def _spellings(self, label: str) -> list[Answer]:
        word = self._prompt.words[self._labels.index(label)]
        spellings = [word, label] if self._verbatim else [word]
        if not self._model.config.is_encoder_decoder:
            lead = "" if self._tokenizer.chat_template else " "
            spellings = [lead + spelling for spelling in (*spellings, word.capitalize())]
        return [(*self._tokens(spelling), self._tokenizer.eos_token_id) for spelling in spellings]

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def _cut(self, text: str, limit: int) -> str:
        ids = self._tokens(text)
        return text if len(ids) <= limit else str(self._tokenizer.decode(ids[:limit]))


def is_instruction_model(name: str) -> bool:
    try:
        config = load(AutoConfig, name, "model")
    except UsageError:
        return False  # Perhaps a TextAttack shortcut. If not, the classifier loader says so.
    # Old fine-tuned classifiers still list the architecture of the model that they started from.
    is_writer = any(kind.endswith(_WRITERS) for kind in config.architectures or ())
    return is_writer and not getattr(config, "finetuning_task", None)


def load_instruction_model(name: str, role: str) -> tuple[Any, Any]:
    has_encoder = load(AutoConfig, name, role).is_encoder_decoder
    return load_pretrained(
        AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM, name, role
    )
