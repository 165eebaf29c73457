"""Without NLTK's stopwords, as behind any firewall, `import textattack` itself fails."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import Any

from textattack_cf.plugin.wrapping import wrap
from textattack_cf.text.stopwords import ENGLISH_STOPWORDS


def install() -> None:
    module = sys.modules["textattack.constraints.pre_transformation.stopword_modification"]
    wrap(module.StopwordModification, "__init__", _fall_back_on_our_list)


def _fall_back_on_our_list(
    original: Callable[..., None],
    self: Any,
    stopwords: Iterable[str] | None = None,
    language: str = "english",
) -> None:
    try:
        original(self, stopwords, language)
    except LookupError:
        if language != "english":
            raise
        original(self, ENGLISH_STOPWORDS)
