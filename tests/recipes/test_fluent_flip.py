"""The hybrid recipe: its guarantees on toy models, and its reading on a real one."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from chat_server import chat_server, completion, error, isolated_chat  # noqa: F401
from conftest import ROOT
from toys import Lexicon, TableSwap, flipped_text, run

from textattack_cf import FluentFlip, explain, explain_all
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.options.word_edits import MULTILINGUAL_LM, QUERIES_PER_WORD
from textattack_cf.search_methods import FluentSearch
from textattack_cf.text.edited_text import new_text
from textattack_cf.text.edits import apply, swapped
from textattack_cf.text.words import whole_words

HARD = "the plot is awful and the cast is bad and the film is very slow"


@pytest.fixture
def flip(tiny_masked_lm):
    def flip(text, model=None, **options):
        quick = {"masked_lm": tiny_masked_lm}
        return explain(text, model or Lexicon(), **quick | options)

    return flip


@pytest.mark.parametrize("margin", [0, 0.9])
def test_no_edit_can_be_undone(flip, margin):
    result = flip(HARD, margin=margin)
    assert result.flipped
    assert len(result.edits) > 1
    for edit in result.edits:
        rest = apply(result.original, set(result.edits) - {edit})
        ((negative, positive),) = Lexicon()([rest["text"]])
        assert positive - negative < margin


@pytest.mark.parametrize(("kind", "change_in_length"), [("swap", 0), ("insert", 1), ("delete", -1)])
def test_each_kind_of_edit_can_flip_alone(flip, kind, change_in_length):
    result = flip("a fine but dull film", Lexicon({"fine": 1, "dull": -1, "not": 2}), edits=kind)
    assert result.flipped
    assert len(whole_words(result.counterfactual)) == 5 + change_in_length


def test_a_target_among_three_classes(flip):
    def topic(texts):
        return [[0.3, 4 * ("great" in text), 4 * ("cast" in text)] for text in texts]

    names = ["other", "praise", "people"]
    result = flip("it is a film", topic, label_names=names, target="People", scores="logits")
    assert result.counterfactual_label == "people"
    assert "cast" in result.counterfactual["text"]


def test_the_smallest_flip_wins_however_thin():
    weights = {"dull": -1, "full": 0.6, "outstanding": 9}
    swaps = TableSwap({"dull": ["outstanding", *(f"word{n}" for n in range(8)), "full"]})
    result = run("a dull film", swaps, FluentSearch(), model=Lexicon(weights))
    assert flipped_text(result) == "a full film"


class Rounding(Classifier):
    """`Lexicon`, with a fast path whose log-odds are off by up to `error`."""

    name, _labels, approximate = "rounding", ("negative", "positive"), True

    def __init__(self, weights, error, seed):
        self._exact, self._error, self._rng = Lexicon(weights), error, np.random.default_rng(seed)

    def _scores(self, rows):
        return self._exact([row["text"] for row in rows])

    def estimates(self, rows):
        scores = self._scores(rows)
        scores[:, 1] *= np.exp(self._rng.uniform(-self._error, self._error, len(rows)))
        return scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a dull film", "a full film"), ("a dull film and a bad cast", "a fine film and a sad cast")],
)
def test_the_fast_paths_errors_do_not_change_the_answer(text, expected):
    weights = {"dull": -3, "bad": -4, "mull": 0.4, "full": 0.6, "fine": 3, "sad": -2}
    swaps = TableSwap({"dull": ["mull", "full", "fine"], "bad": ["sad"]})
    for seed in range(20):
        result = run(text, swaps, FluentSearch(), model=Rounding(weights, 0.9, seed))
        assert flipped_text(result) == expected


def test_a_row_that_will_not_flip_is_given_up_long_before_its_budget(flip):
    def stubborn(texts):
        return [[0.9 + 0.09 * p, 0.1 - 0.09 * p] for p in Lexicon()(texts)[:, 0]]

    result = flip(HARD, stubborn)
    assert result.reason.startswith("No edit")
    assert result.queries < 400


def test_a_word_is_not_put_in_twice(flip):
    model = Lexicon({"dull": -1, "slow": -1, "good": 1.4, "fine": 0.3})
    words = flip("a dull film and a slow plot is it", model, margin=0.5).counterfactual["text"]
    assert (words.count("good"), words.count("fine")) == (1, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("dull, and I left", "dull, and nobody left"), ("Dull. I left", "Dull. Nobody left")],
)
def test_the_capital_of_i_is_not_passed_on(text, expected):
    fields = {"text": text}
    edit = swapped("nobody", whole_words(fields)[-2], text)
    assert apply(fields, [edit]) == {"text": expected}


def test_an_option_that_does_nothing_is_taken_with_a_warning(flip, caplog):
    assert flip("a dull film", concurrency=4).flipped
    assert caplog.text.count("`concurrency`") == 1


def test_queries_grow_with_the_edits_and_not_with_the_text(flip):
    padding = "it is a film and the cast is the plot. "
    short, long = (flip(padding * count + HARD) for count in (5, 50))
    assert short.flipped
    assert long.flipped
    assert long.queries < 1.5 * short.queries


@pytest.mark.parametrize("answer", [[0.1, 0.9], "late"])
def test_one_word_is_found_among_350_sentences(flip, answer):
    def lateness(texts):
        otherwise = "fine" if answer == "late" else [0.9, 0.1]
        return [answer if "late" in text else otherwise for text in texts]

    padding = "The box is on the table. " * 175
    text = f"{padding}It was late. {padding}"
    result = flip(text, lateness, label_names=["fine", "late"], batch_size=4)
    assert result.flipped
    (edit,) = result.edits
    assert "late" in text[edit.start : edit.end]


def test_a_large_margin_is_crossed_several_edits_at_a_time():
    swaps, model = TableSwap({"bad": ["good"]}), Lexicon({"bad": -0.5, "good": 0.5})
    result = run("the film is bad and " * 30, swaps, FluentSearch(), model=model)
    # 15 edits only reach the threshold. One a step would cost over 18 queries each.
    assert flipped_text(result).count("good") == 16
    assert [text.count("good") for text in model.texts].index(16) < 16 * 18


def label_of(texts):
    return ["positive" if odds[1] > 0.5 else "negative" for odds in Lexicon()(texts)]


def test_labels_alone_lead_to_a_flip_of_several_edits(flip):
    result = flip(HARD, label_of, label_names=["negative", "positive"], query_budget=200)
    assert label_of([result.counterfactual["text"]]) == ["positive"]
    assert len(result.edits) > 1


def test_only_the_default_budget_grows_with_the_text(tiny_masked_lm):
    def budget(**options):
        attack = FluentFlip.build(Lexicon(), masked_lm=tiny_masked_lm, **options)
        attack.goal_function.init_attack_example(new_text({"text": "a film " * 50}), None)
        return attack.goal_function.session.query_budget

    assert budget() == budget(query_budget="auto") == 1000 + 100 * QUERIES_PER_WORD
    assert budget(query_budget=1000) == 1000


class Estimator(Lexicon):
    classes_ = ("negative", "positive")
    predict_proba = Lexicon.__call__

    def predict(self, texts):
        return label_of(texts)


@pytest.mark.parametrize(
    ("model", "options", "has_table"),
    [
        (Estimator, {}, True),
        (Estimator, {"query_budget": 500}, False),
        (Estimator, {"word_table": False}, False),
        (Lexicon, {}, False),
    ],
)
def test_only_a_cheap_model_without_a_set_budget_is_asked_outside_a_row(
    flip, model, options, has_table
):
    counting = model()
    assert flip("a dull film", counting, **options).flipped
    assert ("awful" in counting.texts) == has_table


def test_a_word_table_that_the_model_contradicts_is_dropped_with_one_notice(tiny_masked_lm, caplog):
    class Moody(Estimator):
        def predict_proba(self, texts):
            scores = self(texts)
            return scores[:, ::-1] if "awful" in texts and "cast" in texts else scores

    options = {"masked_lm": tiny_masked_lm}
    results = list(explain_all(["a dull film", "a good plot"], Moody(), **options))
    assert all(result.flipped for result in results)
    assert caplog.text.count("word table") == 1


GERMAN = "Der Film war wirklich sehr langweilig und ich denke an mich"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a dull film", {}, {"english words"}),
        (GERMAN, {}, {"multilingual words"}),
        (GERMAN, {"masked_lm": "own"}, {"own words"}),
    ],
)
def test_the_language_chooses_the_models_unless_the_user_has(
    monkeypatch, tiny_masked_lm, text, options, expected
):
    used = set()

    def kind(name):
        return {MULTILINGUAL_LM: "multilingual", "own": "own"}.get(name, "english")

    class Words(MaskedLM):
        def __init__(self, name, exact):
            super().__init__(tiny_masked_lm, exact)
            self.kind = kind(name)

        def fill(self, gaps):
            used.add(f"{self.kind} words")
            return super().fill(gaps)

    monkeypatch.setattr("textattack_cf.transformations.guide.load_masked_lm", Words)
    assert explain(text, Lexicon(), **options).flipped
    assert used == expected


def knows_one_word(texts):
    return [[0.1, 0.9] if "splendid" in text else [0.8, 0.2] for text in texts]


def test_a_chat_model_is_told_of_the_failures_and_its_rewrite_is_pruned(flip, server):
    server.script(completion("<new>this movie is splendid and it is slow</new>"))
    result = flip("the film is dull and it is slow", knows_one_word, llm="m", answers=1)
    assert result.counterfactual == {"text": "the film is splendid and it is slow"}
    (prompt,) = server.prompts
    assert "replace" in prompt
    assert "(20%)" in prompt


def test_a_rewrite_that_does_not_flip_is_not_believed_and_is_named_next_time(flip, server):
    server.script(completion("<new>the film is superb</new>"), "<new>the film is splendid</new>")
    result = flip("the film is dull", knows_one_word, llm="m", answers=1)
    assert result.counterfactual == {"text": "the film is splendid"}
    assert 'replace "dull" with "superb"' in server.prompts[1]


def test_a_failing_server_costs_no_flip(flip, server):
    server.script(error(500))
    assert flip("a dull film", llm="m", retries=0).flipped
    assert server.requests


def test_no_request_is_made_unless_a_model_is_named(flip, server):
    assert not flip("the film is dull", knows_one_word).flipped
    assert server.requests == []


@pytest.mark.parametrize("black_box", [False, True])
def test_a_real_model_gets_three_different_results(sst2, black_box):
    text = "The acting is wonderful, and the plot moves along."
    result = explain(
        text, sst2.__call__ if black_box else sst2, num_counterfactuals=3, word_table=False
    )
    found = [result, *result.alternatives]
    assert len({one.edits[0].text for one in found}) == len(found) == 3
    assert len({one.edits[0].start for one in found}) > 1
    assert sst2.probabilities([one.counterfactual for one in found]).argmax(1).tolist() == [0] * 3


def test_a_function_is_asked_about_opposites_that_the_context_does_not_suggest():
    result = explain("for (i = 0; i < n; i++) { x[i] = 1 } it is bad", Lexicon(), query_budget=40)
    assert result.flipped and [edit.text for edit in result.edits] in (["good"], ["great"])


@pytest.mark.parametrize("budget", [25, 30, 40])
def test_a_flip_in_hand_is_not_lost_to_the_search_for_a_better_one(flip, budget):
    assert flip("the film is bad", Lexicon({"bad": -1, "good": 0.6}), query_budget=budget).flipped


def test_a_negation_that_a_tokenizer_split_off_can_go(flip):
    def by_negation(texts):
        return [[0.9, 0.1] if "n't" in text else [0.1, 0.9] for text in texts]

    result = flip("the plot is n't good", by_negation, edits="delete")
    assert result.counterfactual["text"] == "the plot is good"


def by_keywords(weights, base=0.5):
    """A function that adds each weight once, if its word or emoji is in the text."""

    def model(texts):
        sums = (sum(weights[word] for word in weights if word in text.lower()) for text in texts)
        return [[1 - p, p] for p in np.clip([base + one for one in sums], 0.01, 0.99)]

    return model


VERDICTS = {"lovely": 0.3, "great": 0.3, "awful": -0.3, "poor": -0.3}


def test_a_function_is_probed_for_the_word_that_it_knows():
    result = explain("The room was lovely.", by_keywords(VERDICTS, base=0.55))
    assert result.counterfactual == {"text": "The room was awful."}


def test_a_word_that_the_table_knows_is_tried_however_badly_it_fits():
    class Loans(Estimator):
        def __init__(self):
            super().__init__({"mortgage": 9, "lovely": -1})

    assert "mortgage" in explain("The room was lovely.", Loans()).counterfactual["text"].lower()


def test_a_function_that_refuses_long_probes_gets_a_plain_failure(flip, caplog):
    def short_only(texts):
        assert max(map(len, texts)) < 50
        return [[0.9, 0.1]] * len(texts)

    assert flip("a dull film", short_only).status == "not_flipped"
    assert "probes" in caplog.text


@pytest.mark.parametrize(
    ("text", "weights", "options", "expected"),
    [
        ("The parcel came on Monday 😢", {"😢": -0.3}, {}, "The parcel came on Monday"),
        ("It came on Monday😢", {"😢": -0.3}, {"protect": "Monday"}, "It came on Monday"),
        ("It came 😢 on time", {"😢": -0.3, "😊": 0.3}, {}, "It came 😊 on time"),
        ("It came today 😢😢😢 at last", {"😢": -0.3}, {}, "It came today  at last"),
        ("👎🏽", {"👎": -0.3, "👍": 0.3}, {}, "👍"),
    ],
)
def test_emoji_are_edited(flip, text, weights, options, expected):
    result = flip(text, by_keywords(weights, base=0.6), **options)
    assert result.flipped
    assert result.counterfactual["text"].split() == expected.split()


@pytest.mark.parametrize("options", [{"protect": "😢"}, {"editable": "text"}])
def test_a_protected_emoji_stays(flip, options):
    def model(pairs):
        return by_keywords({"😢": -0.3}, base=0.6)([" ".join(pair) for pair in pairs])

    assert not flip(("it is a film", "😢"), model, **options).flipped


def test_a_thai_sentence_gets_a_small_edit(flip):
    text = "อาหารร้านนี้แย่มากและบริการช้า"
    result = flip(text, by_keywords({"แย่": -0.3}, base=0.6))
    assert result.flipped
    assert sum(edit.end - edit.start for edit in result.edits) <= 3


def test_the_script_that_fits_the_weights_collects_edits(monkeypatch, tiny_masked_lm):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    script = import_module("fit_fluent")
    rows = [SimpleNamespace(index=0, fields={"text": "a dull film"})]
    task = SimpleNamespace(classifier=lambda _: Lexicon(), rows=lambda *_: rows)
    monkeypatch.setattr(script, "TASKS", {"sst2": task})
    monkeypatch.setattr(script, "ENGLISH_LM", tiny_masked_lm)
    monkeypatch.setattr(script, "fluent_weights", SimpleNamespace(EDITS={}))  # It overwrites them.
    (row,) = script.collect(None, "sst2")
    assert {offer.kind for offer in row.offers.values()} >= {"swap", "insert", "delete"}
    assert max(row.gains.values()) > 0
