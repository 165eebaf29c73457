"""Facts about TextAttack that we work around. A failure here says which workaround to revisit."""

import inspect

import pytest
import torch
from textattack import Attack, Trainer, attack_args, training_args
from textattack.attack_results import AttackResult
from textattack.constraints.overlap import MaxWordsPerturbed
from textattack.goal_functions import UntargetedClassification
from textattack.search_methods import GreedySearch
from textattack.shared import AttackedText
from toys import Lexicon, TableSwap

from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.edited_text import new_text


@pytest.fixture
def stock_goal():
    return UntargetedClassification(load_classifier(Lexicon()))


def test_commands_share_one_table_of_recipes():
    assert training_args.ATTACK_RECIPE_NAMES is attack_args.ATTACK_RECIPE_NAMES


@pytest.mark.parametrize(
    "text", ["It’s 3.5 in the U.S.", "'a-b' _c_ @d", "好 film 这部电影", "👍", ""]
)
def test_our_quick_text_splits_words_as_textattack_does(text):
    assert new_text({"a": text, "b": "x y"}).words == AttackedText(f"{text}\nx y").words


def test_its_words_are_not_whole_words():
    assert AttackedText("it’s 3.5").words == ["it", "s", "3", "5"]


def test_it_distorts_rounded_probabilities_and_single_logits(stock_goal):
    assert stock_goal._process_model_outputs([""], torch.tensor([[0.9, 0.09]]))[0, 0] < 0.7
    assert stock_goal._process_model_outputs([""], torch.tensor([[-4.0]])).item() == 1


def test_it_counts_repeats_as_queries(stock_goal):
    stock_goal.init_attack_example(AttackedText("bad"), 0)
    stock_goal.get_results([AttackedText("bad")] * 2)
    assert stock_goal.num_queries == 3


def test_its_cap_compares_by_position():
    cap = MaxWordsPerturbed(max_num_words=1)
    assert not cap._check_constraint(AttackedText("x a b c"), AttackedText("a b c"))


def test_filtering_sorts_its_result(stock_goal):
    attack = Attack(stock_goal, [], TableSwap({"bad": ["z", "a"]}), GreedySearch())
    assert [text.text for text in attack.get_transformations(AttackedText("bad"))] == ["a", "z"]


def test_its_diff_fails_on_a_text_without_letters(stock_goal):
    result, _ = stock_goal.init_attack_example(AttackedText("10/10"), 0)
    with pytest.raises(Exception, match="No features"):
        AttackResult(result, result).diff_color("ansi")


def test_its_trainer_keeps_the_old_label():
    assert "ground_truth_output" in inspect.getsource(Trainer._generate_adversarial_examples)
