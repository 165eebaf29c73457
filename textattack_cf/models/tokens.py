"""Tokenizing, padding and batching texts, and mapping between tokens and whole words."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import regex
import torch
from tqdm import tqdm

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.models.devices import best_device
from textattack_cf.text.words import ENGLISH_STOPWORDS, Fields, Word, is_unspaced

# Raise this when `_whole_words` changes, so that cached word lists are made again.
_WORD_LIST_VERSION = 1
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")


@dataclass
class Tokens:
    """One tokenized text or pair: its token ids, and their segment (token type) ids."""

    ids: list[int]
    segments: list[int]
    spans: list[tuple[str, int, int] | None] = field(default_factory=list)
    """Each token's (field, start, end), or None for a special token. Only `locate` sets it."""

    @cached_property
    def _by_character(self) -> dict[tuple[str, int], list[int]]:
        found: dict[tuple[str, int], list[int]] = {}
        for index, span in enumerate(self.spans):
            if span:
                for character in range(span[1], span[2]):
                    found.setdefault((span[0], character), []).append(index)
        return found

    def of(self, word: Word) -> list[int]:
        """Return the positions of a word's tokens. It is empty if the word was truncated away."""
        characters = ((word.field, character) for character in range(word.start, word.end))
        return sorted({index for key in characters for index in self._by_character.get(key, ())})


def window(model: Any, tokenizer: Any) -> int:
    """Return the most tokens that a model reads."""
    positions = getattr(model.config, "max_position_embeddings", None) or 512
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa numbers its positions from just past its padding index.
    padding = getattr(table, "padding_idx", None)
    reserved = 0 if padding is None else padding + 1
    return int(min(tokenizer.model_max_length, positions - reserved if positions > 0 else 512))


def columns(rows: Sequence[Fields]) -> list[list[str]]:
    """Return rows as a tokenizer takes them: the first texts, then the second texts of pairs."""
    return [list(column) for column in zip(*(row.values() for row in rows), strict=True)]


def tokenize(tokenizer: Any, rows: Sequence[Fields], limit: int) -> list[Tokens]:
    """Tokenize rows, truncating each to `limit` tokens."""
    batch = tokenizer(*columns(rows), truncation=True, max_length=limit)
    segments = batch.get("token_type_ids") or [[0] * len(ids) for ids in batch["input_ids"]]
    return [Tokens(*pair) for pair in zip(batch["input_ids"], segments, strict=True)]


def locate(tokenizer: Any, fields: Fields, limit: int, **settings: object) -> Tokens:
    """Tokenize one row, and record each token's characters. It needs a fast tokenizer."""
    batch = tokenizer(*columns([fields]), truncation=True, max_length=limit, **settings)
    encoding, names = batch.encodings[0], list(fields)
    spans = [
        None if sequence is None else (names[sequence], *offsets)
        for sequence, offsets in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]
    segments = encoding.type_ids if "token_type_ids" in batch else [0] * len(spans)
    return Tokens(encoding.ids, segments, spans)


