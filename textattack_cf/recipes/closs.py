"""CLOSS (Pope & Fern 2021) and its ablations. Each differs from its neighbour in one component."""

from __future__ import annotations

from itertools import islice

from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.inputs import open_input
from textattack_cf.models.proposers.lm_head import RetrainedHead, StockHead
from textattack_cf.options.swap import ClossOptions, LatentClossOptions, RetrainedClossOptions
from textattack_cf.recipes.base import CounterfactualRecipe
from textattack_cf.search_methods import SaliencyScorer, ScoredBeamSearch, ShapleyScorer
from textattack_cf.search_methods.adaptive_beam import AdaptiveBeamSearch
from textattack_cf.search_methods.scorers import AdaptiveShapleyScorer, Scorer
from textattack_cf.transformations import LatentSwap, MaskedLMSwap

Components = tuple[Transformation, ScoredBeamSearch]

_CORPUS_ROWS = 5000


class ClossEO(CounterfactualRecipe):
    """Without embedding optimisation. With `adaptive=False`, McAleese & Keane 2024's CLOSS."""

    options_class = ClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: ClossOptions) -> Components:
        goal.model.white_box()  # Positions are chosen by gradient.
        return MaskedLMSwap(options.masked_lm, options.candidates), _shapley_beam(options)


class ClossRTL(CounterfactualRecipe):
    """Without the retrained head: the stock masked LM reads the optimised embeddings."""

    options_class = LatentClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: LatentClossOptions) -> Components:
        head = StockHead(goal.model.white_box(), options.masked_lm)
        return _latent_swap(goal, head, options), _shapley_beam(options)


class Closs(CounterfactualRecipe):
    """The whole method: optimised embeddings, a retrained LM head and Shapley values."""

    options_class = RetrainedClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: RetrainedClossOptions) -> Components:
        head = RetrainedHead(goal.model.white_box(), options.masked_lm)
        return _latent_swap(goal, head, options), _shapley_beam(options)


class ClossSV(CounterfactualRecipe):
    """Without Shapley values: edits are ranked by saliency."""

    options_class = RetrainedClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: RetrainedClossOptions) -> Components:
        head = RetrainedHead(goal.model.white_box(), options.masked_lm)
        return _latent_swap(goal, head, options), _beam(SaliencyScorer(), options)


def _latent_swap(
    goal: LabelFlip, head: RetrainedHead | StockHead, options: LatentClossOptions
) -> LatentSwap:
    swap = LatentSwap(
        goal, head, options.candidates, options.learning_rate, options.movement_penalty
    )
    if isinstance(options, RetrainedClossOptions) and options.corpus:
        rows = islice(open_input(options.corpus), _CORPUS_ROWS)
        swap.prepare([row.fields for row in rows if not row.problem], for_good=True)
    return swap


def _shapley_beam(options: ClossOptions) -> ScoredBeamSearch:
    if options.adaptive:
        rounds = AdaptiveShapleyScorer(options.appearances, options.beam_width, options.seed)
        return _beam(rounds, options)
    # A coalition edits half of the places, so this shows each candidate `appearances` times.
    scorer = ShapleyScorer(2 * options.appearances * options.candidates, options.seed)
    return _beam(scorer, options)


def _beam(scorer: Scorer, options: ClossOptions) -> ScoredBeamSearch:
    search = AdaptiveBeamSearch if options.adaptive else ScoredBeamSearch
    return search(scorer, options.beam_width, options.keep_share)
