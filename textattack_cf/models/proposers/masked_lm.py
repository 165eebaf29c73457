"""A masked language model, asked which whole words fit a place in a text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from cachetools import LRUCache
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM

from textattack_cf.models import tokens
from textattack_cf.models.fast import encoder
from textattack_cf.models.fast.linear import fast_linear
from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.models.store import MODELS
from textattack_cf.models.tokens import Tokens
from textattack_cf.models.vocabulary import Vocabulary
from textattack_cf.text.words import Fields, Word

DEFAULT_MASKED_LM = "google-bert/bert-base-uncased"
# Characters read at once without masks. Few enough to fit 512 tokens in any script.
_PASSAGE = 480
# Tokens read on each side of a mask. More adds time but hardly changes the words.
_CONTEXT = 7
_REMEMBERED = 128


@MODELS.kept(2)
def load_masked_lm(name: str, exact: bool = False) -> MaskedLM:
    return MaskedLM(name, exact)


class MaskedLM:
    """Scores are log-probabilities, one for each of `vocabulary.words`. `exact` rounds none."""

    def __init__(self, name: str, exact: bool = False) -> None:
        self.name, self._exact = name, exact
        self._filled: LRUCache[tuple[int, ...], Tensor] = LRUCache(_REMEMBERED)
        model, self.tokenizer = load_pretrained(AutoModelForMaskedLM, name, "masked language model")
        self.device = model.device
        self.vocabulary = Vocabulary(self.tokenizer, model.get_input_embeddings().num_embeddings)
        self._window = tokens.window(model, self.tokenizer)
        self._encoder: encoder.FastEncoder | None = None
        self.transform: nn.Sequential | None = None
        """The dense layer, activation and norm before the decoder, in a supported model."""
        # On the fast path the model is let go, which saves most of its memory.
        if encoder.is_supported(model) and (transform := _head_transform(model)):
            probe, decoder = self._locate(encoder.PROBE), model.get_output_embeddings()
            self._encoder = encoder.FastEncoder(model, probe, exact)
            self.embeddings: Tensor = self._encoder.embeddings.word_embeddings.weight.detach()
            self.transform = encoder.frozen_copy(transform, self.device)
            self.bias: Tensor = decoder.bias.detach().clone()
            self._decode = fast_linear([decoder], self.device, exact)
            if not exact:
                self._scores([probe], [range(len(probe.ids))])
        else:
            self._model = model
            self.embeddings = model.get_input_embeddings().weight.detach()

    def __reduce__(self) -> tuple[Any, ...]:
        return load_masked_lm, (self.name, self._exact)

    def __repr__(self) -> str:
        return self.name

    def read(self, fields: Fields, words: Sequence[Word]) -> dict[Word, Tensor]:
        """Scores at each word with nothing masked. One pass serves a passage's words."""
        passages: dict[tuple[str, int], list[Word]] = {}
        for word in words:
            whole = len(fields[word.field]) <= _PASSAGE
            part = 0 if whole else word.start // (_PASSAGE // 2)
            passages.setdefault((word.field, part), []).append(word)
        batch, positions, found = [], [], []
        for (field, part), members in passages.items():
            start = max(0, part * (_PASSAGE // 2) - _PASSAGE // 4)
            text = self._locate(fields[field][start : start + _PASSAGE])
            places = {
                word: text.of(Word("", word.start - start, word.end - start, ""))
                for word in members
            }
            found += [word for word in members if places[word]]
            batch.append(text)
            positions.append([places[word][0] for word in members if places[word]])
        return dict(zip(found, self._scores(batch, positions), strict=True)) if found else {}

    def fill(self, gaps: Sequence[tuple[str, str]]) -> Tensor:
        """Scores for one masked word between each (text before, text after)."""
        context = min(_CONTEXT, (self._window - 3) // 2)
        sides = [
            side for before, after in gaps for side in (before[-400:].rstrip(" "), after[:400])
        ]
        plainly = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        ids = self.tokenizer(sides, **plainly)["input_ids"]
        first, last = self.tokenizer("")["input_ids"]
        mask = self.tokenizer.mask_token_id
        texts = [
            (first, *before[-context:], mask, *after[:context], last)
            for before, after in zip(ids[::2], ids[1::2], strict=True)
        ]
        known = {text: self._filled[text] for text in texts if text in self._filled}
        if new := sorted({*texts} - {*known}, key=lambda text: (len(text), text)):
            batch = [Tokens(list(text), [0] * len(text)) for text in new]
            scores = self._scores(batch, [[text.index(mask)] for text in new])
            known |= zip(new, map(torch.clone, scores), strict=True)
        if self._exact:  # Rounded scores depend on their batch, and so would on earlier rows.
            self._filled.update(known)
        return torch.stack([known[text] for text in texts])

    def read_vectors(self, vectors: Tensor, text: Tokens, positions: list[int]) -> Tensor:
        """Scores at `positions`, when the model is fed these word embeddings."""
        with torch.inference_mode():
            vectors = vectors.to(self.device)
            if self._encoder:
                states = self._encoder.states_from(vectors, Tokens(text.ids, [0] * len(text.ids)))
                return self._from_states(states[positions])
            return self._over_words(self._model(inputs_embeds=vectors[None]).logits[0, positions])

    def _locate(self, text: str) -> Tokens:
        return tokens.locate(self.tokenizer, {"": text}, self._window, split_special_tokens=True)

    def _scores(self, batch: Sequence[Tokens], positions: Sequence[Sequence[int]]) -> Tensor:
        with torch.inference_mode():
            if self._encoder:
                states = self._encoder.states(batch, positions)
                return self._from_states(states)
            logits = [
                self._model(torch.tensor([text.ids], device=self.device)).logits[0, list(at)]
                for text, at in zip(batch, positions, strict=True)
            ]
            return self._over_words(torch.cat(logits))

    def _from_states(self, states: Tensor) -> Tensor:
        assert self.transform is not None
        return self._over_words(self._decode(self.transform(states)))

    def _over_words(self, logits: Tensor) -> Tensor:
        return logits.float().log_softmax(1).cpu()[:, self.vocabulary.ids]


def _head_transform(model: Any) -> nn.Sequential | None:
    if model.config.model_type == "distilbert":
        return nn.Sequential(model.vocab_transform, nn.GELU(), model.vocab_layer_norm)
    if model.config.model_type == "bert":
        transform = model.cls.predictions.transform
        return nn.Sequential(transform.dense, nn.GELU(), transform.LayerNorm)
    if model.config.model_type == "deberta-v2":
        return None
    return nn.Sequential(model.lm_head.dense, nn.GELU(), model.lm_head.layer_norm)
