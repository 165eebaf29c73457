"""Whether a text is English."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import lemminflect
import regex

from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS

_word = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_READ = 1000
# How much likelier than English another language must be, in nats. Names, slang and jargon often
# look like one of the many rarer languages, so those need twice the evidence.
_EVIDENCE = 10
_COMMON = frozenset({"de", "es", "fr", "it", "nl", "pt"})


@lru_cache(maxsize=256)
def is_english(text: str) -> bool:
    """True unless there is good evidence against it, which a name or a fragment seldom gives."""
    if _has_english_words(text):
        return True  # Most English never gets as far as loading the identifier.
    scores = dict(_identifier().rank(text[:_READ]))
    return all(
        score - scores["en"] < _EVIDENCE * (1 if language in _COMMON else 2)
        for language, score in scores.items()
    )


def may_be_foreign(text: str) -> bool:
    """On any evidence, for where it does no harm to take English for another language."""
    return not _has_english_words(text) and _identifier().classify(text[:_READ])[0] != "en"


def _has_english_words(text: str) -> bool:
    words = _word.findall(text[:_READ].lower())
    unknown = sum(not is_english_word(word) for word in words)
    return not unknown or 3 * unknown < len(words)


def is_english_word(word: str) -> bool:
    return word.lower() in ENGLISH_STOPWORDS or bool(lemminflect.getAllLemmas(word.lower()))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
