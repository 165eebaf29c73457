"""Our searches under TextAttack's own `Attack`, with its transformations and constraints."""

from collections import OrderedDict

import pytest
from textattack import Attack
from textattack.constraints import Constraint
from textattack.constraints.overlap import LevenshteinEditDistance, MaxWordsPerturbed
from textattack.constraints.pre_transformation import (
    InputColumnModification,
    MaxNumWordsModified,
    RepeatModification,
    StopwordModification,
)
from textattack.goal_functions import UntargetedClassification
from textattack.transformations import (
    CompositeTransformation,
    WordDeletion,
    WordSwapNeighboringCharacterSwap,
)
from toys import Lexicon, TableSwap, flipped_text, run

from textattack_cf.constraints import MaxEditRate
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.search_methods import (
    AdaptiveBeamSearch,
    AdaptiveShapleyScorer,
    BestRewrite,
    FluentSearch,
    PromiseBeamSearch,
    SaliencyScorer,
    ScoredBeamSearch,
)
from textattack_cf.transformations.base import RewriteTransformation

SEARCHES = {
    "shapley": lambda: ScoredBeamSearch(keep_share=1),
    "saliency": lambda: ScoredBeamSearch(SaliencyScorer(), keep_share=1),
    "adaptive": lambda: AdaptiveBeamSearch(AdaptiveShapleyScorer(), keep_share=1),
    "promise": PromiseBeamSearch,
    "fluent": FluentSearch,
}
SWAPS = TableSwap({"awful": ["dull", "fine"], "bad": ["slow", "nice"], "plot": ["film", "cast"]})
TWO_EDITS_NEEDED = "awful cast and a bad plot"


@pytest.fixture(params=SEARCHES)
def search(request):
    return SEARCHES[request.param]()


def test_finds_the_only_pair_of_edits_that_flips(search):
    assert flipped_text(run(TWO_EDITS_NEEDED, SWAPS, search)) == "fine cast and a nice plot"


def test_takes_stock_transformations(search):
    assert flipped_text(run("fine but awful", WordDeletion(), search)).strip() == "fine but"
    both = CompositeTransformation([WordSwapNeighboringCharacterSwap(random_one=False), SWAPS])
    assert flipped_text(run("a good film", both, search)) in ("a ogod film", "a godo film")


def test_takes_a_stock_goal_function(search):
    goal = UntargetedClassification(load_classifier(Lexicon()))
    result = Attack(goal, [], SWAPS, search).attack(TWO_EDITS_NEEDED, 0)
    assert flipped_text(result) == "fine cast and a nice plot"


class NeverNice(Constraint):
    def _check_constraint(self, transformed, reference):
        return "nice" not in transformed.words


@pytest.mark.parametrize(
    "constraint",
    [
        MaxWordsPerturbed(max_num_words=1),
        LevenshteinEditDistance(6),
        StopwordModification(["bad"]),
        MaxNumWordsModified(1),
        NeverNice(False),
        MaxEditRate(0.1),
    ],
    ids=lambda constraint: type(constraint).__name__,
)
def test_honours_a_constraint_that_forbids_the_flip(search, constraint):
    result = run(TWO_EDITS_NEEDED, SWAPS, search, [RepeatModification(), constraint])
    assert flipped_text(result) is None
    assert result.perturbed_result.score > result.original_result.score


def test_honours_a_stock_constraint_on_columns(search):
    pair = OrderedDict(first="bad", second="great great awful awful")
    only_second = InputColumnModification(["first", "second"], {"first"})
    assert flipped_text(run(pair, SWAPS, search, [only_second])).startswith("bad\n")


@pytest.mark.parametrize("budget", [1, 2, 50])
def test_budget_holds_against_a_counting_model(search, budget):
    model = Lexicon()
    useless = TableSwap({"awful": [f"word{number}" for number in range(40)]})
    result = run("awful " * 12, useless, search, model=model, query_budget=budget)
    assert len(model.texts) == result.num_queries == budget


def test_further_counterfactuals_use_other_places_then_other_words(search):
    search.num_counterfactuals = 4
    swaps = TableSwap({"film": ["great", "good"], "plot": ["great", "good", "fine"]})
    first = run("film plot", swaps, search).perturbed_result
    texts = [result.attacked_text.words for result in (first, *first.alternatives)]
    new_words = [word for words in texts for word in words if word not in ("film", "plot")]
    assert len(new_words) == len(set(new_words)) == len(texts) >= 2
    assert (texts[0][0] == "film") != (texts[1][0] == "film")


class Rewrites(RewriteTransformation):
    def __init__(self, *texts):
        self.texts = texts

    def rewrite(self, text, indices):
        return [{"text": new} for new in self.texts]


def test_best_rewrite_is_the_closest_that_flips_within_the_cap():
    rewrites = Rewrites("it was a slow film", "it was a good film", "what a great great film")
    assert flipped_text(run("it was a dull film", rewrites, BestRewrite())) == "it was a good film"
    far = Rewrites("what a great great film")
    assert flipped_text(run("it was a dull film", far, BestRewrite(), [MaxEditRate()])) is None


@pytest.mark.parametrize(
    ("margin", "expected"), [(0, "the plot is good and slow"), (0.5, "the plot is good and fine")]
)
def test_pruning_keeps_only_the_edits_that_the_flip_needs(margin, expected):
    rewrite = Rewrites("this story is good and fine")
    result = run("the plot is awful and slow", rewrite, BestRewrite(prune=True), margin=margin)
    assert flipped_text(result) == expected
