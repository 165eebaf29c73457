"""The beam searches of HotFlip (Ebrahimi et al. 2018) and CLOSS (Pope & Fern 2021).

Each level of a beam search adds one edit to the texts that the level before kept.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from textattack.shared import AttackedText

from textattack_cf.goal_functions.importance import importance
from textattack_cf.metrics import joined, similarity
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.combining import Combination, Move, Step, children, evaluated
from textattack_cf.search_methods.scorers import Scorer, ShapleyScorer
from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import editable_words, fields_of, priority_of
from textattack_cf.text.edits import apply
from textattack_cf.text.words import Word, word_count, word_distance

# How often the adaptive search starts again with more moves.
_RETRIES = 3
# On a retry, this many of the best moves are made, and their new words are replaced in turn.
_MOVES_REFINED = 3
# In beam widths: the most children that a level of the adaptive search scores, and how far down
# the ranking of moves it looks for each text.
_BATCHES_PER_LEVEL, _MOVES_PER_NODE = 2, 4


class PromiseBeamSearch(EditSearch):
    """HotFlip's beam search, which ranks texts by the priorities that the transformation gives.

    Each level keeps the texts whose edits have the highest summed priority, and asks the classifier
    about only those. TextAttack's own transformations give no priorities. With one of them, every
    candidate is scored and the best are kept.

    Args:
        beam_width: How many texts each level keeps.

    Example:
        >>> goal, search = LabelFlip(model), PromiseBeamSearch(beam_width=5)
        >>> attack = CounterfactualAttack(goal, [MaxEditRate()], GradientSwap(goal), search)
    """

    def __init__(self, beam_width: int = 15) -> None:
        super().__init__()
        self.beam_width = beam_width

    def find(self, space: EditSpace) -> Result | None:
        """Return the closest flip of the first level that has one."""
        beam = {space.original: 0.0}
        # Each level edits another word, so there are never more levels than words.
        for _ in range(space.original.num_words):
            priorities: dict[AttackedText, float] = {}
            for parent, parent_priority in beam.items():
                for child in space.propose(parent, space.open_words(parent)):
                    total = parent_priority + (priority_of(child) or 0.0)
                    priorities[child] = max(total, priorities.get(child, total))
            ranked = sorted(priorities, key=lambda child: -priorities[child])
            if all(priority_of(child) is not None for child in ranked):
                ranked = ranked[: self.beam_width]
            results = space.evaluate(ranked)
            flip = space.closest_flip(results)
            if flip or not results or not space.queries_left:
                return flip
            best = sorted(results, key=lambda result: -result.score)[: self.beam_width]
            beam = {result.attacked_text: priorities[result.attacked_text] for result in best}
        return None

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["beam_width", *super().extra_repr_keys()]


class ScoredBeamSearch(EditSearch):
    """CLOSS's search: ranks the edits of the most salient words once, then combines the best.

    It ends at the first level that holds a flip, so the result has few edits, but not provably the
    fewest.

    Args:
        scorer: What ranks the edits. By default a `ShapleyScorer`.
        beam_width: How many texts each level keeps, and how many edits it tries on each.
        keep_share: The share of the words, by saliency, that may change. At least two may.

    Example:
        >>> search = ScoredBeamSearch(SaliencyScorer(), beam_width=5)
        >>> attack = CounterfactualAttack(LabelFlip(model), [MaxEditRate()], MaskedLMSwap(), search)
    """

    def __init__(
        self, scorer: Scorer | None = None, beam_width: int = 15, keep_share: float = 0.3
    ) -> None:
        super().__init__()
        self.scorer = scorer or ShapleyScorer()
        self.beam_width, self.keep_share = beam_width, keep_share

    def find(self, space: EditSpace) -> Result | None:
        """Return the closest flip of the first level that has one."""
        saliency = importance(space.goal, space.original, space.open_words(space.original))
        words = sorted(saliency, key=lambda word: -saliency[word])
        keep = max(2, round(self.keep_share * len(words)))
        return self._search(space, {word: saliency[word] for word in words}, keep)

    def _search(self, space: EditSpace, saliency: dict[Word, float], keep: int) -> Result | None:
        """Search the edits of the first `keep` words. `saliency` has the most salient first."""
        kept = dict(islice(saliency.items(), keep))
        moves = _proposed_moves(space, space.original, kept)
        return self._combine(space, self._ranked(space, moves, kept))

    def _ranked(
        self, space: EditSpace, moves: Sequence[Move], saliency: dict[Word, float]
    ) -> list[Move]:
        values = self.scorer(space, moves, saliency) if moves else np.empty(0)
        return [moves[index] for index in np.argsort(-values, kind="stable")]

    def _combine(self, space: EditSpace, moves: Sequence[Move]) -> Result | None:
        """Run the beam search over moves that are ranked with the best first."""
        num_words = max(word_count(space.fields.values()), 1)

        def objective(result: Result) -> float:
            """Return the goal's score, less the share of the words that have changed."""
            changed = word_distance(space.fields, fields_of(result.attacked_text))
            return float(result.score - changed / num_words)

        beam = [Combination(space.original)]
        while beam and space.queries_left:
            flip, misses = self._level(space, beam, moves)
            if flip:
                return flip
            beam = sorted(misses, key=lambda node: -objective(misses[node]))[: self.beam_width]
        return None

    def _level(
        self, space: EditSpace, beam: Sequence[Combination], moves: Sequence[Move]
    ) -> tuple[Result | None, dict[Combination, Result]]:
        """Add each of its best moves to each text. Return the closest flip, and all results."""
        steps = (step for node in beam for step in islice(_steps(node, moves), self.beam_width))
        results = evaluated(space, children(space, steps))
        return space.closest_flip(results.values()), results

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["scorer", "beam_width", "keep_share", *super().extra_repr_keys()]


