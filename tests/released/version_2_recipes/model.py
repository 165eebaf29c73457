"""The classifier behind these files. They record its digest, so it must not change."""

import math
import re

WEIGHTS = {"great": 3, "good": 2, "fine": 1, "dull": -1, "slow": -1, "bad": -2, "awful": -3}
label_names = ["negative", "positive"]


def model(texts):
    odds = (sum(WEIGHTS.get(w, 0) for w in re.findall(r"\w+", t.lower())) - 0.5 for t in texts)
    return [1 / (1 + math.exp(-each)) for each in odds]