def pad(
    rows: Sequence[Sequence[int]], filler: int, on_left: bool, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Pad rows of ids to one length with `filler`. Return the ids and the attention mask."""
    width = max(map(len, rows))

    def padded(row: list[int], value: int) -> list[int]:
        gap = [value] * (width - len(row))
        return gap + row if on_left else row + gap

    ids = [padded(list(row), filler) for row in rows]
    mask = [padded([1] * len(row), 0) for row in rows]
    as_tensor = partial(torch.tensor, dtype=torch.long, device=device)
    return as_tensor(ids), as_tensor(mask)


def tokenizable(text: str) -> str:
    """Return a text with "?" for each lone surrogate, which JSON allows and tokenizers refuse."""
    return text.encode(errors="replace").decode()


def token_bar(title: str | None, total: int) -> tqdm:
    """Return a progress bar over tokens. It shows only with a title, and only on a terminal."""
    return tqdm(total=total, desc=title, unit="token", leave=False, disable=None if title else True)


def batches_by_length(
    lengths: Sequence[int], title: str | None = None, budget: int | None = None
) -> Iterator[list[int]]:
    """Yield batches of indices, shortest first, of at most `budget` tokens once padded.

    The default budget depends on the device. A `title` adds a progress bar.
    """
    if budget is None:
        budget = 512 if best_device().type == "cpu" else 8192
    batch: list[int] = []
    with token_bar(title, sum(lengths)) as bar:
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            if batch and (len(batch) + 1) * lengths[index] > budget:
                yield batch
                batch = []
            batch.append(index)
            bar.update(lengths[index])
        if batch:
            yield batch


class Vocabulary:
    """The tokens of a tokenizer that are whole words.

    Args:
        tokenizer: A fast tokenizer.
        size: The number of embeddings in the model. Higher token ids are left out.

    Attributes:
        words: The words. The indices that the methods take and return point into this list.
        ids: Each word's token id, as it is written after a space.
        index: Each word's position in `words`.
    """

    def __init__(self, tokenizer: Any, size: int) -> None:
        found = _cached_whole_words(tokenizer, size)
        self.words = list(found)
        self.ids = torch.tensor(list(found.values()), dtype=torch.long)
        self.index = {word: index for index, word in enumerate(self.words)}
        self._ideographs = torch.tensor(
            [is_unspaced(word) for word in self.words], dtype=torch.bool
        )

    def spellings(self, index: int) -> list[int]:
        """Return the indices of a word in each letter case that the vocabulary has."""
        word = self.words[index]
        cases = {word, word.lower(), word.upper(), word.capitalize()}
        return [self.index[case] for case in cases if case in self.index]

    def find(self, words: Iterable[str]) -> list[int]:
        """Return the indices of those `words` whose lower-case form is in the vocabulary."""
        return sorted({self.index[word] for word in map(str.lower, words) if word in self.index})

    def best(self, scores: torch.Tensor, old: str, count: int) -> list[int]:
        """Return the indices of the `count` best-scored replacements for the word `old`.

        They differ from `old` and from each other by more than letter case. An ideograph is
        replaced only by an ideograph, and any other word never is.
        """
        scores = scores.cpu().masked_fill(self._ideographs != is_unspaced(old), -np.inf)
        top = scores.topk(min(3 * count + 3, len(scores)))
        chosen: dict[str, int] = {}
        for score, index in zip(top.values.tolist(), top.indices.tolist(), strict=True):
            if score > -np.inf and self.words[index].lower() != old.lower():
                chosen.setdefault(self.words[index].lower(), index)
        return list(chosen.values())[:count]


def _cached_whole_words(tokenizer: Any, size: int) -> dict[str, int]:
    """Return `_whole_words`, cached on disk."""
    key = digest(
        _WORD_LIST_VERSION, tokenizer.backend_tokenizer.to_str(), tokenizer.all_special_ids, size
    )
    path = cache_path("vocabularies", f"{key}.json")
    if not path.exists():
        write_atomically(path, json.dumps(_whole_words(tokenizer, size)).encode())
    return dict(json.loads(path.read_bytes()))


def _whole_words(tokenizer: Any, size: int) -> dict[str, int]:
    """Return the token id of each word that is a single token."""
    special = set(tokenizer.all_special_ids)
    ids = [
        token_id
        for token_id in sorted(tokenizer.get_vocab().values())
        if token_id < size and token_id not in special
    ]
    backend = tokenizer.backend_tokenizer
    decoded = [text.strip() for text in backend.decode_batch([[token_id] for token_id in ids])]
    words = {
        token_id: word
        for token_id, word in zip(ids, decoded, strict=True)
        if _LETTERS.fullmatch(word) and (len(word) > 1 or word in "aiI" or is_unspaced(word))
    }
    # Keep the tokens that begin a word: those that come out unchanged when put after a space.
    spaced = tokenizer([f"a {word}" for word in words.values()], add_special_tokens=False)
    skipped = len(tokenizer("a", add_special_tokens=False)["input_ids"])
    starts = {
        word: token_id
        for (token_id, word), tokens in zip(words.items(), spaced["input_ids"], strict=True)
        if tokens[skipped:] == [token_id]
    }
    return _without_fragments(starts, keep_long=type(backend.model).__name__ == "WordPiece")


def _without_fragments(starts: dict[str, int], keep_long: bool) -> dict[str, int]:
    """Drop tokens that are only the start of a word, like "contrad".

    This needs an English lexicon, so a vocabulary that is mostly not English is left as it is.
    `keep_long` keeps unknown tokens of five letters or more, which in WordPiece are mostly names.
    """
    from lemminflect import getAllLemmas

    known = {
        word for word in starts if word.lower() in ENGLISH_STOPWORDS or getAllLemmas(word.lower())
    }
    if len(known) < len(starts) / 2:
        return starts
    return {
        word: token_id
        for word, token_id in starts.items()
        if word in known or (keep_long and len(word) > 4)
    }