class AdaptiveBeamSearch(ScoredBeamSearch):
    """A `ScoredBeamSearch` that takes fewer queries, and tries again if it fails.

    A level scores only its most promising texts, and once one flips, only those that are closer to
    the original. A retry adds the edits of the next most salient words, and asks the transformation
    to replace the new words of the best edits so far. This is the CLOSS recipes' default search.

    Args:
        scorer: What ranks the edits. By default a `ShapleyScorer`.
        beam_width: How many texts each level keeps, and how many it scores at a time.
        keep_share: The share of the words, by saliency, that each try adds. It adds at least two.

    Example:
        >>> search = AdaptiveBeamSearch(AdaptiveShapleyScorer())
        >>> attack = CounterfactualAttack(LabelFlip(model), [MaxEditRate()], MaskedLMSwap(), search)
    """

    def _search(self, space: EditSpace, saliency: dict[Word, float], keep: int) -> Result | None:
        words = iter(saliency)
        moves: list[Move] = []
        refined: set[tuple] = set()  # The edits of the moves whose new words have been replaced.
        for _ in range(1 + _RETRIES):
            next_words = list(islice(words, keep))
            new = _proposed_moves(space, space.original, next_words) if next_words else []
            unrefined = (move for move in moves if move.edits not in refined)
            singles = children(space, _steps(Combination(space.original), unrefined))
            for single in islice(singles, _MOVES_REFINED):
                refined.add(single.edits)
                changed = single.text.attack_attrs["modified_indices"]
                new += _proposed_moves(space, single.text, editable_words(single.text, changed))
            distinct = {move.edits: move for move in moves + new}
            if len(distinct) == len(moves):
                break
            moves = self._ranked(space, list(distinct.values()), saliency)
            if (flip := self._combine(space, moves)) or not space.queries_left:
                return flip
        return None

    def _level(
        self, space: EditSpace, beam: Sequence[Combination], moves: Sequence[Move]
    ) -> tuple[Result | None, dict[Combination, Result]]:
        """Score a batch or two of steps, in the order of the text's rank times the move's."""
        width = self.beam_width
        ranked = [
            (node_rank * move_rank, step)
            for node_rank, node in enumerate(beam, 1)
            for move_rank, step in enumerate(
                islice(_steps(node, moves), _MOVES_PER_NODE * width), 1
            )
        ]
        steps = [step for _, step in sorted(ranked, key=lambda pair: pair[0])]
        waiting = children(space, steps[: width * width])
        results: dict[Combination, Result] = {}
        for _ in range(_BATCHES_PER_LEVEL if len(beam) > 1 else 1):
            results |= evaluated(space, islice(waiting, width))
            if flip := space.closest_flip(results.values()):
                to_beat = space.similarity(flip.attacked_text)
                closer = (step for step in steps if _similarity_after(space, step) > to_beat)
                others = evaluated(space, islice(children(space, closer), width))
                return space.closest_flip(others.values()) or flip, results
        return None, results


def _proposed_moves(space: EditSpace, text: AttackedText, words: Iterable[Word]) -> list[Move]:
    """Return the transformation's candidates at `words` of `text`, as edits of the original."""
    candidates = space.propose(text, words)
    return [Move.of(new, edits) for new in candidates if (edits := space.edits(new))]


def _steps(node: Combination, moves: Iterable[Move]) -> Iterator[Step]:
    """Pair `node` with each move that does not overlap its edits."""
    return ((node, move) for move in moves if not move.collides(node.edits))


def _similarity_after(space: EditSpace, step: Step) -> float:
    """Return how similar a step's text would be to the original, without building a candidate."""
    node, move = step
    return similarity(joined(space.fields), joined(apply(space.fields, node.edits + move.edits)))
