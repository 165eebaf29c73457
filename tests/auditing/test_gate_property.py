"""No gate passes where the model's own `predict` and scikit-learn's metrics say that it missed.

Each seed draws rows, an old model and a new one. Only calls that every release has are used, so
the test can be run against an earlier one.
"""

import random
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, recall_score

from textattack_cf import UsageError, audit
from textattack_cf.auditing.replay import replay

SEEDS = range(120)
CLASSES = ["ham", "spam", "phish"]
FLAWS = ["none", "none", "ties", "nan", "raises", "threshold", "missing", "renamed", "noisy"]
DAMAGES = {
    "cut": lambda lines: lines[:10],
    "repeated": lambda lines: lines[:1] * len(lines),
    "torn": lambda lines: [*lines[:-1], lines[-1][:20]],
}


def draw(text, salt):
    return zlib.crc32(f"{salt}{text[:50]}".encode()) % 1000 / 1000


class Model:
    """It reads the true classes from a text's first word, but for its flaw."""

    def __init__(self, flaw, share, salt, multi_label):
        self.flaw, self.share, self.salt, self.multi_label = flaw, share, salt, multi_label
        self.names = CLASSES[:2] if flaw == "missing" and not multi_label else list(CLASSES)
        if flaw == "renamed":
            self.names = [CLASSES[0].upper(), "junk", CLASSES[2]]
        self.classes_ = np.array(self.names)

    def _is_hit(self, text):
        return "#" in text and draw(text, self.salt) < self.share

    def _scores(self, text):
        truth = np.array([name in text.split(" ")[0] for name in CLASSES[: len(self.names)]])
        scores = 0.05 + truth * (0.6 + draw(text, "sure") / 3)
        if self.flaw == "missing" and self.multi_label:
            scores[-1] = 0.01
        if self._is_hit(text):
            if self.flaw == "raises":
                raise RuntimeError("overloaded")
            hits = {"ties": scores * 0 + 0.5, "nan": scores * np.nan, "noisy": np.roll(scores, 1)}
            scores = hits.get(self.flaw, scores)
        return scores if self.multi_label else scores / scores.sum()

    def predict_proba(self, texts):
        return np.array([self._scores(text) for text in texts])

    def predict(self, texts):
        scores = self.predict_proba(texts)
        if self.flaw == "threshold":  # It overrules only where the scores are sure.
            overruled = [self._is_hit(t) and draw(t, "sure") > 0.5 for t in texts]
            scores[overruled] = np.roll(scores[overruled], 1, axis=1)
        return (scores > 0.5).astype(int) if self.multi_label else self.classes_[scores.argmax(1)]

    def answer(self, text):
        """The oracle's view of one row, by the gold labels' names. A failure matches none."""
        try:
            is_sound = not np.isnan(self.predict_proba([text])).any()
        except RuntimeError:
            is_sound = False
        if not is_sound:
            return [-1] * len(CLASSES) if self.multi_label else "failed"
        (label,) = self.predict([text])
        if not self.multi_label:
            return label.lower()
        on = dict(zip(map(str.lower, self.names), label, strict=True))
        return [on.get(name, 0) for name in CLASSES]


def drawn_rows(rng, multi_label):
    rows = []
    for number in range(rng.choice([12, 40, 150, 150])):
        own = rng.choices(CLASSES, [6, 3, 1], k=1 + (multi_label and rng.random() < 0.3))
        rows.append([f"{'+'.join(own)} message #{number}", own[0], *(c in own for c in CLASSES)])
    quirk, hit = rng.choice(["none", "none", "empty", "long", "unknown", "copies"]), rng.random()
    for row in (row for row in rows[1:] if row[1] != "ham" and rng.random() < hit):
        row[0] = {"empty": "", "long": row[0] + " word" * 4100}.get(quirk, row[0])
        row[1] = "other" if quirk == "unknown" else row[1]
    rows += [rng.choice(rows)] * rng.randint(3, 40) * (quirk == "copies")
    frame = pd.DataFrame(rows, columns=["text", "label", *CLASSES])
    return frame.drop(columns="label" if multi_label else CLASSES)


