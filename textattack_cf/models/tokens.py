"""A text as a transformer sees it, and the way back from its tokens to words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tqdm import tqdm

from textattack_cf.models.devices import best_device
from textattack_cf.text.words import Fields, Word


@dataclass
class Tokens:
    ids: list[int]
    segments: list[int]
    spans: list[tuple[str, int, int] | None] = field(default_factory=list)
    """The field and characters of each token, where asked for. None for a special token."""

    @cached_property
    def _by_character(self) -> dict[tuple[str, int], list[int]]:
        found: dict[tuple[str, int], list[int]] = {}
        for index, span in enumerate(self.spans):
            if span:
                for character in range(span[1], span[2]):
                    found.setdefault((span[0], character), []).append(index)
        return found

    def of(self, word: Word) -> list[int]:
        """The positions of a word's tokens. None, if it lies past the model's window."""
        characters = ((word.field, character) for character in range(word.start, word.end))
        return sorted({index for key in characters for index in self._by_character.get(key, ())})


def window(model: Any, tokenizer: Any) -> int:
    """The most tokens that a model reads."""
    positions = getattr(model.config, "max_position_embeddings", None) or 512
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa numbers its positions from just past its padding index.
    padding = getattr(table, "padding_idx", None)
    reserved = 0 if padding is None else padding + 1
    return int(min(tokenizer.model_max_length, positions - reserved if positions > 0 else 512))


def columns(rows: Sequence[Fields]) -> list[list[str]]:
    """Rows as a tokenizer takes them: the first texts, then the second texts of pairs."""
    return [list(column) for column in zip(*(row.values() for row in rows), strict=True)]


def tokenize(tokenizer: Any, rows: Sequence[Fields], limit: int) -> list[Tokens]:
    batch = tokenizer(*columns(rows), truncation=True, max_length=limit)
    segments = batch.get("token_type_ids") or [[0] * len(ids) for ids in batch["input_ids"]]
    return [Tokens(*pair) for pair in zip(batch["input_ids"], segments, strict=True)]


def locate(tokenizer: Any, fields: Fields, limit: int, **settings: object) -> Tokens:
    """One row's tokens, with their spans. It takes a fast tokenizer."""
    batch = tokenizer(*columns([fields]), truncation=True, max_length=limit, **settings)
    encoding, names = batch.encodings[0], list(fields)
    spans = [
        None if sequence is None else (names[sequence], *offsets)
        for sequence, offsets in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]
    segments = encoding.type_ids if "token_type_ids" in batch else [0] * len(spans)
    return Tokens(encoding.ids, segments, spans)


def tokenizable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which tokenizers refuse."""
    return text.encode(errors="replace").decode()


def token_bar(title: str | None, total: int) -> tqdm:
    """A progress bar that shows only with a title, and only on a terminal."""
    return tqdm(total=total, desc=title, unit="token", leave=False, disable=None if title else True)


def batches_by_length(
    lengths: Sequence[int], title: str | None = None, budget: int | None = None
) -> Iterator[list[int]]:
    """Indices, shortest first, in batches of at most `budget` tokens once padded."""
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
