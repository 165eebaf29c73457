"""English words for groups of people."""

from __future__ import annotations

from textattack_cf.text.typography import neighbours
from textattack_cf.text.words import Word

ADJECTIVES = {
    "gender identity": "cisgender transgender non-binary",
    "religion": "Christian Catholic Muslim Jewish Hindu Buddhist Sikh atheist",
    "nationality": "American British Canadian French German Russian Mexican Brazilian Chinese "
    "Japanese Indian Pakistani Iraqi Israeli Nigerian",
    "ethnicity": "white black Asian Hispanic Arab",
    "orientation": "straight heterosexual gay lesbian bisexual homosexual",
    "disability": "able-bodied sighted disabled deaf blind autistic dyslexic",
}
_TERMS = {*" ".join(ADJECTIVES.values()).lower().split(), "jew", "african", "latino", "queer"}


def touches_a_group(word: Word, text: str) -> bool:
    """Whether it names a group or describes one. Praise or blame there would be about people."""
    return any(
        one.lower() in _TERMS or one.lower().removesuffix("s") in _TERMS
        for one in (word.text, neighbours(word, text)[1])
    )
