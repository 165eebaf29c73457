"""A classifier that asks a local instruction-tuned language model which label fits a text.

Nothing is sampled. Each label's probability is computed from the model's logits.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from more_itertools import chunked, last
from scipy.special import logsumexp, softmax
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, DynamicCache

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.models.chat.messages import (
    THINKING_TAG,
    apply_chat_template,
    escape_special_tokens,
)
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import evaluating, is_half_precision
from textattack_cf.models.classifiers.settings import Prompt, as_text
from textattack_cf.models.pretrained import fingerprint, load, load_pretrained
from textattack_cf.models.tokens import batches_by_length, pad, tokenizable, window
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)

# The endings of the class names of transformers models that generate text.
_GENERATIVE_ARCHITECTURES = ("ForConditionalGeneration", "ForCausalLM", "LMHeadModel")
# Kept free in the window for the answer, and for the names of a pair's fields.
_SPARE_TOKENS = 32
# The user is warned if all the labels together are less likely than this as the answer.
_MIN_LABEL_MASS = 0.01
# The most (prompt, answer) sequences in a pass. Their logits over the vocabulary fill the memory.
_CONTINUATIONS_AT_ONCE = 64
TokenIds = tuple[int, ...]


class InstructionClassifier(Classifier):
    """Scores each label by the probability that the model answers with it, normalised.

    Args:
        model: A causal or sequence-to-sequence language model.
        tokenizer: Its tokenizer.
        label_names: The labels to choose from.
        template: The prompt, with {text} and perhaps {labels}.
        task: A sentence to put before the prompt.
        text_tokens: The most tokens of a text to keep. By default, as many as leave room in the
            model's window for the whole question.
        verbatim: Whether to use the template as it is, without asking for the label alone.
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
        self._is_half_precision, self._has_warned = is_half_precision(model), False
        self._prompt = Prompt(label_names, template, task)
        self._scorer = _LabelScorer(model, {name: self._spellings(name) for name in label_names})
        self._text_tokens = text_tokens or self._max_text_tokens()

    @cached_property
    def fingerprint(self) -> str:
        """A key for the weights, the labels and the prompt."""
        question = self.encode(self._prompt.fill(""))
        return digest(fingerprint(self._model, self._tokenizer), self._labels, question)

    @cached_property
    def batching(self) -> Fallback:
        """Whether batches are exact enough to use. In half precision they are not."""
        return self._checked_on_probes(Fallback("batches", not self._is_half_precision))

    @property
    def approximate(self) -> bool:
        """Whether `estimates` uses half-precision batches, whose scores are slightly off."""
        return self._is_half_precision and self.estimating.is_on

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return probabilities from batches, even where batches are not exact."""
        if not self.approximate:
            return self.probabilities(rows)
        return self.estimating.run(lambda: self._scores(rows), lambda: self.probabilities(rows))

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        return softmax(self.log_probabilities(rows), axis=1)

    def log_probabilities(self, rows: Sequence[Fields], title: str | None = None) -> np.ndarray:
        """Return unnormalised log-probabilities, rows by labels. `title` adds a progress bar."""
        place: dict[str, int] = {}  # Each distinct prompt is scored once.
        order = [place.setdefault(self.prompt(row), len(place)) for row in rows]
        prompts = [self.encode(prompt) for prompt in place]
        scores = np.empty((len(prompts), len(self._labels)))
        for batch in batches_by_length([len(prompt) for prompt in prompts], title):
            with evaluating(self._model):
                scores[batch] = self._scorer.log_probabilities([prompts[at] for at in batch])
        if len(scores) and not self._has_warned:
            self._warn_if_unlikely(float(np.exp(logsumexp(scores, axis=1).max())))
        return scores[order]

    def _warn_if_unlikely(self, mass: float) -> None:
        if mass < _MIN_LABEL_MASS:
            self._has_warned = True
            logger.warning(
                "%s would seldom start its answer with a label (probability %.1g), so its scores "
                "may say little. Change `model_prompt=`, or put a model that thinks first on a "
                "chat server.",
                self.name,
                mass,
            )

    def prompt(self, row: Fields) -> str:
        """Return the prompt for a row, with its texts truncated and special tokens escaped."""
        share = self._text_tokens // max(1, len(row))
        text = as_text({name: self._truncate(tokenizable(t), share) for name, t in row.items()})
        return self._prompt.fill(escape_special_tokens(self._tokenizer, text))

    def encode(self, prompt: str) -> list[int]:
        """Return a prompt's token ids, up to the point where the answer starts."""
        tokenizer = self._tokenizer
        if self._model.config.is_encoder_decoder:
            return list(tokenizer(prompt, verbose=False).input_ids)
        if not tokenizer.chat_template:
            prompt += "" if self._verbatim else "\nAnswer:"
            return list(tokenizer(prompt, verbose=False).input_ids)
        prompt += "" if self._verbatim else "\nAnswer with the label alone."
        conversation = apply_chat_template(tokenizer, [{"role": "user", "content": prompt}])
        # Some templates open a thinking tag even with thinking turned off. Close it.
        tag = last(THINKING_TAG.finditer(conversation), None)
        if tag and not tag[1] and not conversation[tag.end() :].strip():
            conversation += f"\n{tag[0][0]}/{tag[0][1:]}\n\n"
        return self._tokens(conversation)

    def _max_text_tokens(self) -> int:
        """Return how many tokens of text fit in the window beside the question."""
        question = len(self.encode(self._prompt.fill("")))
        # With many labels the question alone may pass a window that is only nominal, as T5's is.
        return max(window(self._model, self._tokenizer) - question - _SPARE_TOKENS, 128)

    def _spellings(self, label: str) -> list[TokenIds]:
        """Return the ways in which the model may write a label, each with the end token."""
        word = self._prompt.words[self._labels.index(label)]
        spellings = [word, label] if self._verbatim else [word]
        if not self._model.config.is_encoder_decoder:
            space = "" if self._tokenizer.chat_template else " "
            spellings = [space + spelling for spelling in (*spellings, word.capitalize())]
        return [(*self._tokens(spelling), self._tokenizer.eos_token_id) for spelling in spellings]

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def _truncate(self, text: str, limit: int) -> str:
        ids = self._tokens(text)
        return text if len(ids) <= limit else str(self._tokenizer.decode(ids[:limit]))


