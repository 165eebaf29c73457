"""One row's search space: every way in which a search touches TextAttack."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from textattack.goal_function_results import GoalFunctionResult, GoalFunctionResultStatus
from textattack.search_methods import SearchMethod
from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.metrics.measures import joined, similarity
from textattack_cf.text import edited_text
from textattack_cf.text.edited_text import Candidate, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields, Word, whole_words

Result: TypeAlias = GoalFunctionResult


def flips(result: Result) -> bool:
    return bool(result.goal_status == GoalFunctionResultStatus.SUCCEEDED)


class EditSpace:
    """Proposes, constrains and evaluates texts, and remembers the nearest miss."""

    def __init__(self, search: SearchMethod, initial: Result) -> None:
        self._search = search
        self.goal = search.goal_function
        self.initial = self.nearest_miss = initial
        self.original: AttackedText = initial.attacked_text
        self.fields = fields_of(self.original)
        self.proposed = False
        """Whether any edit has passed the constraints."""
        self.evaluated = 0
        self.used_places: list[Edit] = []
        self.used_words: set[str] = set()
        """What earlier counterfactuals took, and a further one must leave alone."""
        self._edits: dict[tuple[str, ...], tuple[Edit, ...]] = {}
        self._fluency_cost: dict[Edit, float] = {}

    @property
    def queries_left(self) -> float:
        if isinstance(self.goal, LabelFlip):
            return self.goal.session.queries_left
        return float(self.goal.query_budget - self.goal.num_queries)

    def edits(self, text: AttackedText) -> tuple[Edit, ...]:
        fields = fields_of(text)
        if (key := tuple(fields.values())) not in self._edits:
            self._edits[key] = diff(self.fields, fields)
        return self._edits[key]

    def fluency_cost(self, text: AttackedText) -> float:
        """The sum over a text's edits of the `fluency_cost` that each was proposed with, if any."""
        edits = self.edits(text)
        if isinstance(text, Candidate) and text.fluency_cost is not None:
            new = set(edits) - set(self.edits(text.attack_attrs["previous_attacked_text"]))
            for edit in new:
                self._fluency_cost.setdefault(edit, text.fluency_cost / len(new))
        return sum(self._fluency_cost.get(edit, 0.0) for edit in edits)

    def similarity(self, text: AttackedText) -> float:
        return similarity(joined(self.fields), joined(fields_of(text)))

    def open_words(self, text: AttackedText) -> list[Word]:
        """The words that may be modified, less those that this or an earlier result has edited."""
        allowed = set(self._search.get_indices_to_order(text)[1])
        allowed -= text.attack_attrs["modified_indices"]
        if self.used_places:
            index, moved_to = (
                edited_text.WordIndex(self.original),
                text.attack_attrs["original_index_map"],
            )
            allowed -= {moved_to[i] for edit in self.used_places for i in index.within(*edit[:3])}
        return edited_text.editable_words(text, allowed)

    def propose(
        self, text: AttackedText, words: Iterable[Word] | None, source: Transformation | None = None
    ) -> list[AttackedText]:
        """Candidates at some words, or anywhere, through all constraints.

        They come from the attack's transformation, or from `source` at some of the `open_words`.
        """
        where = {} if words is None else {"indices_to_modify": edited_text.indices_of(text, words)}
        search, original = self._search, self.original
        if source is None:
            candidates = search.get_transformations(text, original_text=original, **where)
        else:
            candidates = search.filter_transformations(source(text, **where), text, original)
        self.proposed = self.proposed or bool(candidates)
        return [candidate for candidate in candidates if self._is_new(candidate)]

    def constrain(
        self, parent: AttackedText, children: Iterable[tuple[Fields, Any]]
    ) -> list[AttackedText]:
        """Of (texts, the transformation behind them), those that both kinds of constraint allow."""
        index, before = edited_text.WordIndex(parent), fields_of(parent)
        allowed = set(self._search.get_indices_to_order(parent)[1])
        texts = []
        for fields, transformation in children:
            if all(index.permits(edit, allowed) for edit in diff(before, fields)):
                texts.append(edited_text.rewritten(parent, fields))
                texts[-1].attack_attrs["last_transformation"] = transformation
        passed = self._search.filter_transformations(texts, parent, original_text=self.original)
        return [text for text in passed if self._is_new(text)]

    def probe(self, texts: Sequence[AttackedText]) -> list[Result]:
        """Results, as far as the budget goes, for texts that need not obey the constraints."""
        if not texts:
            return []
        unverified = {"verify": False} if isinstance(self.goal, LabelFlip) else {}
        return list(self._search.get_goal_results(list(texts), **unverified)[0])

    def evaluate(self, texts: Sequence[AttackedText]) -> list[Result]:
        """Results for candidates. A flip among them is provisional until it is `verified`."""
        results = self.probe(texts)
        self.evaluated += len(results)
        for text in texts:
            if isinstance(text, Candidate) and text.fluency_cost is not None:
                self.fluency_cost(text)  # Noted now, for texts that combine these edits later.
        misses = (result for result in results if not flips(result))
        self.nearest_miss = max((self.nearest_miss, *misses), key=lambda result: result.score)
        return results

    def verified(self, results: Sequence[Result]) -> list[Result]:
        return list(self.goal.verified(results) if isinstance(self.goal, LabelFlip) else results)

    def at_best(self, result: Result) -> Result:
        return self.goal.at_best(result) if isinstance(self.goal, LabelFlip) else result

    def first_verified(self, results: Iterable[Result]) -> Result | None:
        """The first of the provisional flips that the model itself confirms."""
        for result in filter(flips, results):
            (checked,) = self.verified([result])
            if flips(checked):
                return checked
            result.goal_status, result.score = checked.goal_status, checked.score
            self.nearest_miss = max(self.nearest_miss, checked, key=lambda miss: miss.score)
        return None

    def closest_flip(self, results: Iterable[Result]) -> Result | None:
        flipped = filter(flips, results)
        return self.first_verified(
            sorted(flipped, key=lambda flip: (-self.similarity(flip.attacked_text), -flip.score))
        )

    def mark_used(self, result: Result) -> None:
        edits = self.edits(result.attacked_text)
        self.used_places += edits
        self.used_words |= self._signature(edits)

    def _is_new(self, text: AttackedText) -> bool:
        if not self.used_words:
            return True
        edits = self.edits(text)
        return not self._signature(edits) & self.used_words and not any(
            edit.collides(used) for edit in edits for used in self.used_places
        )

    @staticmethod
    def _signature(edits: Iterable[Edit]) -> set[str]:
        """The words that edits put in. An edit that puts in none stands for itself."""
        return {
            name
            for edit in edits
            for name in [word.text.lower() for word in whole_words({"": edit.text})] or [str(edit)]
        }
