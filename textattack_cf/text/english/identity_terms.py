"""English words for groups of people."""

from __future__ import annotations

import re

from textattack_cf.text.words import Fields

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
_may_be_a_group = re.compile(rf"\b(?:{'|'.join(_ALSO_ORDINARY)}|(?:wo)?men|girls|boys|ladies)\b")
_abuse = re.compile(r"(?!not|non).*?(?:toxic|hate|offens|abus|insult|obscen|threat|rude|[cx]ist)")


def groups_named(text: str) -> set[str]:
    """A word such as "black" counts only where it is said of people."""
    return {"".join(parts) for parts in _group.findall(text.lower())}


def names_a_group(fields: Fields) -> bool:
    """Whether an edit of the row could come to say something about a group. In doubt, it could."""
    return any(
        groups_named(text) or _may_be_a_group.search(text.lower()) for text in fields.values()
    )


def is_abuse(label: str) -> bool:
    """Whether a class's name says that its texts are insults."""
    return _abuse.match(label.lower()) is not None
