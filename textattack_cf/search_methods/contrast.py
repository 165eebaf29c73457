"""The search of contrast-flip."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.search_methods.awkwardness import Awkwardness, awkwardness
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.search_methods.sweep import Sweep
from textattack_cf.text.clauses import clauses
from textattack_cf.text.edited_text import fields_of, indices_of, new_text
from textattack_cf.text.words import Word

_STEPS, _BEAM = 3, 2
# Words for the classifier to read at a step, and how many of its favourites go further.
_WORDS_A_STEP, _FEWEST, _WEIGHED, _READ = 1500, 8, 16, 6
_TELLING, _SHORT = 8, 40  # words
# A lead in log-odds past this earns nothing more.
_FIRM = 2.5
# The least that an edit must add to the reader's log-odds.
_NOTICED = 0.5
# What an edit loses, in those log-odds: for its promise, for both signs of awkwardness, and for
# the share of characters changed.
_PROMISE, _LOSS, _JOLT, _DISTANCE = 0.8, 2.0, 0.4, 4.0
_NONSENSE = Awkwardness(1.2, 4.5)


class _Node(NamedTuple):
    result: Result
    cost: float
    """Of all its edits."""
    parent: Result


class ContrastSearch(EditSearch):
    """Sweeps a lone text with `reversals`, and if that is no contrast, adds one edit at a time.

    At each step the classifier sifts the candidates, then `fluency`, and the reader comes last. A
    text that reads much worse than the one before it is dropped, even if it flips. `rewriter` is a
    transformation that is called once for whole rewrites, which go first.
    """

    def __init__(
        self,
        reversals: Transformation | None = None,
        fluency: FluencyModel | None = None,
        rewriter: Transformation | None = None,
    ) -> None:
        super().__init__()
        self.reversals, self.fluency, self.rewriter = reversals, fluency, rewriter

    def find(self, space: EditSpace) -> Result | None:
        if flip := self._rewritten(space):
            return flip
        start = space.initial
        if self.reversals and isinstance(space.goal, Contrast) and len(space.fields) == 1:
            for text in Sweep(space, space.goal, self.reversals, self.fluency).versions():
                if text is not start.attacked_text and (results := space.evaluate([text])):
                    if flip := space.first_verified(results):
                        return flip
                    (start,) = results
        flip = self._step_by_step(space, start)
        if flip or start is space.initial or space.original.num_words > _SHORT:
            return flip
        return self._step_by_step(space, space.initial)

    def _rewritten(self, space: EditSpace) -> Result | None:
        if self.rewriter is None:
            return None
        allowed = indices_of(space.original, space.open_words(space.original))
        rewrites = self.rewriter(space.original, indices_to_modify=allowed)
        versions = ((fields_of(text), self.rewriter) for text in rewrites)
        return space.closest_flip(space.evaluate(space.constrain(space.original, versions)))

    def _step_by_step(self, space: EditSpace, start: Result) -> Result | None:
        beam, seen = [_Node(start, 0.0, start)], {start.attacked_text.text}
        for _ in range(_STEPS):
            steps = [step for node in beam for step in self._steps(space, node, seen, len(beam))]
            steps.sort(key=lambda step: step.cost - _lead(step.result))
            merits = {}
            for step in steps[:_READ] if space.queries_left else ():
                now, before = (
                    _reading(space, of, step.result) for of in (step.result, step.parent)
                )
                # An edit that only the classifier minds would be one that nobody can explain.
                if now > min(before + _NOTICED, _FIRM):
                    merits[step] = min(now, _FIRM) + _lead(step.result) - step.cost
            beam = sorted(merits, key=lambda step: -merits[step])
            if flip := space.first_verified(step.result for step in beam):
                return flip
            del beam[_BEAM:]
        return None

    def _steps(self, space: EditSpace, node: _Node, seen: set[str], shares: int) -> list[_Node]:
        """The best texts that are one edit further."""
        if not space.queries_left:
            return []
        parent, text = node.result, node.result.attacked_text
        found = [new for new in space.propose(text, _places(space, parent)) if new.text not in seen]
        found.sort(key=lambda new: (-_promise(new), new.text))
        found = found[: max(_WORDS_A_STEP // text.num_words // shares, _FEWEST)]
        seen.update(new.text for new in found)

        def cost(new: AttackedText) -> float:
            further = space.similarity(text) - space.similarity(new)
            return node.cost - _PROMISE * _promise(new) + _DISTANCE * further

        steps = [
            _Node(result, cost(result.attacked_text), parent)
            for result in space.evaluate(found)
            if result.score > parent.score or flips(result) or result.score > 0.9
        ]
        steps.sort(key=lambda step: step.cost - _lead(step.result))
        del steps[_WEIGHED // shares :]
        if self.fluency is None:
            return steps
        afters = [fields_of(step.result.attacked_text) for step in steps]
        # In a few words, the mean loss says more of how they are tokenized than of how they read.
        weight = min(text.num_words / _TELLING, 1)
        signs = [
            sign._replace(added_loss=weight * sign.added_loss)
            for sign in awkwardness(self.fluency, fields_of(text), afters)
        ]
        return [
            step._replace(cost=step.cost + _LOSS * max(loss, -0.2) + _JOLT * jolt)
            for step, (loss, jolt) in zip(steps, signs, strict=True)
            if loss < _NONSENSE.added_loss and jolt < _NONSENSE.jolt
        ]

    def extra_repr_keys(self) -> list[str]:
        return ["fluency", "rewriter", *super().extra_repr_keys()]


def _promise(text: AttackedText) -> float:
    return min(float(text.attack_attrs.get("promise", -1.0)), 0.0)


def _odds(probabilities: Sequence[float], result: Result) -> float:
    """The log-odds of the class that `result` aims at."""
    aim = int(np.abs(np.asarray(result.raw_output) - result.score).argmin())
    return float(logit(np.clip(probabilities[aim], 1e-4, 1 - 1e-4)))


def _lead(result: Result) -> float:
    return min(_odds(result.raw_output, result), _FIRM)


def _reading(space: EditSpace, of: Result, aimed: Result) -> float:
    """The reader's log-odds for one text, of the class that another aims at."""
    if not isinstance(space.goal, Contrast):
        return _odds(of.raw_output, aimed)
    return _odds(space.goal.reader.probabilities([fields_of(of.attacked_text)])[0], aimed)


def _places(space: EditSpace, parent: Result) -> list[Word]:
    """The open words; of a long text, those of the clauses furthest from the new label."""
    words, fields = space.open_words(parent.attacked_text), fields_of(parent.attacked_text)
    if len(words) <= _SHORT:
        return words
    parts = [part for field, line in fields.items() for part in clauses(field, line)]
    parts = [part for part in parts if any(map(part.holds, words))]
    results = space.probe([new_text(fields | {part.field: part.text}) for part in parts])
    worst = sorted(zip(parts, results, strict=False), key=lambda pair: pair[1].score)
    return sorted([word for part, _ in worst for word in words if part.holds(word)][:_SHORT])
