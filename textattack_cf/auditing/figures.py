"""The figures of an audit's search for flips: flip rates, common edits and the rows to show."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from textattack_cf.auditing.metrics import GatedRate, Rate
from textattack_cf.metrics import joined, similarity
from textattack_cf.records import Alternative, Explanation, Status
from textattack_cf.text.edits import Edit
from textattack_cf.text.english.identity_terms import is_abuse, names_a_group
from textattack_cf.text.words import Fields, whole_words, word_distance

SHOWN = 8
"""The length of each list on the page. The table below the lists holds every row."""
WITHHELD = "[withheld]"
"""What a page shows in place of new words that may be offensive."""


@dataclass(frozen=True)
class SearchCase:
    """One row's search result, with what the audit went on to learn about it."""

    result: Explanation
    aimed_flip: Alternative | None = None
    """What a further search, aimed at the gold label, found."""
    judge_label: str | None = None
    """The judge's label for the counterfactual."""

    @property
    def searched(self) -> bool:
        """Whether the search ran on this row."""
        return self.result.status in ("flipped", "not_flipped")

    @property
    def misclassified(self) -> bool:
        """Whether the model gives another label than the gold one."""
        labels = self.result.gold_label, self.result.original_label
        return all(labels) and labels[0] != labels[1]

    @property
    def disputed(self) -> bool:
        """Whether the judge disagrees with the model about the counterfactual."""
        return self.judge_label not in (None, self.result.counterfactual_label)

    @property
    def flips(self) -> list[Alternative]:
        """The counterfactual, then its alternatives."""
        result = self.result
        if not result.flipped:
            return []
        first = Alternative(
            result.counterfactual or {},
            result.counterfactual_label or "",
            result.counterfactual_probabilities or {},
            result.edits,
        )
        return [first, *result.alternatives]

    @property
    def correction(self) -> Alternative | None:
        """A flip of a misclassified row that reaches its gold label."""
        gold = self.result.gold_label
        reaching = (flip for flip in self.flips if flip.counterfactual_label == gold)
        return next(reaching, self.aimed_flip) if self.misclassified else None

    @property
    def may_insult(self) -> bool:
        """Whether the search may have written an insult, so that a page withholds its words."""
        return any(
            is_abuse(flip.counterfactual_label) or names_a_group(flip.counterfactual)
            for flip in filter(None, [*self.flips, self.aimed_flip])
        )

    def shown(self, edits: Sequence[Edit]) -> list[Edit]:
        """Return the edits as a page shows them, with possibly offensive words withheld."""
        withheld = self.may_insult
        return [edit._replace(text=WITHHELD) if withheld and edit.text else edit for edit in edits]

    @property
    def word_edits(self) -> int:
        """The size of the flip, or 0 without one."""
        result = self.result
        return edit_size(result.original, result.counterfactual or {}) if result.flipped else 0


Cases = Callable[[], Iterator[SearchCase]]
"""A function that starts a pass over a run's cases, which are never all held in memory."""


def edit_size(original: Fields, edited: Fields) -> int:
    """Return the number of word edits. A flip by punctuation alone counts as one."""
    return max(1, word_distance(original, edited))


def confidence(label: str | None, probabilities: dict[str, float] | None) -> float | None:
    """Return the probability of a label, or None if there is no prediction."""
    return probabilities.get(label) if label and probabilities else None


class Shortlist:
    """Keeps the few cases with the smallest keys. Earlier cases win ties."""

    def __init__(self, key: Callable[[SearchCase], Any], size: int = SHOWN) -> None:
        self.items: list[SearchCase] = []
        self._key, self._size = key, size

    def offer(self, case: SearchCase) -> None:
        """Add a case, and drop the last one if the list is then too long."""
        bisect.insort(self.items, case, key=self._key)
        del self.items[self._size :]


def _simplest(case: SearchCase) -> tuple[int, int]:
    return case.word_edits, len(joined(case.result.original))


