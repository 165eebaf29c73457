import numpy as np
import pytest
from textattack.goal_function_results import GoalFunctionResultStatus as Status
from toys import Lexicon, TableSwap, flipped_text, run

from textattack_cf import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.search_methods import BestRewrite
from textattack_cf.text.edited_text import new_text

THREE_CLASSES = {
    "start": [0.8, 0.1, 0.1],
    "tie": [0.4, 0.4, 0.2],
    "narrow": [0.4, 0.5, 0.1],
    "wide": [0.1, 0.8, 0.1],
    "third": [0.1, 0.2, 0.7],
}


def three_classes(texts):
    return [dict(zip("abc", THREE_CLASSES[text], strict=True)) for text in texts]


def successes(goal, gold=0):
    goal.init_attack_example(new_text({"text": "start"}), gold)
    results, _ = goal.get_results([new_text({"text": text}) for text in THREE_CLASSES])
    return [r.attacked_text.text for r in results if r.goal_status == Status.SUCCEEDED]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["narrow", "wide", "third"]),
        ({"target": "B"}, ["narrow", "wide"]),
        ({"target": 2}, ["third"]),
        ({"margin": 0.3}, ["wide", "third"]),
        ({"target": "b", "margin": 0.75}, []),
    ],
)
def test_success_follows_target_and_margin(settings, expected):
    assert successes(LabelFlip(three_classes, **settings)) == expected


@pytest.mark.parametrize("gold", [1, None, 0.5, np.int64(2)])
def test_gold_labels_play_no_part(gold):
    assert successes(LabelFlip(three_classes), gold) == ["narrow", "wide", "third"]


def test_a_row_that_already_has_the_target_is_skipped():
    result, _ = LabelFlip(three_classes, "a").init_attack_example(new_text({"text": "start"}), 0)
    assert (result.goal_status, result.reason) == (Status.SKIPPED, "The prediction is already a.")


def test_an_unknown_target_lists_the_labels():
    with pytest.raises(UsageError, match="a, b, c"):
        successes(LabelFlip(three_classes, "d"))


def test_queries_are_the_texts_that_the_model_saw():
    model = Lexicon()
    goal = LabelFlip(model)
    goal.init_attack_example(new_text({"text": "bad"}), 0)
    results, _ = goal.get_results([new_text({"text": text}) for text in ["good", "bad", "good"]])
    assert len(results) == 3
    assert model.texts == ["bad", "good"]
    assert goal.num_queries == 2


class Misleading(FunctionClassifier):
    """Its fast path wrongly takes `fad` for a flip."""

    approximate = True

    def __init__(self):
        super().__init__(Lexicon(), "misleading")

    def estimates(self, rows):
        return Lexicon({"fad": 9, "good": 2})([row["text"] for row in rows])


@pytest.mark.parametrize("budget", [None, 3, 4, 5])
@pytest.mark.parametrize("stock", [False, True])
def test_only_the_model_itself_can_confirm_a_flip(stock, budget):
    from textattack.search_methods import GreedySearch

    search = GreedySearch() if stock else BestRewrite()
    swap = TableSwap({"bad": ["fad", "good"]})
    result = run("bad", swap, search, model=Misleading(), query_budget=budget)
    # Four queries: the original, two estimates, and the check that exposes `fad`.
    assert flipped_text(result) == (None if budget == 4 else "good")
    assert result.num_queries <= (budget or 5)


def evaluated(goal, start, texts):
    goal.init_attack_example(new_text({"text": start}), 0)
    return goal.get_results([new_text({"text": text}) for text in texts])


def test_a_flip_from_a_batch_is_checked_alone_for_one_query():
    model = Lexicon()
    goal = LabelFlip(model)
    evaluated(goal, "bad", ["dull", "good", "slow"])
    assert model.texts == ["bad", "dull", "good", "slow", "good"]
    assert goal.num_queries == 5


@pytest.mark.parametrize("place", range(4))
def test_the_end_of_the_budget_loses_no_flip(place):
    texts = ["dull", "slow", "awful", "bad plot", "bad cast"]
    texts[place] = "good"
    goal = LabelFlip(Lexicon(), query_budget=5)
    results, is_spent = evaluated(goal, "bad", texts)
    assert results[place].goal_status == Status.SUCCEEDED
    assert (goal.num_queries, is_spent) == (5, True)


def test_the_budget_can_grow_with_the_text():
    goal = LabelFlip(Lexicon(), query_budget=2, queries_per_word=3)
    for start, budget in (("a bad film", 11), ("bad", 5)):
        evaluated(goal, start, [f"dull {number}" for number in range(20)])
        assert (
            goal.num_queries
            == goal.session.query_budget
            == goal.budget_for({"text": start})
            == budget
        )


def test_a_stopped_goal_asks_nothing_but_still_verifies():
    goal = LabelFlip(Lexicon())
    goal.init_attack_example(new_text({"text": "bad"}), 0)
    found, _ = goal.get_results([new_text({"text": t}) for t in ("good", "dull")], verify=False)
    goal.session.stop()
    assert goal.get_results([new_text({"text": "great"})]) == ([], True)
    assert goal.verified(found)[0].goal_status == Status.SUCCEEDED
