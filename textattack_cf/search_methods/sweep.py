"""Turning a text clause by clause, with the reader for a guide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.search_methods.awkwardness import awkwardness
from textattack_cf.search_methods.space import EditSpace
from textattack_cf.text.clauses import Clause, clauses, joined_by_and, without
from textattack_cf.text.edited_text import indices_of
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.ratings import mirrored_ratings

# In the reader's log-odds for the old label.
_LEANS, _CARRIES, _STRONG = 0.5, 1.2, 2.4
# What may be left of the old verdict, as a share of the new one, at each try.
_LEFT_OVER = (0.08, 0.0)
_TRIED_A_CLAUSE = 4
_BROKEN = 4.5  # the jolt of an edit

_Change = tuple[Edit, ...]


class Sweep:
    """Makes the safe edits of `reversals`, those with a promise above zero, in every clause that
    leans to the old label. Then it repairs the clauses that still carry it, the worst first.

    It asks the reader about clauses, which is cheap, and the classifier nothing.
    """

    def __init__(
        self,
        space: EditSpace,
        goal: Contrast,
        reversals: Transformation,
        fluency: FluencyModel | None,
    ) -> None:
        self._space, self._goal, self._reversals, self._fluency = space, goal, reversals, fluency
        ((self._field, self._line),) = space.fields.items()
        self._clauses = clauses(self._field, self._line)
        self._made: dict[Clause, _Change] = dict.fromkeys(self._clauses, ())
        self._offers: dict[Clause, list[tuple[float, _Change]]] = {}
        self._text = space.original

    def versions(self) -> Iterator[AttackedText]:
        """The text, turned more thoroughly each time."""
        leaning = [
            clause
            for clause in self._in_time(self._clauses)
            # Readers make little of a number.
            if self._support(clause) > _LEANS or any(mirrored_ratings(self._field, clause.text))
        ]
        self._propose(leaning)
        # The strongest first, in case the cap does not allow them all.
        for clause in self._in_time(sorted(leaning, key=self._support, reverse=True)):
            for promise, change in self._offers[clause]:
                joined = self._joined(clause, change)
                is_new = joined and not self._repeats(clause, change)
                if promise > 0 and is_new and self._is_grammatical(change):
                    self._make(clause, joined)
        unrepaired = sorted(self._in_time(leaning), key=self._support)
        for share in _LEFT_OVER:
            while unrepaired and self._goal.seconds_left > 0 and self._left_over() > share:
                self._repair(unrepaired.pop())
            self._mend_connectives()
            yield self._text

    def _in_time(self, found: Sequence[Clause]) -> Iterator[Clause]:
        return (clause for clause in found if self._goal.seconds_left > 0)

    def _propose(self, found: Sequence[Clause]) -> None:
        space = self._space
        words = [w for w in space.open_words(space.original) if any(c.holds(w) for c in found)]
        texts = self._reversals(space.original, indices_to_modify=indices_of(space.original, words))
        offers = [(text.attack_attrs.get("promise", -1.0), space.edits(text)) for text in texts]
        offers.sort(key=lambda offer: (-offer[0], offer[1]))
        for clause in found:
            self._offers[clause] = [
                (promise, change)
                for promise, change in offers
                if change and clause.holds(change[-1])
            ]

    def _repair(self, clause: Clause) -> None:
        """By one more edit if that turns the clause, or else by dropping it."""
        if (support := self._support(clause)) < _CARRIES:
            return
        changes = [change for _, change in self._offers[clause] if self._joined(clause, change)]
        for change in changes[:_TRIED_A_CLAUSE]:
            joined = self._joined(clause, change)
            turns = self._support(clause, joined) < -_LEANS
            if turns and self._is_grammatical(change) and self._make(clause, joined):
                return
        others = [other for other in self._clauses if other != clause]
        if support > _STRONG and any(map(self._wording, others)):
            deletion = without(clause, self._line)
            self._make(clause, (deletion,) if deletion else ())

    def _mend_connectives(self) -> None:
        for first, second in pairwise(self._in_time(self._clauses)):
            edit = joined_by_and(second)
            one_turned = bool(self._made[first]) != bool(self._made[second])
            if edit and one_turned and max(self._support(first), self._support(second)) < -_LEANS:
                self._make(second, self._joined(second, (edit,)))

    def _left_over(self) -> float:
        supports = [self._support(clause) for clause in self._clauses]
        old = sum(max(support - _CARRIES, 0) for support in supports)
        return old / (sum(max(-support - _LEANS, 0) for support in supports) + 1e-6)

    def _is_grammatical(self, change: _Change) -> bool:
        """Whether the words after it still follow, as they do not in "it loses you over"."""
        # A low mark out of ten surprises a language model, and breaks nothing.
        if self._fluency is None or all(edit.text[:1].isdigit() for edit in change):
            return True
        fields = self._space.fields
        return awkwardness(self._fluency, fields, [apply(fields, change)])[0].jolt < _BROKEN

    def _repeats(self, clause: Clause, change: _Change) -> bool:
        """Whether it would make "dull and dull"."""
        made = {edit.text.strip() for edit in self._made[clause]}
        return len(change) == 1 and change[0].text.strip() in made - {""}

    def _joined(self, clause: Clause, change: _Change) -> _Change:
        """The clause's edits with more, or nothing if they would meet."""
        made = self._made[clause]
        return () if any(a.collides(b) for a in made for b in change) else made + change

    def _make(self, clause: Clause, change: _Change) -> bool:
        """Set a clause's edits, if the constraints allow."""
        others = [edit for other, made in self._made.items() if other != clause for edit in made]
        if not change or any(a.collides(b) for a in others for b in change):
            return False
        fields = apply(self._space.fields, [*others, *change])
        allowed = self._space.constrain(self._space.original, [(fields, self._reversals)])
        if allowed:
            self._made[clause], self._text = change, allowed[0]
        return bool(allowed)

    def _wording(self, clause: Clause, change: _Change | None = None) -> str:
        edited = apply(self._space.fields, change or self._made[clause])[self._field]
        return edited[clause.start : max(clause.end + len(edited) - len(self._line), 0)].strip()

    def _support(self, clause: Clause, change: _Change | None = None) -> float:
        wording = self._wording(clause, change)
        return self._goal.support([wording])[0] if any(map(str.isalnum, wording)) else 0.0