def _most_brittle(case: SearchCase) -> tuple[int, float]:
    """Order by fewest edits, and then by the furthest fall in the original label's probability."""
    result = case.result
    before = confidence(result.original_label, result.original_probabilities) or 0
    after = confidence(result.original_label, result.counterfactual_probabilities) or 0
    return case.word_edits, after - before


def _surest_mistake(case: SearchCase) -> tuple[bool, float]:
    sureness = confidence(case.result.original_label, case.result.original_probabilities) or 0
    return case.correction is None, -sureness


def swaps_in(result: Explanation) -> list[tuple[str, str]]:
    """Return each distinct (removed, added) of a flip, in lower case. Either side may be empty."""
    sides = (
        (result.original[edit.field][edit.start : edit.end], edit.text) for edit in result.edits
    )
    swaps = ((old.strip().lower(), new.strip().lower()) for old, new in sides)
    return list(dict.fromkeys(filter(any, swaps))) if result.flipped else []


def _words(text: str) -> list[str]:
    return [word.text for word in whole_words({"text": text.lower()})]


def edited_words(result: Explanation) -> list[str]:
    """Return the words of the original that a flip removes or replaces."""
    # A change of article comes with the word after it, and is not why the label flips.
    return list(
        dict.fromkeys(
            word
            for old, new in swaps_in(result)
            for word in _words(old)
            if word not in _words(new) and not (word in ("a", "an") and old != word)
        )
    )


@dataclass
class Pattern:
    """A word that flips often change or, if it has `added`, a swap that they often make."""

    removed: str
    added: str | None
    flips: int
    rows_with_word: int = 0
    examples: Shortlist = field(default_factory=lambda: Shortlist(_simplest, 1))


