"""Polyjuice's prompts and answers (Wu et al. 2021), as plain strings."""

from __future__ import annotations

import random
from collections.abc import Iterator

import regex

from textattack_cf.text.sentences import sentences
from textattack_cf.text.words import whole_words

PERTURB, BLANK, SEP, ANSWER, EMPTY = "<|perturb|>", "[BLANK]", "[SEP]", "[ANSWER]", "[EMPTY]"

_MARKER = regex.compile(r"<\|\w+\|>|\[(?:BLANK|SEP|ANSWER|EMPTY)\]")
_HEAD = regex.compile(rf".*?{regex.escape(PERTURB)} \[\w+\]", regex.DOTALL)
_LONGEST_SENTENCE = 60  # words
_LONGEST_PHRASE = 4


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The pieces of a text to perturb one at a time, as the model knows single sentences only.

    Markers that the text happens to hold fall between pieces, so the model never sees them.
    """
    unmarked = _MARKER.sub(lambda marker: "\n" * len(marker[0]), text)
    for _, start, end, _ in sentences(unmarked):
        words = whole_words({"": text[start:end]})
        if not words:
            continue
        inner = [start + word.start for word in words[_LONGEST_SENTENCE::_LONGEST_SENTENCE]]
        for left, right in zip([start, *inner], [*inner, end], strict=True):
            piece = text[left:right]
            yield right - len(piece.lstrip()), left + len(piece.rstrip())


def random_template(sentence: str, code: str, rng: random.Random) -> str:
    """The sentence with a blank for a word, a phrase, the gap before a word, or all of it."""
    words = whole_words({"": sentence})
    kinds = {"insert": ["gap"], "delete": ["word", "phrase"]}.get(
        code, ["word", "word", "word", "phrase", "phrase", "gap", "all"]
    )
    kind, first = rng.choice(kinds), rng.randrange(len(words))
    start = words[first].start
    if kind == "all":
        return BLANK
    if kind == "gap":
        return f"{sentence[:start]}{BLANK} {sentence[start:]}"
    length = 1 if kind == "word" else rng.randint(2, _LONGEST_PHRASE)
    return sentence[:start] + BLANK + sentence[words[first : first + length][-1].end :]


def prompt_for(sentence: str, code: str, template: str) -> str:
    return f"{sentence} {PERTURB} [{code}] {template}"


def is_complete(sequence: str) -> bool:
    """Whether a prompt and its continuation hold an answer for every blank."""
    template, separator, answers = sequence.partition(SEP)
    return bool(separator) and answers.count(ANSWER) >= template.count(BLANK)


def filled(sequence: str) -> str | None:
    """The sentence that a prompt and its continuation spell, or None if they are malformed."""
    if not is_complete(sequence):
        return None
    template, _, answers = _HEAD.sub("", sequence, count=1).partition(SEP)
    sentence, *rest = template.split(BLANK)
    for answer, following in zip(answers.split(ANSWER), rest, strict=False):
        if answer.strip() in (EMPTY, ""):
            sentence = sentence.removesuffix(" ") + following
        else:
            sentence += answer.strip() + following
    return sentence.strip() if is_clean(sentence) else None


def is_clean(sentence: str) -> bool:
    return bool(sentence.strip()) and not _MARKER.search(sentence) and "\ufffd" not in sentence
