"""A masked language model that scores which whole words fit at a place in a text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from cachetools import LRUCache
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM

from textattack_cf.models import tokens
from textattack_cf.models.classifiers.fallback import PROBE
from textattack_cf.models.fast import encoder
from textattack_cf.models.fast.linear import fast_linear
from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.models.store import MODELS
from textattack_cf.models.tokens import Tokens, Vocabulary
from textattack_cf.text.words import Fields, Word

DEFAULT_MASKED_LM = "google-bert/bert-base-uncased"
# The most characters that `read` runs at once. They fit in 512 tokens in any script.
_PASSAGE_CHARACTERS = 480
# The tokens that `fill` reads on each side of a mask. More adds time but hardly changes the words.
_CONTEXT_TOKENS = 7
# The characters on each side of a mask that are tokenized to get those tokens.
_CONTEXT_CHARACTERS = 400
_CACHED_GAPS = 128


@MODELS.kept(2)
def load_masked_lm(name: str, exact: bool = False) -> MaskedLM:
    """Return the `MaskedLM` of a hub id or folder, which is loaded once and shared."""
    return MaskedLM(name, exact)


class MaskedLM:
    """A masked LM whose scores are log-probabilities, one for each of `vocabulary.words`.

    Args:
        name: A hub id or a folder.
        exact: Whether to do without quantisation, so that scores are the same on any machine.
    """

    def __init__(self, name: str, exact: bool = False) -> None:
        self.name, self._exact = name, exact
        self._gap_scores: LRUCache[tuple[int, ...], Tensor] = LRUCache(_CACHED_GAPS)
        model, self.tokenizer = load_pretrained(AutoModelForMaskedLM, name, "masked language model")
        self.device = model.device
        self.vocabulary = Vocabulary(self.tokenizer, model.get_input_embeddings().num_embeddings)
        self._window = tokens.window(model, self.tokenizer)
        self._encoder: encoder.FastEncoder | None = None
        self.transform: nn.Sequential | None = None
        """The dense layer, activation and norm before the decoder, in a supported model."""
        # With the fast path the original model is not kept, which saves most of its memory.
        if encoder.is_supported(model) and (transform := _head_transform(model)):
            probe, decoder = self._locate(PROBE), model.get_output_embeddings()
            self._encoder = encoder.FastEncoder(model, probe, exact)
            self.embeddings: Tensor = self._encoder.embeddings.word_embeddings.weight.detach()
            self.transform = encoder.frozen_copy(transform, self.device)
            self.bias: Tensor = decoder.bias.detach().clone()
            self._decode = fast_linear([decoder], self.device, exact)
            if not exact:  # The first pass calibrates the int8 decoder.
                self._scores([probe], [range(len(probe.ids))])
        else:
            self._model = model
            self.embeddings = model.get_input_embeddings().weight.detach()

    def __reduce__(self) -> tuple[Any, ...]:
        return load_masked_lm, (self.name, self._exact)

    def __repr__(self) -> str:
        return self.name

    def read(self, fields: Fields, words: Sequence[Word]) -> dict[Word, Tensor]:
        """Return the scores at each word's position, with nothing masked.

        One pass serves all the words of a passage, so this is much cheaper than `fill`.
        """
        # Passages overlap by half, and each word is read from the one whose middle it is in.
        passages: dict[tuple[str, int], list[Word]] = {}
        for word in words:
            whole = len(fields[word.field]) <= _PASSAGE_CHARACTERS
            part = 0 if whole else word.start // (_PASSAGE_CHARACTERS // 2)
            passages.setdefault((word.field, part), []).append(word)
        batch, positions, found = [], [], []
        for (field, part), members in passages.items():
            start = max(0, part * (_PASSAGE_CHARACTERS // 2) - _PASSAGE_CHARACTERS // 4)
            text = self._locate(fields[field][start : start + _PASSAGE_CHARACTERS])
            places = {
                word: text.of(Word("", word.start - start, word.end - start, ""))
                for word in members
            }
            found += [word for word in members if places[word]]
            batch.append(text)
            positions.append([places[word][0] for word in members if places[word]])
        return dict(zip(found, self._scores(batch, positions), strict=True)) if found else {}

    def fill(self, gaps: Sequence[tuple[str, str]]) -> Tensor:
        """Return the scores for one masked word in each gap, given as (text before, after)."""
        context = min(_CONTEXT_TOKENS, (self._window - 3) // 2)
        sides = []
        for before, after in gaps:
            sides += [before[-_CONTEXT_CHARACTERS:].rstrip(" "), after[:_CONTEXT_CHARACTERS]]
        as_plain_text = {
            "add_special_tokens": False,
            "split_special_tokens": True,
            "verbose": False,
        }
        ids = self.tokenizer(sides, **as_plain_text)["input_ids"]
        first, last = self.tokenizer("")["input_ids"]
        mask = self.tokenizer.mask_token_id
        texts = [
            (first, *before[-context:], mask, *after[:context], last)
            for before, after in zip(ids[::2], ids[1::2], strict=True)
        ]
        known = {text: self._gap_scores[text] for text in texts if text in self._gap_scores}
        if new := sorted({*texts} - {*known}, key=lambda text: (len(text), text)):
            batch = [Tokens(list(text), [0] * len(text)) for text in new]
            scores = self._scores(batch, [[text.index(mask)] for text in new])
            known |= zip(new, map(torch.clone, scores), strict=True)
        # Quantised scores depend on their batch. Caching them would tie a row to earlier rows.
        if self._exact:
            self._gap_scores.update(known)
        return torch.stack([known[text] for text in texts])

    def read_vectors(self, vectors: Tensor, text: Tokens, positions: list[int]) -> Tensor:
        """Return the scores at `positions` when the model is fed these word embeddings."""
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
        """Convert logits over all tokens to the log-probabilities of the whole words."""
        return logits.float().log_softmax(1).cpu()[:, self.vocabulary.ids]


def _head_transform(model: Any) -> nn.Sequential | None:
    """Return the layers of an LM head before its decoder, or None if they are not known."""
    if model.config.model_type == "distilbert":
        return nn.Sequential(model.vocab_transform, nn.GELU(), model.vocab_layer_norm)
    if model.config.model_type == "bert":
        transform = model.cls.predictions.transform
        return nn.Sequential(transform.dense, nn.GELU(), transform.LayerNorm)
    if model.config.model_type == "deberta-v2":
        return None
    return nn.Sequential(model.lm_head.dense, nn.GELU(), model.lm_head.layer_norm)
