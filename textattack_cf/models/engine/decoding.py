"""One call of `generate` for a batch of requests, each with its own sampling, bonus and end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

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

from textattack_cf.models.engine.base import GenerationRequest
from textattack_cf.models.engine.packing import PackedRows, Token
from textattack_cf.models.sampling import Sample

_TOP_K = 50
_REJOIN_TOKENS = 6
"""After a change, the answer is drawn back to any of so many next tokens of the original."""
# A pass has a fixed cost of some twenty tokens. So each row also reads a draft, the original's next
# tokens, and goes on without another pass for as long as its answer follows that.
_DRAFT_TOKENS_A_PASS, _LONGEST_DRAFT = 32, 11


class Abandoned(Exception):
    """Nobody waits for any row of the batch."""


@dataclass
class Row:
    """A request, and its answer so far."""

    request: GenerationRequest
    result: Future[Sample] = field(default_factory=Future)
    tokens: list[int] = field(default_factory=list)
    first_logprob: float = 0.0
    copied: int = 0
    """How far into the original the answer has come."""
    is_copying: bool = True
    is_waiting: bool = False
    """Whether it sits out this step of `generate`, while other rows follow their drafts."""

    @property
    def is_active(self) -> bool:
        return not (self.is_waiting or self.result.done())

    def append(self, token: int) -> None:
        """Add a token to the answer, and find the answer's place in the original."""
        original = list(self.request.original)
        near = original[self.copied : self.copied + _REJOIN_TOKENS]
        self.tokens.append(token)
        if token in near:
            self.copied, self.is_copying = self.copied + near.index(token) + 1, True
            return
        # After a long change, one token is too little to go by.
        ends = range(self.copied + 2, len(original) + 1)
        end = next((end for end in ends if original[end - 2 : end] == self.tokens[-2:]), None)
        self.copied, self.is_copying = end or self.copied, end is not None

    def upcoming(self, count: int) -> list[int]:
        return list(self.request.original[self.copied : self.copied + count])


class CopyBonus(LogitsProcessor):
    """Favours the token that carries the original on, so that the model changes only what it must.

    After a change, half of the bonus goes to each of the original's next few tokens, so that the
    answer finds its way back.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        for row, own in zip(self._rows, scores, strict=True):
            if (bonus := row.request.copy_bonus) and row.is_active:
                count, share = (1, 1.0) if row.is_copying else (_REJOIN_TOKENS, 0.5)
                own[list(set(row.upcoming(count)))] += bonus * share
        return scores


class SeededSampling(LogitsProcessor):
    """Makes the highest score a sample, by Gumbel noise from each row's own seed.

    So one batch can hold greedy and sampled rows, and no row's draw depends on another's.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._generators = [torch.Generator().manual_seed(row.request.seed) for row in rows]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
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
    """Rows that are generated together. Each one's result is set as soon as it ends."""

    def __init__(self, rows: Sequence[Row], tokenizer: Any, end_tokens: Sequence[int]) -> None:
        self._rows, self._tokenizer, self._end_tokens = rows, tokenizer, end_tokens
        self._first_logprobs: Tensor | None = None

    def check(self) -> None:
        """Raise `Abandoned` if no row is still wanted."""
        if all(row.result.done() for row in self._rows):
            raise Abandoned

    def generate(self, model: Any, packed: PackedRows | None) -> None:
        """Answer every row: through `packed`, or else through the model's own forward pass."""
        prompts = [row.request.suffix if packed else [*row.request.prompt] for row in self._rows]
        width, pad = max(map(len, prompts)), self._end_tokens[0]
        ids = [[pad] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        # Each row ends itself. Steps that a row sits out count here too.
        steps = sum(row.request.max_tokens for row in self._rows)
        processors = [self._note_logprobs, CopyBonus(self._rows), SeededSampling(self._rows)]
        if packed:
            model.forward = _packed_forward(self._rows, packed)
        try:
            model.generate(
                torch.tensor(ids, device=model.device),
                attention_mask=torch.tensor(mask, device=model.device),
                generation_config=GenerationConfig(
                    max_new_tokens=steps, pad_token_id=pad, use_cache=not packed
                ),
                use_model_defaults=False,
                logits_processor=LogitsProcessorList(processors),
                stopping_criteria=StoppingCriteriaList([self]),
            )
        finally:
            vars(model).pop("forward", None)

    def _note_logprobs(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if scores.isnan().any():
            raise ArithmeticError("the chat model's numbers overflowed; try TA_DEVICE=cpu")
        if self._first_logprobs is None:
            self._first_logprobs = scores.log_softmax(-1).cpu()
        return scores

    def __call__(self, input_ids: Tensor, scores: object, **unused: object) -> Tensor:
        """Hand each row its new token, and say which rows have ended."""
        for index, token in enumerate(input_ids[:, -1].tolist()):
            if (row := self._rows[index]).is_active:
                if not row.tokens and self._first_logprobs is not None:
                    row.first_logprob = float(self._first_logprobs[index, token])
                row.append(token)
                self._finish_if_ended(row)
        return torch.tensor([row.result.done() for row in self._rows], device=input_ids.device)

    def _finish_if_ended(self, row: Row) -> None:
        has_end_token, stop_text = row.tokens[-1] in self._end_tokens, row.request.stop_text
        tokens = row.tokens[:-1] if has_end_token else row.tokens
        text = self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        is_whole = has_end_token or bool(stop_text and stop_text in text)
        if is_whole or len(tokens) >= row.request.max_tokens:
            with suppress(InvalidStateError):  # It was cancelled just now.
                row.result.set_result(Sample(text, len(row.tokens), is_whole, row.first_logprob))


def _read_repeated_prompts(rows: Sequence[Row], packed: PackedRows) -> list[int]:
    """Read a prompt that several rows sample from only once. Returns each row's tokens read."""
    groups = map_reduce(range(len(rows)), lambda index: tuple(rows[index].request.suffix[:-1]))
    repeated = {prompt: group for prompt, group in groups.items() if prompt and len(group) > 1}
    tokens = [Token(own[0], *one) for prompt, own in repeated.items() for one in enumerate(prompt)]
    already_read = [0] * len(rows)
    if tokens:
        packed.read(tokens, set())
    for prompt, group in repeated.items():
        for index in group:
            packed.copy_row(group[0], index)
            already_read[index] = len(prompt)
    return already_read


def _packed_forward(rows: Sequence[Row], packed: PackedRows) -> Callable[..., Any]:
    """A model's `forward` for `generate`: the logits after each row's last token."""
    already_read = _read_repeated_prompts(rows, packed)
    logits: dict[Token, Tensor] = {}
    """After each row's last token, and after those of its draft while the answer follows it."""

    def forward(input_ids: Tensor, attention_mask: Tensor, **unused: Any) -> Any:
        live = {index: row for index, row in enumerate(rows) if not row.result.done()}
        if not live:
            raise Abandoned
        ids = {index: row.request.suffix + row.tokens for index, row in live.items()}
        last = {index: Token(index, len(own) - 1, own[-1]) for index, own in ids.items()}
        if not any(token in logits for token in last.values()):
            length = min(1 + _DRAFT_TOKENS_A_PASS // len(live), _LONGEST_DRAFT)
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
