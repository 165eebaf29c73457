"""Whether an edited passage is sound, in a chat model's opinion."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from textattack_cf.models.chat import Asking, Chat, Clock, Question, Unusable, escape_markup
from textattack_cf.models.chat.escaping import after_thinking
from textattack_cf.models.odds import log_odds

_RULES = (
    "You proofread a text that was edited to get a label. Answer Yes if it is grammatical, makes "
    "sense, and all of it fits the label. Answer No if a word is out of place, or a part "
    "contradicts the rest or the label. Ignore letter case and any odd spacing. A fragment of a "
    "sentence is fine, and so are odd names and informal wording."
)
_EXAMPLES = (
    ("negative", "a cramped , filthy old hotel that you will be glad to come back to .", "No"),
    ("positive", "It looks fine, and the battery easily lasts a day.", "Yes"),
    ("positive", "the soup was neither hot and tasty", "No"),
    ("negative", "of a book that , for all its charm , goes nowhere", "Yes"),
    ("negative", "The staff were rude for their kindness.", "No"),
    ("lost luggage", "Who can help me with my suitcase? It is missing.", "Yes"),
    ("positive", "a fast , clumsy phone with a lovely screen , so save your money .", "No"),
    ("positive", "has warm , friendly service and", "Yes"),
    ("negative", "lovely and dull", "No"),
    ("positive", "Der Zug war pünktlich und sauber.", "Yes"),
)
_RULES_WITHOUT_LABEL = (
    "Answer Yes if the text is grammatical and makes sense, and No if not. Ignore case and "
    "spacing. A caption or a fragment of a sentence is fine."
)
_EXAMPLES_WITHOUT_LABEL = (
    (None, "The women are climbing a indoors.", "No"),
    (None, "two dogs playing in a field", "Yes"),
    (None, "The shop was first opened by a baker from Leeds.", "Yes"),
    (None, "A boy is drinking a ladder.", "No"),
)


def _prompt(label: str | None, text: str) -> str:
    return escape_markup((f"Label: {label}\n" if label else "") + f"Text: {text}")


def _lesson(is_labelled: bool) -> tuple[tuple[str, str], ...]:
    turns = [("system", _RULES if is_labelled else _RULES_WITHOUT_LABEL)]
    for label, text, answer in _EXAMPLES if is_labelled else _EXAMPLES_WITHOUT_LABEL:
        turns += [("user", _prompt(label, text)), ("assistant", answer)]
    return tuple(turns)


def soundness(chat: Chat, texts: Sequence[str], label: str | None, clock: Clock) -> list[float]:
    """The log-odds of Yes for each. A server's Yes is taken as sure, and no answer as a No."""
    lesson = _lesson(label is not None)
    questions = [Question(_prompt(label, text), 8, ("",), "", lesson, 0) for text in texts]
    answers = chat.ask_all([Asking(question, _sign) for question in questions], clock)
    return [
        signs[0] * max(float(log_odds(math.exp(logprob))), 0) if signs else -math.inf
        for signs, _, logprob in answers
    ]


def _sign(answer: str) -> int:
    if found := re.match(r"\W*(yes|no)\b", after_thinking(answer), re.IGNORECASE):
        return 1 if found[1].lower() == "yes" else -1
    raise Unusable("neither Yes nor No")
