"""Generating one batch of requests, each with its own sampling settings and stopping rule.

Most answers are lightly edited copies of a given text, the "original". The next token of the
original can get a bonus, and its next few tokens serve as the draft for speculative decoding.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from more_itertools import map_reduce
from torch import Tensor
from transformers import (
    GenerationConfig,
    LogitsProcessor,
    LogitsProcessorList,
    StoppingCriteria,
    StoppingCriteriaList,
    TopKLogitsWarper,
    TopPLogitsWarper,
)
from transformers.modeling_outputs import CausalLMOutputWithPast

from textattack_cf.models.engine.packing import PackedRows, Token
from textattack_cf.models.tokens import pad

# Samples are drawn from this many likeliest tokens, as by default in transformers.
_TOP_K = 50
# After an edit, the answer may rejoin the original at any of this many next tokens.
_REJOIN_TOKENS = 6
# A forward pass has a fixed cost of about twenty tokens. So each pass also reads a draft for each
# row, and a row needs no new pass while its answer follows the draft. These limit the draft tokens
# of a whole pass, and of one row.
_DRAFT_TOKENS_PER_PASS, _MAX_DRAFT_TOKENS = 32, 11


class GenerationRequest(NamedTuple):
    """One prompt to continue once. A temperature of 0 means greedy decoding."""

    prompt: Sequence[int]
    max_tokens: int
    prefix_length: int = 0
    """How many of the prompt's first tokens other requests share. They are run only once."""
    stop_text: str = ""
    stop_count: int = 1
    """The answer ends once it holds `stop_text` this many times."""
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    original: Sequence[int] = ()
    """The tokens that the answer would have if it copied the text that it edits."""
    copy_bonus: float = 0.0
    """Added to the logit of the next token of `original`."""

    @property
    def prefix(self) -> tuple[int, ...]:
        """The tokens of the prompt that other requests share."""
        return tuple(self.prompt[: self.prefix_length])

    @property
    def suffix(self) -> list[int]:
        """The rest of the prompt."""
        return list(self.prompt[self.prefix_length :])


class Sample(NamedTuple):
    """A generated text, and the number of tokens that it took."""

    text: str
    tokens: int
    finished: bool
    """False if the limit on tokens cut it off."""


class Abandoned(Exception):
    """Raised to end a batch early, once every row is finished or cancelled."""


@dataclass
class Row:
    """A request, and its answer so far."""

    request: GenerationRequest
    result: Future[Sample] = field(default_factory=Future)
    tokens: list[int] = field(default_factory=list)
    copied: int = 0
    """How many tokens of the original the answer has passed."""
    is_copying: bool = True
    """Whether the answer's last token followed the original."""
    is_waiting: bool = False
    """Whether the row skips this step of `generate`, while other rows follow their drafts."""

    @property
    def is_active(self) -> bool:
        """Whether the row takes a token at this step."""
        return not (self.is_waiting or self.result.done())

    def append(self, token: int) -> None:
        """Add a token to the answer, and find the answer's place in the original."""
        original = list(self.request.original)
        near = original[self.copied : self.copied + _REJOIN_TOKENS]
        self.tokens.append(token)
        if token in near:
            self.copied, self.is_copying = self.copied + near.index(token) + 1, True
            return
        # Further ahead, one token could match by chance, so the last two must match.
        ends = range(self.copied + 2, len(original) + 1)
        end = next((end for end in ends if original[end - 2 : end] == self.tokens[-2:]), None)
        self.copied, self.is_copying = end or self.copied, end is not None

    def fail(self, error: Exception) -> None:
        """End the row with an error, unless it has its answer or was cancelled."""
        with suppress(InvalidStateError):
            self.result.set_exception(error)

    def upcoming(self, count: int) -> list[int]:
        """Return the next `count` tokens of the original."""
        return list(self.request.original[self.copied : self.copied + count])


class CopyBonus(LogitsProcessor):
    """Favours the next token of the original, so that the model changes only what it must.

    After an edit, each of the original's next few tokens gets half the bonus, so that the answer
    returns to the original.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        """Add each active row's bonus to its logits."""
        for row, own in zip(self._rows, scores, strict=True):
            if (bonus := row.request.copy_bonus) and row.is_active:
                count, share = (1, 1.0) if row.is_copying else (_REJOIN_TOKENS, 0.5)
                own[list(set(row.upcoming(count)))] += bonus * share
        return scores


