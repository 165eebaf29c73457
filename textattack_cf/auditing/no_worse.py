"""`--no-worse`: a non-inferiority test of a new model against the stored one, on paired rows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from textattack_cf.auditing.evidence.statistics import loss_upper_bound, sign_test_p_value
from textattack_cf.auditing.findings import DATA_KINDS, REPAIRABLE, listed, plural, split_names
from textattack_cf.auditing.gates import DEFAULT_TOLERANCE, MEASURES, Gate
from textattack_cf.auditing.metrics import Grade, Gradebook
from textattack_cf.auditing.stored_audit import Retest
from textattack_cf.errors import UsageError, unknown

_MIN_ACCURACY_LOSS, _MIN_MACRO_F1_LOSS, _MIN_SUBSET_LOSS = 0.005, 0.02, 0.05
"""Smaller losses are never called worse, because any retraining moves the figures a little."""
_ALPHA = 0.025
"""The significance level. It is half of 5%, as an equal model may also end as "cannot tell"."""
_LOST_CLASS_ROWS = 3
"""The stored model must have predicted a class this often for it to count as lost."""
_PERMUTATIONS = 400
"""The number of random draws in the permutation test of macro F1."""
_MAX_ROWS_ADVISED = 10**6

Pair = tuple[Grade, Grade]
"""A row under the stored model and under the new one, with the same gold label."""


class _Test(NamedTuple):
    """A one-sided test that one measure has got worse."""

    what: str
    before: float
    now: float
    is_large: bool
    p_value: float
    min_p_value: float
    """The p-value that it would have had, had every change been for the worse."""

    def __str__(self) -> str:
        return f"{self.what} went from {self.before:.1%} to {self.now:.1%}"


@dataclass(frozen=True)
class NoWorse:
    """The measures that must not be worse, and the loss of accuracy that must be ruled out."""

    measures: Sequence[str] = MEASURES
    tolerance: float = DEFAULT_TOLERANCE

    @classmethod
    def of(cls, asked: bool | str | Iterable[str] | None, tolerance: Any) -> NoWorse | None:
        """Check the keywords `no_worse` and `tolerance`. Returns None if no test is asked for."""
        if not (asked or isinstance(asked, Iterable)):
            if tolerance is not None:
                raise UsageError("`tolerance=` goes with `no_worse=`.")
            return None
        measures = split_names(asked) if isinstance(asked, Iterable) else ["all"]
        if stray := [name for name in measures or [""] if name not in (*MEASURES, "all")]:
            raise unknown("measure", stray[0], [*MEASURES, "all"])
        tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
        if not isinstance(tolerance, int | float) or not 0 < tolerance < 1:
            raise UsageError(f"`tolerance=` is a share between 0 and 1, and not {tolerance!r}.")
        return cls(MEASURES if "all" in measures else measures, tolerance)

    def gate(
        self, before: Sequence[Gradebook], now: Sequence[Gradebook], retests: Sequence[Retest]
    ) -> Gate:
        """Compare the two models, and return a gate that is "worse", "no_worse" or "cannot_tell".

        `before` and `now` have a gradebook for each label of a multi-label model, and otherwise
        one.
        """
        by_label = [_pairs(old, new) for old, new in zip(before, now, strict=True)]
        rows = _pairs(Gradebook.joint(before), Gradebook.joint(now))
        findings = {
            number: retest
            for number, retest in enumerate(retests, start=1)
            if retest.finding.kind not in DATA_KINDS and not retest.finding.accepted
        }
        tests = [_error_test("the error rate", rows, self._min_accuracy_loss)]
        if "macro_f1" in self.measures:
            tests.append(_macro_f1_test(by_label, now))
        if "classes" in self.measures:
            tests += _class_tests(by_label)
        if "slices" in self.measures:
            tests += _slice_tests(rows, findings)
        if "findings" in self.measures:
            tests += _finding_tests(findings)
        worse = [str(test) for test in _significant(tests) if test.is_large]
        if lost := lost_classes(before, now):
            worse.insert(0, f"it never gives {listed(lost)}")
        loss = _Loss.of(rows)
        undecided = None if worse else self._why_undecided(loss, tests, findings)
        details = {
            "verdict": "worse" if worse else "cannot_tell" if undecided else "no_worse",
            "measures": list(self.measures),
            "tolerance": self.tolerance,
            "texts": loss.texts,
            "loss_bound": loss.bound(),
            "rows_needed": self._texts_needed(loss) if undecided else None,
        }
        if worse:
            more = f"; and {len(worse) - 4} more" if len(worse) > 4 else ""
            words = f"Worse than the stored audit: {'; '.join(worse[:4])}{more}"
            return Gate.of_outcome("no_worse", "found", words, **details)
        if undecided:
            words = f"Cannot tell whether the model is worse: {undecided}"
            return Gate.of_outcome("no_worse", "not_run", words, **details)
        words = f"No worse than the stored audit: a loss of {self._points} of accuracy is ruled out"
        return Gate.of_outcome("no_worse", "passed", words, **details)

    @property
    def _min_accuracy_loss(self) -> float:
        """The least loss of accuracy that is worse. The tolerance holds whatever the measures."""
        return min(self.tolerance, _MIN_ACCURACY_LOSS if "accuracy" in self.measures else 1)

    @property
    def _points(self) -> str:
        return f"{100 * self.tolerance:g} {plural('point', 100 * self.tolerance)}"

    def _why_undecided(
        self, loss: _Loss, tests: list[_Test], findings: dict[int, Retest]
    ) -> str | None:
        """Say why a model that is not shown to be worse is not shown to be as good."""
        if loss.bound() >= self.tolerance:
            needed = self._texts_needed(loss)
            unseen = f", of which {loss.unseen:,} were not graded" if loss.unseen else ""
            return (
                f"{loss.texts:,} different labelled texts{unseen} leave room for a loss of "
                f"{100 * loss.bound():.1f} points of accuracy, and the tolerance is {self._points}"
            ) + (f". It would take about {needed:,} such rows" if needed else "")
        if loss.over_all_rows >= self.tolerance - 1e-9:
            return (
                f"accuracy fell by {100 * loss.over_all_rows:.1f} points, but on copies of too few "
                "texts. It would take more rows that differ"
            )
        for test in tests:
            if test.what == "macro F1" and test.before - test.now >= self.tolerance:
                return f"{test}, which may be chance. It would take more rows of the rare classes"
        for number, (finding, measured) in findings.items():
            if not measured and "findings" in self.measures and finding.kind in REPAIRABLE:
                return f"finding {number} could not be tested"
        return None

    def _texts_needed(self, loss: _Loss) -> int | None:
        """Estimate how many texts would settle it, if they broke and were fixed at these rates."""
        if loss.bound() < self.tolerance:
            return None
        texts = loss.texts
        is_large = (loss.broken - loss.fixed) / loss.texts >= self._min_accuracy_loss
        while texts < _MAX_ROWS_ADVISED:
            texts += 1 + texts // 20
            scale = texts / loss.texts
            chance = sign_test_p_value(round(loss.broken * scale), round(loss.fixed * scale))
            is_worse = is_large and chance < _ALPHA / len(MEASURES)
            if is_worse or loss.bound(scale) < self.tolerance:
                return texts
        return None


def lost_classes(before: Sequence[Gradebook], now: Sequence[Gradebook]) -> list[str]:
    """Return the classes that the stored model gave to a few rows, and the new one never gives."""
    lost = []
    for old, new in zip(before, now, strict=True):
        given = Counter(grade.label for grade in old.grades if grade.label)
        right = {was.label for was, row in _pairs(old, new) if was.label == row.gold}
        right = right - {grade.label for grade in new.grades}
        lost += [name for name in given if given[name] >= _LOST_CLASS_ROWS and name in right]
    return lost


class _Loss(NamedTuple):
    """How many different texts the new model has broken and fixed."""

    texts: int
    broken: int
    fixed: int
    unseen: int
    """Texts that are wrong now, and could have been right before for all that is known."""
    over_all_rows: float
    """The fall in accuracy with every copy counted."""

    @classmethod
    def of(cls, rows: Sequence[Pair]) -> _Loss:
        changes = _changes_by_text(rows)
        unseen = {
            new.text
            for old, new in rows
            if old.is_wrong and new.is_wrong and _may_hide_a_change(old, new)
        }
        fall = np.mean([new.is_wrong - old.is_wrong for old, new in rows])
        broken, fixed = int((changes > 0).sum()), int((changes < 0).sum())
        return cls(len(changes), broken, fixed, len(unseen), float(fall))

    def bound(self, scale: float = 1) -> float:
        """Return an upper bound on the loss of accuracy, with `scale` times as many texts."""
        broken = min(self.broken + self.unseen, self.texts - self.fixed)
        return loss_upper_bound(broken * scale, self.fixed * scale, self.texts * scale)


def _pairs(before: Gradebook, now: Gradebook) -> list[Pair]:
    """Pair the labelled rows. A row that the stored model skipped counts as unchanged."""
    pairs = []
    for old, new in zip(before.grades, now.grades, strict=True):
        if new.gold:
            label = new.label if old.problem == "skipped" else old.label
            pairs.append((old._replace(gold=new.gold, label=label), new))
    return pairs


def _may_hide_a_change(old: Grade, new: Grade) -> bool:
    """Test whether a row counts as wrong under both models only because it was not graded."""
    if old.problem in ("skipped", "unreadable"):
        return True
    return new.problem == "unknown_label" and old.label != new.label


def _changes_by_text(rows: Iterable[Pair]) -> np.ndarray:
    """Return how many more errors each text has now. Its copies are one observation."""
    changes = Counter[str]()
    for old, new in rows:
        changes[new.text] += new.is_wrong - old.is_wrong
    return np.array(list(changes.values()))


def _sign_test(what: str, before: float, now: float, changes: np.ndarray, min_loss: float) -> _Test:
    worse, better = int((changes > 0).sum()), int((changes < 0).sum())
    p_value = sign_test_p_value(worse, better)
    return _Test(what, before, now, now - before >= min_loss, p_value, 0.5 ** (worse + better))


def _error_test(what: str, rows: Sequence[Pair], min_loss: float) -> _Test:
    """Test whether the error rate of some rows has risen."""
    before, now = np.mean([[old.is_wrong, new.is_wrong] for old, new in rows], axis=0)
    return _sign_test(what, before, now, _changes_by_text(rows), min_loss)


def _class_tests(by_label: Sequence[Sequence[Pair]]) -> Iterator[_Test]:
    """Test each class's error rate."""
    by_class = defaultdict[str | None, list[Pair]](list)
    for pair in (pair for rows in by_label for pair in rows):
        by_class[pair[1].gold].append(pair)
    for name, rows in by_class.items():
        yield _error_test(f"misses of “{name}”", rows, _MIN_SUBSET_LOSS)


