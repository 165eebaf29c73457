"""The entries of a tokenizer's vocabulary that are whole words."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import regex
import torch

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.words import is_ideograph

_VERSION = 1
_letters = regex.compile(r"\p{L}[\p{L}\p{M}]*")


class Vocabulary:
    """`words[i]` is the token `ids[i]`, as it is written after a space."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        found = _remembered_words(tokenizer, size)
        self.words = list(found)
        self.ids = torch.tensor(list(found.values()), dtype=torch.long)
        self.index = {word: index for index, word in enumerate(self.words)}
        self._ideographs = torch.tensor(
            [is_ideograph(word) for word in self.words], dtype=torch.bool
        )

    def spellings(self, index: int) -> list[int]:
        """A word in each letter case that the vocabulary has."""
        word = self.words[index]
        cases = {word, word.lower(), word.upper(), word.capitalize()}
        return [self.index[case] for case in cases if case in self.index]

    def find(self, words: Iterable[str]) -> list[int]:
        """The indices of those of `words` that are there in lower case."""
        return sorted({self.index[word] for word in map(str.lower, words) if word in self.index})

    def best(self, scores: torch.Tensor, old: str, count: int) -> list[int]:
        """The best-scored replacements for `old`: in its script, and differing beyond case."""
        scores = scores.cpu().masked_fill(self._ideographs != is_ideograph(old), -np.inf)
        top = scores.topk(min(3 * count + 3, len(scores)))
        chosen: dict[str, int] = {}
        for score, index in zip(top.values.tolist(), top.indices.tolist(), strict=True):
            if score > -np.inf and self.words[index].lower() != old.lower():
                chosen.setdefault(self.words[index].lower(), index)
        return list(chosen.values())[:count]


def _remembered_words(tokenizer: Any, size: int) -> dict[str, int]:
    key = digest(_VERSION, tokenizer.backend_tokenizer.to_str(), tokenizer.all_special_ids, size)
    path = cache_path("vocabularies", f"{key}.json")
    if not path.exists():
        write_atomically(path, json.dumps(_whole_words(tokenizer, size)).encode())
    return dict(json.loads(path.read_bytes()))


def _whole_words(tokenizer: Any, size: int) -> dict[str, int]:
    special = set(tokenizer.all_special_ids)
    ids = [id for id in sorted(tokenizer.get_vocab().values()) if id < size and id not in special]
    backend = tokenizer.backend_tokenizer
    decoded = [text.strip() for text in backend.decode_batch([[id] for id in ids])]
    words = {
        id: word
        for id, word in zip(ids, decoded, strict=True)
        if _letters.fullmatch(word) and (len(word) > 1 or word in "aiI" or is_ideograph(word))
    }
    # A piece that continues a word is another token once a space stands before it.
    spaced = tokenizer([f"a {word}" for word in words.values()], add_special_tokens=False)
    lead = len(tokenizer("a", add_special_tokens=False)["input_ids"])
    starts = {
        word: id
        for (id, word), tokens in zip(words.items(), spaced["input_ids"], strict=True)
        if tokens[lead:] == [id]
    }
    return _without_stubs(starts, keep_long=type(backend.model).__name__ == "WordPiece")


def _without_stubs(starts: dict[str, int], keep_long: bool) -> dict[str, int]:
    """Drop tokens that only start a word, like "contrad". It takes a lexicon, so English only.

    WordPiece has few long stubs, and its long entries that the lexicon lacks are mostly names.
    """
    from lemminflect import getAllLemmas

    known = {
        word for word in starts if word.lower() in ENGLISH_STOPWORDS or getAllLemmas(word.lower())
    }
    if len(known) < len(starts) / 2:
        return starts
    return {
        word: id for word, id in starts.items() if word in known or (keep_long and len(word) > 4)
    }
