"""The search of contrast-flip."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Postfix, Prefix
from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.search_methods.sweep import Sweep
from textattack_cf.text.clauses import clauses
from textattack_cf.text.edited_text import fields_of, indices_of, new_text
from textattack_cf.text.words import Word

_STEPS, _BEAM = 4, 2
# Words for the classifier to read at a step, and how many of its favourites go further.
_WORDS_A_STEP, _FEWEST, _WEIGHED, _READ = 1500, 8, 16, 5
_SHORT = 40  # words
# A lead in log-odds past this earns nothing more.
_FIRM = 2.5
# What an edit loses, in those log-odds: for its promise, for the rise in the fluency model's loss
# a token, and for the share of characters changed.
_PROMISE, _AWKWARDNESS, _DISTANCE = 0.8, 2.5, 4.0
_NONSENSE = 1.0
_CONTEXT = 60  # characters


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
            for text in Sweep(space, space.goal, self.reversals).versions():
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
        beam, seen = [(0.0, start)], {start.attacked_text.text}
        for _ in range(_STEPS):
            steps = [step for node in beam for step in self._steps(space, *node, seen, len(beam))]
            steps.sort(key=lambda step: step[0] - _lead(step[1].raw_output, step[1]))
            merits = {}
            for cost, result in steps[:_READ]:
                merits[cost, result] = _lead(result.raw_output, result) - cost
                if isinstance(space.goal, Contrast) and space.goal.seconds_left > 0:
                    (reading,) = space.goal.reader.probabilities([fields_of(result.attacked_text)])
                    merits[cost, result] += _lead(reading, result)
            beam = sorted(merits, key=lambda step: -merits[step])
            if flip := space.first_verified(result for _, result in beam):
                return flip
            del beam[_BEAM:]
        return None

    def _steps(
        self, space: EditSpace, spent: float, parent: Result, seen: set[str], shares: int
    ) -> list[tuple[float, Result]]:
        """The best texts that are one edit further, each with all that its edits have cost."""
        if not space.queries_left:
            return []
        text = parent.attacked_text
        found = [new for new in space.propose(text, _places(space, parent)) if new.text not in seen]
        found.sort(key=lambda new: (-_promise(new), new.text))
        found = found[: max(_WORDS_A_STEP // text.num_words // shares, _FEWEST)]
        seen.update(new.text for new in found)
        closeness = space.similarity(text)
        steps = [
            (
                spent
                - _PROMISE * _promise(result.attacked_text)
                + _DISTANCE * (closeness - space.similarity(result.attacked_text)),
                result,
            )
            for result in space.evaluate(found)
            if result.score > parent.score or flips(result) or result.score > 0.9
        ]
        steps.sort(key=lambda step: step[0] - _lead(step[1].raw_output, step[1]))
        del steps[_WEIGHED // shares :]
        rises = self._awkwardness(text, [result.attacked_text for _, result in steps])
        return [
            (cost + _AWKWARDNESS * max(rise, -0.2), result)
            for (cost, result), rise in zip(steps, rises, strict=True)
            if rise < _NONSENSE
        ]

    def _awkwardness(self, parent: AttackedText, texts: Sequence[AttackedText]) -> list[float]:
        """How much the loss of a token rises, around each text's edit."""
        if self.fluency is None or not texts:
            return [0.0] * len(texts)
        pairs = [_around_edit(parent, text) for text in texts]
        passages = list(dict.fromkeys(passage for pair in pairs for passage in pair))
        losses = dict(zip(passages, self.fluency.losses(passages), strict=True))
        return [losses[after] - losses[before] for before, after in pairs]

    def extra_repr_keys(self) -> list[str]:
        return ["fluency", "rewriter", *super().extra_repr_keys()]


def _promise(text: AttackedText) -> float:
    return min(float(text.attack_attrs.get("promise", -1.0)), 0.0)


def _lead(probabilities: Sequence[float], result: Result) -> float:
    """In log-odds, of the class that `result` aims at."""
    aim = int(np.abs(np.asarray(result.raw_output) - result.score).argmin())
    chance = min(max(float(probabilities[aim]), 1e-4), 1 - 1e-4)
    return min(math.log(chance / (1 - chance)), _FIRM)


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


def _around_edit(parent: AttackedText, child: AttackedText) -> tuple[str, str]:
    """The edited field before and after, cut down to the edit and its surroundings."""
    lines = zip(fields_of(parent).values(), fields_of(child).values(), strict=True)
    before, after = next((old, new) for old, new in lines if old != new)
    start = max(Prefix.similarity(before, after) - _CONTEXT, 0)
    spared = max(Postfix.similarity(before, after) - _CONTEXT, 0)
    # The line break is there to be the first token, which the fluency model does not score.
    old, new = ("\n" + line[start : len(line) - spared] for line in (before, after))
    return old, new
