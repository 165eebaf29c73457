"""The recipes that swap words in a beam search: HotFlip, and CLOSS with its three ablations."""

from __future__ import annotations

from itertools import islice

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.inputs import open_input
from textattack_cf.models.proposers.closs import RetrainedHead, StockHead
from textattack_cf.options.word_edits import (
    ClossOptions,
    HotFlipOptions,
    LatentClossOptions,
    RetrainedClossOptions,
)
from textattack_cf.recipes.base import Components, CounterfactualRecipe
from textattack_cf.search_methods import AdaptiveBeamSearch, PromiseBeamSearch, ScoredBeamSearch
from textattack_cf.search_methods.scorers import (
    AdaptiveShapleyScorer,
    SaliencyScorer,
    Scorer,
    ShapleyScorer,
)
from textattack_cf.transformations import GradientSwap, LatentSwap, MaskedLMSwap

# The most rows of the option `corpus` that the head is fitted to.
_MAX_CORPUS_ROWS = 5000


class HotFlipCF(CounterfactualRecipe):
    """HotFlip (Ebrahimi et al. 2018) on words, as McAleese & Keane 2024 ran it: `hotflip-cf`.

    The classifier's gradient estimates how much each swap of a word would help, and a beam search
    adds the best swaps until the prediction changes. Nothing checks how the new words read, so the
    edits are few and seldom fluent. It needs gradients. `build` lists the options.

    Example:
        >>> print(HotFlipCF.build(model, beam_width=5).attack("A dull film."))
    """

    options_class = HotFlipOptions

    @staticmethod
    def compose(goal: LabelFlip, options: HotFlipOptions) -> Components:
        """Return gradient swaps, and a beam search over their estimated gains."""
        # A level keeps only `beam_width` texts, so a text's lesser swaps could never be kept.
        # The slack is for those that a constraint rejects.
        swaps = GradientSwap(goal, options.candidates, limit=4 * options.beam_width)
        return swaps, PromiseBeamSearch(options.beam_width)


class Closs(CounterfactualRecipe):
    """The whole of CLOSS (Pope & Fern 2021): `closs`.

    It moves the text's embeddings toward the other class by gradient descent. A language-model
    head, fitted to the classifier's hidden states, reads replacement words from them. Each swap's
    Shapley value is estimated from random sets of swaps, and a beam search combines the best until
    the prediction changes. It needs gradients. `build` lists the options.

    Example:
        >>> print(Closs.build(model, corpus="train.csv").attack("A dull film."))
    """

    options_class = RetrainedClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: RetrainedClossOptions) -> Components:
        """Return swaps read by a retrained head, and a beam search over Shapley values."""
        return _retrained_swap(goal, options), _beam(_shapley_scorer(options), options)


class ClossEO(CounterfactualRecipe):
    """CLOSS without embedding optimisation: `closs-eo`.

    A masked language model proposes replacements for the words that the classifier's gradient finds
    most salient. Each swap's Shapley value is estimated from sets of swaps, and a beam search
    combines the best until the prediction changes. With `adaptive=False`, this is the CLOSS that
    McAleese & Keane 2024 compare. It needs gradients. `build` lists the options.

    Example:
        >>> print(ClossEO.build(model, adaptive=False).attack("A dull film."))
    """

    options_class = ClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: ClossOptions) -> Components:
        """Return a masked language model's swaps, and a beam search over Shapley values."""
        goal.model.white_box()  # Refuses a classifier without gradients.
        swaps = MaskedLMSwap(options.masked_lm, options.candidates)
        return swaps, _beam(_shapley_scorer(options), options)


class ClossRTL(CounterfactualRecipe):
    """CLOSS without retraining the language-model head: `closs-rtl`.

    As in `Closs`, the text's embeddings are moved toward the other class, and a beam search
    combines the swaps with the best Shapley values. But the words are read by the pretrained masked
    language model from which the classifier was fine-tuned. `build` lists the options.

    Example:
        >>> print(ClossRTL.build(model).attack("A dull film."))
    """

    options_class = LatentClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: LatentClossOptions) -> Components:
        """Return swaps read by the pretrained head, and a beam search over Shapley values."""
        head = StockHead(goal.model.white_box(), options.masked_lm)
        return _latent_swap(goal, head, options), _beam(_shapley_scorer(options), options)


class ClossSV(CounterfactualRecipe):
    """CLOSS without Shapley values: `closs-sv`.

    As in `Closs`, a fitted head reads replacement words from embeddings that have been moved toward
    the other class. But the beam search ranks a swap by how salient its old word is, which takes no
    queries. `build` lists the options.

    Example:
        >>> print(ClossSV.build(model, corpus="train.csv").attack("A dull film."))
    """

    options_class = RetrainedClossOptions

    @staticmethod
    def compose(goal: LabelFlip, options: RetrainedClossOptions) -> Components:
        """Return swaps read by a retrained head, and a beam search over saliency."""
        return _retrained_swap(goal, options), _beam(SaliencyScorer(), options)


def _retrained_swap(goal: LabelFlip, options: RetrainedClossOptions) -> LatentSwap:
    """Return swaps whose head is fitted to `corpus` now, or else to the run's first rows later."""
    swap = _latent_swap(goal, RetrainedHead(goal.model.white_box(), options.masked_lm), options)
    if options.corpus:
        rows = islice(open_input(options.corpus), _MAX_CORPUS_ROWS)
        swap.prepare([row.fields for row in rows if not row.problem], final=True)
    return swap


def _latent_swap(
    goal: LabelFlip, head: RetrainedHead | StockHead, options: LatentClossOptions
) -> LatentSwap:
    steps = options.candidates  # Each step proposes one replacement for each word.
    return LatentSwap(goal, head, steps, options.learning_rate, options.movement_penalty)


def _shapley_scorer(options: ClossOptions) -> Scorer:
    if options.adaptive:
        return AdaptiveShapleyScorer(options.appearances, options.beam_width, options.seed)
    # A coalition edits half of the places, so this shows each candidate `appearances` times.
    return ShapleyScorer(2 * options.appearances * options.candidates, options.seed)


def _beam(scorer: Scorer, options: ClossOptions) -> ScoredBeamSearch:
    search = AdaptiveBeamSearch if options.adaptive else ScoredBeamSearch
    return search(scorer, options.beam_width, options.keep_share)
