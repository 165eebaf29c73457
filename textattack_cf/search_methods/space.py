"""One row's search space, through which a search calls the attack's other three components.

A *flip* is an edited text that meets the goal, and a *miss* is one that does not. Scores may come
from a batch or from the classifier's fast approximation, so a flip is provisional until it has been
*verified*: scored alone by the classifier itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from textattack.goal_function_results import GoalFunctionResult, GoalFunctionResultStatus
from textattack.search_methods import SearchMethod
from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.metrics import joined, similarity
from textattack_cf.text import edited_text
from textattack_cf.text.edited_text import Candidate, WordIndex, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields, Word, whole_words

Result: TypeAlias = GoalFunctionResult


def is_flip(result: Result) -> bool:
    """Test whether a result meets the goal."""
    return bool(result.goal_status == GoalFunctionResultStatus.SUCCEEDED)


class EditSpace:
    """Proposes, constrains, scores and verifies the edited versions of one row.

    Args:
        search: A search method that TextAttack's `Attack` has connected to its other components.
            The goal function may be a `LabelFlip` or one of TextAttack's.
        initial: The goal function's result for the unedited text.
    """

    def __init__(self, search: SearchMethod, initial: Result) -> None:
        self._search = search
        self.goal = search.goal_function
        self.initial = initial
        self.original: AttackedText = initial.attacked_text
        self.fields = fields_of(self.original)
        self.nearest_miss = initial
        """The miss with the highest score so far. It is reported if no flip is found."""
        self.has_proposed = False
        """Whether any edit has passed the constraints."""
        self.num_evaluated = 0
        self.used_places: list[Edit] = []
        """The edits of the row's earlier counterfactuals. A further one must not overlap them."""
        self.used_words: set[str] = set()
        """The words that those put in. A further one must not use them."""
        self._edits: dict[tuple[str, ...], tuple[Edit, ...]] = {}
        self._fluency_cost: dict[Edit, float] = {}

    @property
    def queries_left(self) -> float:
        """How many more texts the classifier may be asked about."""
        if isinstance(self.goal, LabelFlip):
            return self.goal.session.queries_left
        return float(self.goal.query_budget - self.goal.num_queries)

    def edits(self, text: AttackedText) -> tuple[Edit, ...]:
        """Return the edits that turn the original into `text`."""
        fields = fields_of(text)
        if (key := tuple(fields.values())) not in self._edits:
            self._edits[key] = diff(self.fields, fields)
        return self._edits[key]

    def fluency_cost(self, text: AttackedText) -> float:
        """Return the sum of the fluency costs with which the edits of `text` were proposed.

        It also records the cost of the text's newest edit, for later texts that hold that edit.
        """
        edits = self.edits(text)
        if isinstance(text, Candidate) and text.fluency_cost is not None:
            new = set(edits) - set(self.edits(text.attack_attrs["previous_attacked_text"]))
            for edit in new:
                self._fluency_cost.setdefault(edit, text.fluency_cost / len(new))
        return sum(self._fluency_cost.get(edit, 0.0) for edit in edits)

    def similarity(self, text: AttackedText) -> float:
        """Return the Levenshtein similarity of `text` to the original, from 0 to 1."""
        return similarity(joined(self.fields), joined(fields_of(text)))

    def open_words(self, text: AttackedText) -> list[Word]:
        """Return the words that may be edited, less those edited here or in an earlier result."""
        allowed = set(self._search.get_indices_to_order(text)[1])
        allowed -= text.attack_attrs["modified_indices"]
        if self.used_places:
            index, moved_to = WordIndex(self.original), text.attack_attrs["original_index_map"]
            allowed -= {moved_to[i] for edit in self.used_places for i in index.within(*edit[:3])}
        return edited_text.editable_words(text, allowed)

    def propose(
        self, text: AttackedText, words: Iterable[Word] | None, source: Transformation | None = None
    ) -> list[AttackedText]:
        """Return a transformation's edits of `text` that pass the constraints.

        Args:
            text: The original, or a version of it to edit further.
            words: The words at which to edit, or None for all of them.
            source: A transformation to use in place of the attack's. It does not see the
                pre-transformation constraints, so `words` must then be among the `open_words`.
        """
        where = {} if words is None else {"indices_to_modify": edited_text.indices_of(text, words)}
        search, original = self._search, self.original
        if source is None:
            candidates = search.get_transformations(text, original_text=original, **where)
        else:
            candidates = search.filter_transformations(source(text, **where), text, original)
        self.has_proposed = self.has_proposed or bool(candidates)
        return [candidate for candidate in candidates if self._is_unused(candidate)]

    def constrain(
        self, parent: AttackedText, versions: Iterable[tuple[Fields, Any]]
    ) -> list[AttackedText]:
        """Return those texts of the search's own making that all the constraints allow.

        Args:
            parent: The text that they were made from.
            versions: Each text's fields, with the transformation that proposed its edits.
        """
        index, before = WordIndex(parent), fields_of(parent)
        allowed = set(self._search.get_indices_to_order(parent)[1])
        texts = []
        for fields, transformation in versions:
            if all(index.permits(edit, allowed) for edit in diff(before, fields)):
                texts.append(edited_text.rewritten(parent, fields))
                texts[-1].attack_attrs["last_transformation"] = transformation
        passed = self._search.filter_transformations(texts, parent, original_text=self.original)
        return [text for text in passed if self._is_unused(text)]

    def score(self, texts: Sequence[AttackedText]) -> list[Result]:
        """Score any texts, as far as the budget goes. They need not obey the constraints."""
        if not texts:
            return []
        unverified = {"verify": False} if isinstance(self.goal, LabelFlip) else {}
        return list(self._search.get_goal_results(list(texts), **unverified)[0])

    def evaluate(self, texts: Sequence[AttackedText]) -> list[Result]:
        """Score candidates that have passed the constraints, and keep track of the nearest miss."""
        results = self.score(texts)
        self.num_evaluated += len(results)
        for text in texts:
            if isinstance(text, Candidate) and text.fluency_cost is not None:
                self.fluency_cost(text)  # Recorded now, for texts that combine these edits later.
        misses = (result for result in results if not is_flip(result))
        self.nearest_miss = max((self.nearest_miss, *misses), key=lambda result: result.score)
        return results

    def verified(self, results: Sequence[Result]) -> list[Result]:
        """Return `results` as the classifier itself gives them, with each flip scored alone."""
        return list(self.goal.verified(results) if isinstance(self.goal, LabelFlip) else results)

    def first_verified(self, results: Iterable[Result]) -> Result | None:
        """Return the first flip among `results` that the classifier itself confirms."""
        for result in filter(is_flip, results):
            (checked,) = self.verified([result])
            if is_flip(checked):
                return checked
            result.goal_status, result.score = checked.goal_status, checked.score
            self.nearest_miss = max(self.nearest_miss, checked, key=lambda miss: miss.score)
        return None

    def closest_flip(self, results: Iterable[Result]) -> Result | None:
        """Return the confirmed flip among `results` that is most similar to the original."""
        flips = filter(is_flip, results)
        return self.first_verified(
            sorted(flips, key=lambda flip: (-self.similarity(flip.attacked_text), -flip.score))
        )

    def mark_used(self, result: Result) -> None:
        """Keep further counterfactuals away from the places and the new words of `result`."""
        edits = self.edits(result.attacked_text)
        self.used_places += edits
        self.used_words |= _new_words(edits)

    def _is_unused(self, text: AttackedText) -> bool:
        """Test whether `text` shares no new word and no place with an earlier counterfactual."""
        if not self.used_words:
            return True
        edits = self.edits(text)
        overlaps = any(edit.collides(used) for edit in edits for used in self.used_places)
        return not overlaps and not _new_words(edits) & self.used_words


def _new_words(edits: Iterable[Edit]) -> set[str]:
    """Return the words that `edits` put in. An edit that puts in none is listed as itself."""
    found: set[str] = set()
    for edit in edits:
        found |= {word.text.lower() for word in whole_words({"": edit.text})} or {str(edit)}
    return found