class SeededSampling(LogitsProcessor):
    """Samples each row from its own seed, by adding Gumbel noise before the greedy choice.

    So one batch can hold greedy and sampled rows, and no row's sample depends on another row.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._generators = [torch.Generator().manual_seed(row.request.seed) for row in rows]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        """Replace the logits of each row that is sampled by noisy ones."""
        for index, (row, generator) in enumerate(zip(self._rows, self._generators, strict=True)):
            if row.request.temperature and row.is_active:
                own = scores[index : index + 1] / row.request.temperature
                own = TopKLogitsWarper(_TOP_K)(input_ids, own)
                if row.request.top_p < 1:
                    own = TopPLogitsWarper(row.request.top_p)(input_ids, own)
                noise = torch.empty(own.shape).exponential_(generator=generator).log_()
                scores[index] = own[0] - noise[0].to(own.device)
        return scores


class Batch(StoppingCriteria):
    """Rows that are generated together. Each row's result is set as soon as the row ends.

    It is also the stopping criterion of `generate`, which is how it sees each new token.
    """

    def __init__(self, rows: Sequence[Row], tokenizer: Any, end_tokens: Sequence[int]) -> None:
        self._rows, self._tokenizer, self._end_tokens = rows, tokenizer, end_tokens

    def check(self) -> None:
        """Raise `Abandoned` if no row is still wanted."""
        if all(row.result.done() for row in self._rows):
            raise Abandoned

    def generate(self, model: Any, packed: PackedRows | None) -> None:
        """Generate every row, with `packed` as the forward pass, or the model's own if None."""
        prompts = [row.request.suffix if packed else [*row.request.prompt] for row in self._rows]
        pad_id = self._end_tokens[0]
        ids, mask = pad(prompts, pad_id, on_left=True, device=model.device)
        # Only an upper bound: each row stops at its own limit, and may wait out some steps.
        steps = sum(row.request.max_tokens for row in self._rows)
        processors = [self._fail_overflows, CopyBonus(self._rows), SeededSampling(self._rows)]
        if packed:
            model.forward = _packed_forward(self._rows, packed)
        try:
            model.generate(
                ids,
                attention_mask=mask,
                generation_config=GenerationConfig(
                    max_new_tokens=steps, pad_token_id=pad_id, use_cache=not packed
                ),
                use_model_defaults=False,
                logits_processor=LogitsProcessorList(processors),
                stopping_criteria=StoppingCriteriaList([self]),
            )
        finally:
            vars(model).pop("forward", None)

    def _fail_overflows(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        """End with an error each row whose logits are not finite. The other rows go on."""
        for row, is_finite in zip(self._rows, scores.amax(1).isfinite().tolist(), strict=True):
            if row.is_active and not is_finite:
                row.fail(ArithmeticError("the model's numbers overflowed; try TA_DEVICE=cpu"))
        return scores

    def __call__(self, input_ids: Tensor, scores: object, **unused: object) -> Tensor:
        """Give each row its new token, and return which rows have ended."""
        for row, token in zip(self._rows, input_ids[:, -1].tolist(), strict=True):
            if row.is_active:
                row.append(token)
                self._finish_if_ended(row)
        return torch.tensor([row.result.done() for row in self._rows], device=input_ids.device)

    def _finish_if_ended(self, row: Row) -> None:
        has_end_token, request = row.tokens[-1] in self._end_tokens, row.request
        tokens = row.tokens[:-1] if has_end_token else row.tokens
        text = self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        has_stopped = (
            bool(request.stop_text) and text.count(request.stop_text) >= request.stop_count
        )
        is_whole = has_end_token or has_stopped
        if is_whole or len(tokens) >= request.max_tokens:
            with suppress(InvalidStateError):  # It was cancelled just now.
                row.result.set_result(Sample(text, len(row.tokens), is_whole))


def _read_repeated_prompts(rows: Sequence[Row], packed: PackedRows) -> list[int]:
    """Run each prompt that several rows share only once, and copy its keys and values.

    Returns:
        For each row, the number of its tokens that have been run.
    """
    groups = map_reduce(range(len(rows)), lambda index: tuple(rows[index].request.suffix[:-1]))
    repeated = {prompt: group for prompt, group in groups.items() if prompt and len(group) > 1}
    tokens: list[Token] = []
    for prompt, group in repeated.items():
        tokens += [Token(group[0], position, token) for position, token in enumerate(prompt)]
    already_read = [0] * len(rows)
    if tokens:
        packed.read(tokens, set())
    for prompt, group in repeated.items():
        for index in group:
            packed.copy_row(group[0], index)
            already_read[index] = len(prompt)
    return already_read


def _packed_forward(rows: Sequence[Row], packed: PackedRows) -> Callable[..., Any]:
    """Return a replacement for the model's `forward`, which gives each row's next logits.

    It runs the model only when no row has logits left from its draft. Until then, the rows whose
    drafts went wrong are marked as waiting, and get dummy logits.
    """
    already_read = _read_repeated_prompts(rows, packed)
    # The logits after each row's last token and after its draft tokens, until they are used.
    logits: dict[Token, Tensor] = {}

    def forward(input_ids: Tensor, attention_mask: Tensor, **unused: Any) -> Any:
        live = {index: row for index, row in enumerate(rows) if not row.result.done()}
        if not live:
            raise Abandoned
        ids = {index: row.request.suffix + row.tokens for index, row in live.items()}
        last = {index: Token(index, len(own) - 1, own[-1]) for index, own in ids.items()}
        if not any(token in logits for token in last.values()):  # No draft is still right.
            length = min(1 + _DRAFT_TOKENS_PER_PASS // len(live), _MAX_DRAFT_TOKENS)
            unread: list[Token] = []
            for index, row in live.items():
                guess = ids[index] + row.upcoming(length if row.is_copying else 0)
                start = last[index].position if row.tokens else already_read[index]
                unread += [Token(index, at, guess[at]) for at in range(start, len(guess))]
            wanted = {token for token in unread if token.position >= last[token.row].position}
            logits.clear()
            logits.update(packed.read(unread, wanted))
        ready = {index: logits.pop(token) for index, token in last.items() if token in logits}
        for index, row in live.items():
            row.is_waiting = index not in ready
        idle = torch.zeros_like(next(iter(ready.values())))
        stacked = torch.stack([ready.get(index, idle) for index in range(len(rows))])
        return CausalLMOutputWithPast(logits=stacked[:, None])

    return forward