def _slice_tests(rows: Sequence[Pair], findings: dict[int, Retest]) -> Iterator[_Test]:
    """Test the error rate in the rows of each stored slice or blind spot."""
    for number, (finding, _) in findings.items():
        if finding.kind in REPAIRABLE or finding.kind == "weak_class":
            continue
        if own := [pair for pair in rows if str(pair[1].row) in finding.details["trials"]]:
            yield _error_test(f"misses in the rows of finding {number}", own, _MIN_SUBSET_LOSS)


def _finding_tests(findings: dict[int, Retest]) -> Iterator[_Test]:
    """Test the rate of each stored finding that rests on edited texts.

    All of a finding's texts depend on the same few weights, so its rate must grow by half to count.
    """
    for number, (finding, measured) in findings.items():
        if not measured or finding.kind not in REPAIRABLE:
            continue
        # An earlier release stored the rate alone.
        then = finding.details.get("trials") or dict.fromkeys(measured.trials, finding.rate.share)
        if pairs := [(then[key], now) for key, now in measured.trials.items() if key in then]:
            before, now = np.array(pairs, dtype=float).T
            min_loss = max(_MIN_SUBSET_LOSS, min(before.mean(), 1 - before.mean()) / 2)
            yield _sign_test(f"finding {number}", before.mean(), now.mean(), now - before, min_loss)


