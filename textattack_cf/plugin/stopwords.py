"""TextAttack reads NLTK's stopwords at import. That fails where its download has."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from textattack_cf.plugin.wrapping import wrap

_MODULE = "textattack.constraints.pre_transformation.stopword_modification"


def install() -> None:
    constraint = sys.modules[_MODULE].StopwordModification
    wrap(constraint, "__init__", _leave_english_for_later)
    constraint.stopwords = cached_property(_english)
    constraint.stopwords.__set_name__(constraint, "stopwords")


def _leave_english_for_later(
    original: Callable[..., None],
    self: Any,
    stopwords: Iterable[str] | None = None,
    language: str = "english",
) -> None:
    if stopwords is not None or language != "english":
        original(self, stopwords, language)


def _english(_: object) -> set[str]:
    from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS

    try:
        return set(sys.modules[_MODULE].nltk.corpus.stopwords.words("english"))
    except LookupError:
        return set(ENGLISH_STOPWORDS)
