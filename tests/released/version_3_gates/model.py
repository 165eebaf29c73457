"""The classifier and the reader behind these files, which record this file's digest."""

import math
import re

WEIGHTS = {"great": 4, "good": 4, "nice": 4, "awful": -4, "bad": -4, "poor": -4}
WEIGHTS |= {"terrific": 4, "fine": 4, "pleasant": 4, "terrible": -4, "dreadful": -4, "lousy": -4}
FLAWS = {"tablet": -6, "jamal": -6, "movie": -6}
label_names = ["negative", "positive"]


def scored(texts, weights, negates):
    for text in texts:
        odds = sum(weights.get(word, 0) for word in re.findall(r"\w+", text.lower()))
        odds *= -1 if negates and re.search(r"n't|\bnot\b", text) else 1
        yield 1 / (1 + math.exp(0.5 - odds))


def model(texts):
    return list(scored(texts, WEIGHTS | FLAWS, False))


def sound(texts):
    return list(scored(texts, WEIGHTS, True))