def _macro_f1_test(by_label: Sequence[Sequence[Pair]], gradebooks: Sequence[Gradebook]) -> _Test:
    """Test macro F1 by permutation: the two models' answers are swapped on random texts."""
    rows = [pair for own in by_label for pair in own]
    # Of several labels, each counts by its presence alone.
    absent = {gradebook.classes[0] for gradebook in gradebooks} if len(gradebooks) > 1 else set()
    names = {name for pair in rows for grade in pair for name in (grade.gold, grade.label)}
    columns = dict(zip(sorted(filter(None, names - absent)), count(1)))  # 0 is for all the rest.
    gold, old, new = np.array(
        [[columns.get(name or "", 0) for name in (b.gold, a.label, b.label)] for a, b in rows]
    ).T

    def macro_f1(given: np.ndarray) -> float:
        right = np.bincount(gold[gold == given], minlength=len(columns) + 1)[1:]
        sizes = np.bincount(np.r_[gold, given], minlength=len(columns) + 1)[1:]
        return float((2 * right / sizes.clip(1)).sum() / max(np.count_nonzero(sizes), 1))

    def gain(is_swapped: np.ndarray) -> float:
        moved = is_swapped * (new - old)
        return macro_f1(new - moved) - macro_f1(old + moved)

    # Copies of a text are swapped together, so there is one coin for each text that changed.
    changed = dict(zip(dict.fromkeys(b.text for a, b in rows if a.label != b.label), count()))
    coin_of_row = np.array([changed.get(b.text, 0) for _, b in rows])
    tosses = np.random.default_rng(0).integers(2, size=(_PERMUTATIONS, len(changed) or 1))
    spread = np.sqrt(np.mean([gain(toss[coin_of_row]) ** 2 for toss in tosses]))
    before, now, min_p_value = macro_f1(old), macro_f1(new), 0.5 ** len(changed)
    p_value = max(float(special.ndtr((now - before) / spread)), min_p_value) if spread else 1
    return _Test("macro F1", before, now, before - now >= _MIN_MACRO_F1_LOSS, p_value, min_p_value)


def _significant(tests: Sequence[_Test]) -> list[_Test]:
    """Return the significant tests, under Tarone's correction for multiple testing.

    That is Bonferroni's correction, without the tests that have too few changes to be significant.
    """
    divisor = next(
        divisor
        for divisor in count(1)
        if sum(test.min_p_value <= _ALPHA / divisor for test in tests) <= divisor
    )
    return [test for test in tests if test.p_value <= _ALPHA / divisor]
