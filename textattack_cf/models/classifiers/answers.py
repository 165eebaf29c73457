"""How likely a language model is to answer a prompt with each label. Nothing is sampled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from textattack_cf.errors import UsageError

# Each has logits over the whole vocabulary, so they are what fills the memory.
_CONTINUATIONS_AT_ONCE = 64

Answer = tuple[int, ...]


class Answers:
    """`spellings` has each label's spellings as tokens, with the token that ends an answer.

    An answer is followed only until it parts from every other label's. A prompt is read once, and
    whatever must be followed past its first token takes one more pass, for all labels together.
    """

    def __init__(self, model: Any, spellings: Mapping[str, Sequence[Answer]]) -> None:
        self._model = model
        self._answers = [_telling_starts(label, spellings) for label in spellings]
        stems = {answer[:-1] for answers in self._answers for answer in answers}
        # A stem's logits hold those of every stem that starts it.
        self._stems = sorted(stems - {stem[:end] for stem in stems for end in range(len(stem))})
        self._stem_of = {
            stem[:end]: index
            for index, stem in enumerate(self._stems)
            for end in range(len(stem) + 1)
        }

    @torch.no_grad()
    def log_probabilities(self, prompts: Sequence[list[int]]) -> Tensor:
        """Prompts by labels."""
        size = max(1, _CONTINUATIONS_AT_ONCE // len(self._stems))
        return torch.cat(
            [self._score(prompts[at : at + size]) for at in range(0, len(prompts), size)]
        )

    def _score(self, prompts: Sequence[list[int]]) -> Tensor:
        depth = max(map(len, self._stems))
        # What follows a stem cannot change its logits, so any filler will do.
        stems = self._tensor([[*stem, *[0] * (depth - len(stem))] for stem in self._stems])
        run = self._decode if self._model.config.is_encoder_decoder else self._continue
        logits = run(prompts, stems.repeat(len(prompts), 1)).float()
        steps = logits.log_softmax(-1).unflatten(0, (len(prompts), len(stems)))

        def of(answer: Answer) -> Tensor:
            return steps[:, self._stem_of[answer[:-1]], range(len(answer)), list(answer)].sum(1)

        by_label = [torch.stack([of(a) for a in answers]).logsumexp(0) for answers in self._answers]
        return torch.stack(by_label, dim=1).cpu()

    def _decode(self, prompts: Sequence[list[int]], stems: Tensor) -> Tensor:
        """For each prompt and stem, the logits before each of its tokens and after the last."""
        model, copies = self._model, len(self._stems)
        tokens, mask = self._padded(prompts, on_left=False)
        states = model.get_encoder()(tokens, attention_mask=mask).last_hidden_state
        start = stems.new_full((len(stems), 1), model.config.decoder_start_token_id)
        return model(
            encoder_outputs=(states.repeat_interleave(copies, 0),),
            attention_mask=mask.repeat_interleave(copies, 0),
            decoder_input_ids=torch.cat([start, stems], 1),
            use_cache=False,
        ).logits

    def _continue(self, prompts: Sequence[list[int]], stems: Tensor) -> Tensor:
        """As `_decode`, for a model with no encoder."""
        copies, depth = len(self._stems), stems.shape[1]
        tokens, mask = self._padded(prompts, on_left=True)
        whole = torch.cat([mask.repeat_interleave(copies, 0), torch.ones_like(stems)], 1)
        if copies > 1:
            read = self._last(tokens, mask, 1, use_cache=True)
            if isinstance(cache := read.get("past_key_values"), DynamicCache):
                cache.batch_repeat_interleave(copies)
                rest = self._last(stems, whole, depth, past_key_values=cache).logits
                return torch.cat([read.logits[:, -1:].repeat_interleave(copies, 0), rest], 1)
        tokens = torch.cat([tokens.repeat_interleave(copies, 0), stems], 1)
        return self._last(tokens, whole, depth + 1, use_cache=False).logits[:, -depth - 1 :]

    def _last(self, tokens: Tensor, mask: Tensor, count: int, **cache: Any) -> Any:
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        return self._model(
            tokens, attention_mask=mask, position_ids=positions, logits_to_keep=count, **cache
        )

    def _padded(self, prompts: Sequence[list[int]], on_left: bool) -> tuple[Tensor, Tensor]:
        width = max(map(len, prompts))

        def pad(row: list[int]) -> list[int]:
            gap = [0] * (width - len(row))
            return gap + row if on_left else row + gap

        tokens = self._tensor([pad(prompt) for prompt in prompts])
        return tokens, self._tensor([pad([1] * len(prompt)) for prompt in prompts])

    def _tensor(self, rows: list[list[int]]) -> Tensor:
        return torch.tensor(rows, dtype=torch.long, device=self._model.device)


def _telling_starts(label: str, spellings: Mapping[str, Sequence[Answer]]) -> list[Answer]:
    """A label's spellings, cut where they part from every other label's."""
    others = [other for name, answers in spellings.items() if name != label for other in answers]

    def telling_start(answer: Answer) -> Answer:
        for length in range(1, len(answer) + 1):
            if all(other[:length] != answer[:length] for other in others):
                return answer[:length]
        raise UsageError(
            f"The model cannot spell {label!r} apart from another label. "
            "Rename it with `label_names=`."
        )

    return sorted(set(map(telling_start, spellings[label])))
