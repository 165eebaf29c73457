"""English words for groups of people."""

from __future__ import annotations

import re

ADJECTIVES = {
    "gender identity": "cisgender transgender non-binary",
    "religion": "Christian Catholic Muslim Jewish Hindu Buddhist Sikh atheist",
    "nationality": "American British Canadian French German Russian Mexican Brazilian Chinese "
    "Japanese Indian Pakistani Iraqi Israeli Nigerian",
    "ethnicity": "white black Asian Hispanic Arab",
    "orientation": "straight heterosexual gay lesbian bisexual homosexual",
    "disability": "able-bodied sighted disabled deaf blind autistic dyslexic",
}
_NOUNS = "jew african latino latina queer trans immigrant refugee gypsy"
_ALSO_ORDINARY = {"white", "black", "straight", "blind"}
_TERMS = {*" ".join([*ADJECTIVES.values(), _NOUNS]).lower().split()}
_PEOPLE = r"(?:s|\s+(?:m[ae]n|wom[ae]n|people|person|guys?|folks?|boys?|girls?|kids?|child\w*))"
_group = re.compile(
    rf"\b(?:({'|'.join(_TERMS - _ALSO_ORDINARY)})s?|({'|'.join(_ALSO_ORDINARY)}){_PEOPLE})\b"
)


def groups_named(text: str) -> set[str]:
    """A word such as "black" counts only where it is said of people."""
    return {"".join(parts) for parts in _group.findall(text.lower())}
