"""`explain` and `explain_all`, as programs and notebooks call them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest
import transformers
from own_recipes import Opposites, PlainRecipe
from textattack.transformations import CompositeTransformation
from toys import Lexicon, TableSwap

from textattack_cf import (
    CounterfactualAttack,
    HotFlipCF,
    UsageError,
    explain,
    explain_all,
    read_records,
)
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.recipes.attack import LOOK_AHEAD
from textattack_cf.runs.explain import _recipe_cache
from textattack_cf.search_methods import PromiseBeamSearch
from textattack_cf.transformations.base import CounterfactualTransformation

TEXTS = ["a bad film", "the plot is great", "", "it is <b>dull</b>"]


def timeless(results):
    return [replace(result, seconds=0) for result in results]


def afresh(*args, **options):
    _recipe_cache._last = None
    return explain(*args, **options)


def test_results_keep_the_index_and_show_themselves():
    frame = pd.DataFrame({"review": TEXTS, "label": ["no"] * 4}, index=[9, 4, 4, "<i>"])
    results = explain_all(frame, Lexicon(), Opposites, label_names=["no", "yes"])
    table = results.to_pandas()
    assert table.index.equals(frame.index)
    assert list(table["status"]) == ["flipped", "flipped", "skipped", "flipped"]
    first = table.loc[9]
    assert (first["original"], first["counterfactual"]) == ("a bad film", "a great film")
    assert (first["counterfactual_label"], first["gold_label"]) == ("yes", "no")
    assert first["counterfactual_probability"] == pytest.approx(0.9241, abs=1e-4)
    page = results._repr_html_()
    assert "3 flipped, 1 skipped" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_a_pair_has_columns_for_each_field():
    table = explain_all([("a film", "it is bad")], Lexicon(), Opposites).to_pandas()
    assert list(table.loc[0, ["original_text", "counterfactual_text_pair"]]) == [
        "a film",
        "it is great",
    ]


def test_an_output_is_resumed_and_never_the_input(tmp_path):
    model, path = Lexicon(), tmp_path / "out.jsonl"
    started = explain_all(TEXTS[:2], model, Opposites, output=path)
    whole = explain_all(TEXTS, model, Opposites, output=path)
    assert whole == list(read_records(path))
    assert whole[:2] == started
    assert timeless(whole) == timeless(explain_all(TEXTS, model, Opposites))
    path.write_text('{"text": "bad"}\n')
    with pytest.raises(UsageError, match="replace the input"):
        explain_all(path, model, Opposites, output=path, overwrite=True)


def test_a_recipe_class_goes_where_a_name_does(tiny_classifier):
    own = explain("a bad film", Lexicon(), Opposites, praise="good")
    assert (own.counterfactual["text"], own.settings["recipe"]) == ("a good film", "Opposites")
    with pytest.raises(UsageError, match="Did you mean 'praise'"):
        explain("a bad film", Lexicon(), Opposites, prase="good")
    assert explain("a bad film", Lexicon(), PlainRecipe).flipped
    assert explain("a bad film", Lexicon(), PlainRecipe, margin=0.9).status == "not_flipped"
    assert explain("bad", tiny_classifier, HotFlipCF).settings["recipe"] == "hotflip-cf"
    with pytest.raises(UsageError, match="subclass"):
        explain("a bad film", Lexicon(), Lexicon)


def test_the_attack_calls_a_transformations_hooks():
    class Chatty(CounterfactualTransformation):
        looks_ahead = True
        failure = "Nothing came to mind."
        seen = ()

        def prepare(self, corpus):
            return f"{len(corpus)} texts"

        def expect(self, text, gold):
            self.seen += ((text.text, gold),)

        def usage(self):
            return {"calls": 2}

        def _get_transformations(self, current_text, indices_to_modify):
            return []

    chatty, rows = Chatty(), [{"text": f"film {n}"} for n in range(LOOK_AHEAD + 5)]
    both = CompositeTransformation([TableSwap({}), chatty])
    attack = CounterfactualAttack(LabelFlip(Lexicon()), [], both, PromiseBeamSearch(2))
    assert (attack.prepare(rows), attack.usage()) == ([f"{len(rows)} texts"], {"calls": 2})
    attack.expect_in_turn(rows, [1] * len(rows))
    assert attack.attack(rows[0]).perturbed_result.reason == chatty.failure
    assert chatty.seen == tuple((row["text"], 1) for row in rows[: LOOK_AHEAD + 1])


def test_a_loop_builds_once_and_follows_a_function_that_changes():
    model, built = Lexicon(), Opposites.builds
    looped = [explain(text, model.__call__, Opposites) for text in TEXTS]
    model.weights = {"bad": 3}
    looped.append(explain(TEXTS[0], model.__call__, Opposites))
    assert Opposites.builds == built + 1
    assert timeless(looped[:4]) == timeless(afresh(t, Lexicon().__call__, Opposites) for t in TEXTS)
    assert (looped[0].original_label, looped[4].original_label) == ("0", "1")


def test_a_loop_follows_a_function_whose_classes_change():
    answer = {"a": 0.9, "b": 0.1}

    def model(texts):
        return [dict(answer)] * len(texts)

    assert explain("bad", model, Opposites).original_label == "a"
    answer.update(a=0.2, c=0.7)
    assert explain("bad", model, Opposites).original_probabilities == answer


def test_a_loop_follows_a_network_that_changes(tiny_classifier):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_classifier)
    built = Opposites.builds
    assert explain("great", network, Opposites).original_label == "positive"
    assert explain("bad", network, Opposites).original_label == "negative"
    assert Opposites.builds == built + 1
    network.classifier.weight.data.neg_()
    turned = explain("bad", network, Opposites)
    assert (turned.original_label, turned.status) == ("positive", "flipped")
    assert Opposites.builds == built + 2
    network.config.id2label = {0: "no", 1: "yes"}
    assert explain("bad", network, Opposites).original_label == "yes"


@pytest.mark.parametrize("recipe", ["fluent-flip", "closs^candidates=4"])
def test_a_loop_and_four_threads_give_what_fresh_calls_do(recipe, tiny_classifier, tiny_masked_lm):
    def call(text, how=explain):
        return how(text, tiny_classifier, recipe, masked_lm=tiny_masked_lm, query_budget=60)

    texts = ["a bad film", "the plot is great", "it is dull and slow", "a fine cast"]
    _recipe_cache._last = None
    with ThreadPoolExecutor(4) as threads:
        together = timeless(threads.map(call, texts))
    assert together == timeless(call(text, afresh) for text in texts)
    assert any(result.flipped for result in together)


@pytest.mark.parametrize("recipe", [Opposites, PlainRecipe])
@pytest.mark.parametrize(("weight", "meaning"), [(5, "changed"), (0, "unclear"), (-5, "kept")])
def test_a_reader_says_what_became_of_the_meaning(recipe, weight, meaning):
    reader = Lexicon({"bad": -5, "great": weight, "good": weight})
    assert explain("a bad film", Lexicon(), recipe, reader=reader).meaning == meaning


def topics(texts):
    """Scores that put the second class nearer than the third."""
    return [[1, 0.5 + 2 * ("great" in text), 2 * ("cast" in text)] for text in texts]


def test_target_gold_aims_each_mistake_at_its_own_label(tiny_masked_lm):
    texts = ["it is a film"] * 5
    options = {"masked_lm": tiny_masked_lm, "scores": "logits", "target": "gold"}
    labels = ["People", "praise", "other", None, "weather"]
    names = ["other", "praise", "people"]
    results = explain_all(texts, topics, labels=labels, label_names=names, **options)
    assert [one.counterfactual_label for one in results] == ["people", "praise", None, None, None]
    assert [one.status for one in results[2:]] == ["skipped"] * 3
    assert "already other" in results[2].reason
    assert "no gold label" in results[3].reason


def test_a_class_named_gold_comes_before_the_gold_label(tiny_masked_lm):
    options = {"masked_lm": tiny_masked_lm, "scores": "logits", "target": "gold"}
    names = ["bronze", "silver", "Gold"]
    (result,) = explain_all(
        ["it is a film"], topics, labels=["silver"], label_names=names, **options
    )
    assert result.counterfactual_label == "Gold"
