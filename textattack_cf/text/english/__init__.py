"""Tell whether a text is English. The submodules hold English grammar and word lists."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import lemminflect
import regex

from textattack_cf.text.words import ENGLISH_STOPWORDS

_word = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_MAX_CHARACTERS_READ = 1000
# How much likelier than English another language must be, in nats. Names, slang and jargon often
# look like one of the many rarer languages, so those need twice the evidence.
_MIN_EVIDENCE = 10
_COMMON_LANGUAGES = frozenset({"de", "es", "fr", "it", "nl", "pt"})


@lru_cache(maxsize=256)
def is_english(text: str) -> bool:
    """Test whether a text is English, assuming so unless there is good evidence against it.

    A name or a fragment seldom gives such evidence.
    """
    if _has_mostly_english_words(text):
        return True  # Most English never gets as far as loading the identifier.
    scores = dict(_identifier().rank(text[:_MAX_CHARACTERS_READ]))
    return all(
        score - scores["en"] < _MIN_EVIDENCE * (1 if language in _COMMON_LANGUAGES else 2)
        for language, score in scores.items()
    )


def may_be_foreign(text: str) -> bool:
    """Test whether there is any sign of another language, for where a false alarm is harmless."""
    if _has_mostly_english_words(text):
        return False
    language, _ = _identifier().classify(text[:_MAX_CHARACTERS_READ])
    return language != "en"


def _has_mostly_english_words(text: str) -> bool:
    """Test whether more than two thirds of the words are in the English lexicon."""
    words = _word.findall(text[:_MAX_CHARACTERS_READ].lower())
    unknown = sum(not is_english_word(word) for word in words)
    return not unknown or 3 * unknown < len(words)


def is_english_word(word: str) -> bool:
    """Test whether a word is a function word or is in lemminflect's English lexicon."""
    return word.lower() in ENGLISH_STOPWORDS or bool(lemminflect.getAllLemmas(word.lower()))


@cache
def _identifier() -> Any:
    """Load py3langid's language identifier."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