class SearchFigures:
    """Counts and shortlists of a search's results, gathered in two passes over the cases.

    `failed_rows` are the rows that the model failed on before the search.
    """

    def __init__(self, cases: Cases, failed_rows: Collection[int] = ()) -> None:
        self._failed_rows = set(failed_rows)
        self.statuses = Counter[str](dict.fromkeys(get_args(Status), 0))
        self.reasons = Counter[tuple[str, str]]()
        self.brittle = Shortlist(_most_brittle)
        self.mistakes = Shortlist(_surest_mistake)
        self.disputes = Shortlist(_most_brittle)
        self._sizes = Counter[int]()
        self._searched_labels = Counter[str | None]()
        self._moves = Counter[tuple[str | None, str | None]]()
        self._counts = Counter[str]()
        self.misclassified, self._similarity = 0, 0.0
        words, swaps = Counter[str](), Counter[tuple[str, str]]()
        for case in cases():
            self._count(case)
            words.update(edited_words(case.result))
            swaps.update([] if case.may_insult else swaps_in(case.result))
        self.words = [Pattern(word, None, flips) for word, flips in words.most_common(SHOWN)]
        self.swaps = [Pattern(*swap, flips) for swap, flips in swaps.most_common(SHOWN)]
        self._find_examples(cases())

    def _count(self, case: SearchCase) -> None:
        result, known = case.result, case.result.original_probabilities or {}
        self.statuses[result.status] += 1
        facts = {
            "untested": result.status == "error"
            or bool(result.settings and result.gold_label and not result.original_label),
            "to_correct": case.misclassified
            and result.status != "skipped"
            and result.gold_label in known,
            "corrected": case.correction is not None,
            "judged": case.judge_label is not None,
            "disputed": case.disputed,
        }
        self._counts.update(name for name, holds in facts.items() if holds)
        if case.searched:
            self._searched_labels[result.original_label] += 1
        if result.flipped:
            self._sizes[case.word_edits] += 1
            self._moves[result.original_label, result.counterfactual_label] += 1
            edited = joined(result.counterfactual or {})
            self._similarity += similarity(joined(result.original), edited)
            self.brittle.offer(case)
        else:
            self.reasons[result.status, result.reason or ""] += 1
        if case.misclassified:
            self.misclassified += 1
            self.mistakes.offer(case)
        if case.disputed:
            self.disputes.offer(case)
        if result.status == "error":
            self._failed_rows.add(result.row)

    def _find_examples(self, cases: Iterator[SearchCase]) -> None:
        """Find an example of each common word and swap, and count the rows with each word."""
        for case in filter(lambda case: case.searched, cases):
            held = set(_words(" ".join(case.result.original.values())))
            edited, swaps = edited_words(case.result), swaps_in(case.result)
            for word in self.words:
                word.rows_with_word += word.removed in held
                if word.removed in edited:
                    word.examples.offer(case)
            for swap in self.swaps:
                if (swap.removed, swap.added) in swaps:
                    swap.examples.offer(case)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.statuses.total()

    @property
    def unsearched(self) -> Rate:
        """The rows that were skipped or that failed, out of all rows."""
        return Rate(self.statuses["skipped"] + self.statuses["error"], self.rows)

    def flip_rate(self, within_edits: int | None = None) -> Rate:
        """Return the flips of at most that many word edits, out of the searched rows."""
        flips = sum(n for size, n in self._sizes.items() if size <= (within_edits or size))
        return Rate(flips, self._searched_labels.total())

    def flip_curve(self, steps: int) -> list[tuple[int, Rate]]:
        """Return the flip rate at 1, 2, ... edits. The last step is always the largest flip."""
        largest = max(self._sizes, default=1)
        sizes = [*range(1, min(largest, steps)), largest]
        return [(size, self.flip_rate(size)) for size in sizes]

    def label_flips(self) -> list[tuple[str | None, str | None, Rate]]:
        """Return each (from, to, rate), where the rate is out of the rows with the first label."""
        return [
            (before, after, Rate(flips, self._searched_labels[before]))
            for (before, after), flips in self._moves.most_common()
        ]

    def rates(self) -> dict[str, Rate]:
        """Return the main rates, by their names in summary.json."""
        counts = self._counts
        return {
            "flip_rate": self.flip_rate(),
            "corrected_rate": Rate(counts["corrected"], counts["to_correct"]),
            "disputed_rate": Rate(counts["disputed"], counts["judged"]),
            "error_rate": Rate(len(self._failed_rows), self.rows),
        }

    def gated_rates(self, within_edits: int | None) -> dict[str, GatedRate]:
        """Return the rates as gates count them, with flips over `within_edits` left out."""
        rates, unjudged = self.rates(), self.statuses["flipped"] - self._counts["judged"]
        return {
            "flip_rate": GatedRate(self.flip_rate(within_edits), self._counts["untested"]),
            "disputed_rate": GatedRate(rates["disputed_rate"], unjudged),
            "error_rate": GatedRate(rates["error_rate"]),
        }

    @property
    def similarity(self) -> float | None:
        """The mean character similarity of a flip to its original."""
        flips = self.statuses["flipped"]
        return self._similarity / flips if flips else None

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as summary.json stores them."""
        return {
            "rows": self.rows,
            "statuses": dict(self.statuses),
            **{name: rate.to_dict() for name, rate in self.rates().items()},
            "similarity": {"mean": self.similarity, "total": self.statuses["flipped"]},
            "flip_rate_by_edits": [
                {"edits": size, **self.flip_rate(size).to_dict()} for size in sorted(self._sizes)
            ],
            "label_flips": [
                {"from": before, "to": after, **rate.to_dict()}
                for before, after, rate in self.label_flips()
            ],
            "words": [
                {"word": word.removed, **Rate(word.flips, word.rows_with_word).to_dict()}
                for word in self.words
            ],
            "swaps": [
                {"from": swap.removed, "to": swap.added}
                | Rate(swap.flips, self.statuses["flipped"]).to_dict()
                for swap in self.swaps
            ],
        }