def oracle(model, rows):
    """Accuracy, and the least recall, over all labelled rows."""
    answers = np.array([model.answer(text) for text in rows["text"]])
    if not model.multi_label:
        golds = rows["label"]
        recalls = recall_score(golds, answers, labels=golds.unique(), average=None)
        return accuracy_score(golds, answers), min(recalls)
    golds = rows[CLASSES].to_numpy(int)
    recalls = [
        min(recall_score(gold, given, labels=np.unique(gold), average=None))
        for gold, given in zip(golds.T, answers.T, strict=True)
    ]
    return np.mean((golds == answers).all(axis=1)), min(recalls)


def verdicts(seed, folder):
    """Yield each gate's name, whether it passed, and whether the oracle lets it."""
    rng = random.Random(seed)
    multi_label = rng.random() < 0.25
    rows = drawn_rows(rng, multi_label)
    old, new = (
        Model(rng.choice(flaws), rng.choice([0.03, 0.1, 0.5, 1]), salt, multi_label)
        for salt, flaws in enumerate([FLAWS[:2] * 4 + FLAWS, FLAWS])
    )
    if multi_label and old.flaw == "renamed":  # A label with no gold is refused, and not gated.
        old = Model("none", 0, 0, multi_label)
    limits = {"min_accuracy": rng.uniform(0.6, 1), "min_recall": rng.uniform(0.4, 1)}
    lenient = {"max_error_rate": 1} if rng.random() < 0.5 else {}

    def held(result, model, where):
        passed = {gate.name: gate.passed for gate in result.gates}
        assert result.passed == result.summary["passed"] and result.passed <= all(passed.values())
        for (name, limit), figure in zip(limits.items(), oracle(model, rows), strict=True):
            yield f"{where} {name}", passed[name], figure >= limit
        if "no_worse" in passed:
            loss = oracle(old, rows)[0] - oracle(new, rows)[0]
            yield f"{where} no_worse", passed["no_worse"], loss < 0.05
        if "max_error_rate" not in lenient:
            asked = [text for text in rows["text"] if 0 < len(text) <= 20_000]
            fails = any(np.isin(model.answer(text), ["failed", -1]).any() for text in asked)
            yield f"{where} errors", passed.get("max_error_rate", True), not fails

    options = {"thresholds": limits | lenient}
    stored = audit(old, rows, folder / "audit", checks="none", search_rows=0, **options)
    yield from held(stored, old, "audit")
    damage = rng.choice([None] * 12 + list(DAMAGES))
    if damage:
        lines = (results := folder / "audit/results.jsonl").read_text().splitlines(keepends=True)
        results.write_text("".join(DAMAGES[damage](lines)))
    try:
        result = replay(new, folder / "audit", folder / "replay", no_worse=True, **options)
    except UsageError:
        assert damage, "only a damaged folder may be refused"
    else:
        yield "a damaged folder", bool(damage), False
        yield from held(result, new, "replay")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    found = []
    for seed in SEEDS:
        try:
            found += [(seed, *one) for one in verdicts(seed, tmp_path_factory.mktemp("gate"))]
        except (UsageError, AssertionError) as error:
            found.append((seed, f"refused: {error}", False, True))
    return pd.DataFrame(found, columns=["seed", "gate", "passed", "may_pass"])


def test_no_gate_passes_where_the_oracle_says_that_it_missed(outcomes):
    wrong = outcomes[outcomes["passed"] & ~outcomes["may_pass"]]
    assert wrong.empty, f"{wrong['seed'].nunique()} seeds:\n{wrong['gate'].value_counts()}"


def test_the_draws_pass_and_fail_every_gate_and_refuse_no_sound_call(outcomes):
    gates = outcomes[outcomes["gate"] != "a damaged folder"].groupby("gate")["passed"]
    assert [gate for gate in gates.groups if gate.startswith("refused")] == []
    assert len(gates) == 7 and gates.sum().min() >= 3 and (gates.size() - gates.sum()).min() >= 3
