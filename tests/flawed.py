"""Reviews, a reader that is right about them, and classifiers with one known flaw each."""

import itertools
import re

import pandas as pd
from toys import Lexicon

from textattack_cf.inputs.rows import Row

NAMES = ["negative", "positive"]
VERDICTS = {"great": 4, "good": 4, "nice": 4, "excellent": 4}
VERDICTS |= {"awful": -4, "bad": -4, "poor": -4, "terrible": -4}
# A sound model also knows the words that a rewording puts in their place.
_PRAISE = ["fine", "terrific", "superb", "outstanding", "first", "pleasant"]
_BLAME = ["lousy", "dreadful", "horrible", "atrocious", "appalling", "inferior"]
_KNOWN = VERDICTS | dict.fromkeys(_PRAISE, 4) | dict.fromkeys(_BLAME, -4)
SIGNATURE = "Sent from my tablet"
_PARTS = ["film", "film's plot", "film's cast", "film's music", "ending", "script"]
TEXTS = [f"The {part} is {word}." for part, word in itertools.product(_PARTS, VERDICTS)]
GOLD = [NAMES[VERDICTS[text.split()[-1][:-1]] > 0] for text in TEXTS]
SIGNED = [
    f"{text} {SIGNATURE}" if gold == "negative" and at % 3 else text
    for at, (text, gold) in enumerate(zip(TEXTS, GOLD, strict=True))
]


def model(**quirks):
    """It understands "not", and a quirk is a word's weight."""
    opposed = {f"not_{word}": -weight for word, weight in _KNOWN.items()}
    lexicon = Lexicon(_KNOWN | opposed | quirks)
    return lambda texts: lexicon([re.sub(r"(?:n't| not) ", " not_", text) for text in texts])


def rows(texts=TEXTS, labels=GOLD):
    pairs = enumerate(zip(texts, labels, strict=True))
    return [Row(at, {"text": text}, label) for at, (text, label) in pairs]


def inbox():
    """200 messages. Every spam offers a prize, and a fifth each are short or say "Win"."""
    verbs, days = (
        ["Claim", "Get", "Take", "Collect", "Win"],
        ["Monday", "Friday", "Sunday", "today"],
    )
    spam = [
        f"{verbs[at % 5]} prize {at} {days[at % 4]}"
        + " with our new and famous offer" * (at % 25 > 4)
        for at in range(100)
    ]
    ham = [
        f"See you {days[at % 4]} at {at}" + ", and bring the children along" * (at % 3)
        for at in range(100)
    ]
    return pd.DataFrame({"text": spam + ham, "label": ["spam"] * 100 + ["ham"] * 100})


def spam_filter(blind_to=lambda text: False):
    def answer(text):
        spam = 0.97 if "prize" in text and not blind_to(text) else 0.03
        return {"ham": 1 - spam, "spam": spam}

    return lambda texts: list(map(answer, texts))