def is_instruction_model(name: str) -> bool:
    """Test whether a hub id or folder holds a model that generates text."""
    try:
        config = load(AutoConfig, name, "model")
    except UsageError:
        return False  # Perhaps a TextAttack shortcut. If not, the classifier loader says so.
    # Old fine-tuned classifiers still list the architecture of the model that they started from.
    is_generative = any(
        kind.endswith(_GENERATIVE_ARCHITECTURES) for kind in config.architectures or ()
    )
    return is_generative and not getattr(config, "finetuning_task", None)


def load_instruction_model(name: str, role: str) -> tuple[Any, Any]:
    """Return a generative model and its tokenizer. `role` is what messages call it."""
    has_encoder = load(AutoConfig, name, role).is_encoder_decoder
    return load_pretrained(
        AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM, name, role
    )


class _LabelScorer:
    """Computes the log-probability that a language model answers a prompt with each label.

    A label is scored only up to the token that tells it apart from every other label. A prompt
    takes one pass, and all the labels that need more than one token share a second pass.

    Args:
        model: A causal or sequence-to-sequence language model.
        spellings: For each label, the token ids of each way to write it, with the end token.
    """

    def __init__(self, model: Any, spellings: Mapping[str, Sequence[TokenIds]]) -> None:
        self._model = model
        self._answers = [_unique_prefixes(label, spellings) for label in spellings]
        stems = {answer[:-1] for answers in self._answers for answer in answers}
        # A stem is an answer without its last token. Running a stem also gives the logits of its
        # prefixes, so only the stems that are no prefix of another are kept.
        self._stems = sorted(stems - {stem[:end] for stem in stems for end in range(len(stem))})
        self._stem_of = {
            stem[:end]: index
            for index, stem in enumerate(self._stems)
            for end in range(len(stem) + 1)
        }

    @torch.no_grad()
    def log_probabilities(self, prompts: Sequence[list[int]]) -> Tensor:
        """Return the log-probabilities, as prompts by labels."""
        size = max(1, _CONTINUATIONS_AT_ONCE // len(self._stems))
        return torch.cat([self._score(batch) for batch in chunked(prompts, size)])

    def _score(self, prompts: Sequence[list[int]]) -> Tensor:
        # Padding after a stem cannot change its logits, so it needs no mask.
        stems, _ = pad(self._stems, 0, on_left=False, device=self._model.device)
        run = (
            self._encoder_decoder_logits
            if self._model.config.is_encoder_decoder
            else self._decoder_only_logits
        )
        logits = run(prompts, stems.repeat(len(prompts), 1)).float()
        steps = logits.log_softmax(-1).unflatten(0, (len(prompts), len(stems)))

        def log_probability(answer: TokenIds) -> Tensor:
            return steps[:, self._stem_of[answer[:-1]], range(len(answer)), list(answer)].sum(1)

        by_label = [
            torch.stack([log_probability(answer) for answer in answers]).logsumexp(0)
            for answers in self._answers
        ]
        return torch.stack(by_label, dim=1).cpu()

    def _encoder_decoder_logits(self, prompts: Sequence[list[int]], stems: Tensor) -> Tensor:
        """Return, for each prompt and stem, the logits before each token and after the last."""
        model, copies = self._model, len(self._stems)
        tokens, mask = pad(prompts, 0, on_left=False, device=model.device)
        states = model.get_encoder()(tokens, attention_mask=mask).last_hidden_state
        start = stems.new_full((len(stems), 1), model.config.decoder_start_token_id)
        return model(
            encoder_outputs=(states.repeat_interleave(copies, 0),),
            attention_mask=mask.repeat_interleave(copies, 0),
            decoder_input_ids=torch.cat([start, stems], 1),
            use_cache=False,
        ).logits

    def _decoder_only_logits(self, prompts: Sequence[list[int]], stems: Tensor) -> Tensor:
        """Return the same as `_encoder_decoder_logits`, for a model without an encoder."""
        copies, depth = len(self._stems), stems.shape[1]
        tokens, mask = pad(prompts, 0, on_left=True, device=self._model.device)
        whole = torch.cat([mask.repeat_interleave(copies, 0), torch.ones_like(stems)], 1)
        if copies > 1:  # Run each prompt once, and share its key-value cache among the stems.
            read = self._forward(tokens, mask, 1, use_cache=True)
            if isinstance(cache := read.get("past_key_values"), DynamicCache):
                cache.batch_repeat_interleave(copies)
                rest = self._forward(stems, whole, depth, past_key_values=cache).logits
                return torch.cat([read.logits[:, -1:].repeat_interleave(copies, 0), rest], 1)
        tokens = torch.cat([tokens.repeat_interleave(copies, 0), stems], 1)
        return self._forward(tokens, whole, depth + 1, use_cache=False).logits[:, -depth - 1 :]

    def _forward(self, tokens: Tensor, mask: Tensor, count: int, **cache: Any) -> Any:
        """Run left-padded tokens, computing logits only for the last `count` positions."""
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        return self._model(
            tokens, attention_mask=mask, position_ids=positions, logits_to_keep=count, **cache
        )


def _unique_prefixes(label: str, spellings: Mapping[str, Sequence[TokenIds]]) -> list[TokenIds]:
    """Return a label's spellings, each cut to the shortest prefix that no other label has."""
    others = [other for name, answers in spellings.items() if name != label for other in answers]

    def unique_prefix(answer: TokenIds) -> TokenIds:
        for length in range(1, len(answer) + 1):
            if all(other[:length] != answer[:length] for other in others):
                return answer[:length]
        raise UsageError(
            f"The model cannot spell {label!r} apart from another label. "
            "Rename it with `label_names=`."
        )

    return sorted(set(map(unique_prefix, spellings[label])))
