"""The word-level recipes, end to end, on tiny trained models and on real ones."""

import pickle

import pytest
from conftest import ROOT
from textattack import Attack
from textattack.constraints.overlap import LevenshteinEditDistance
from textattack.constraints.pre_transformation import RepeatModification, StopwordModification
from textattack.goal_functions import TargetedClassification, UntargetedClassification
from textattack.models.wrappers import HuggingFaceModelWrapper
from textattack.search_methods import BeamSearch, GreedySearch, GreedyWordSwapWIR
from textattack.shared.utils import load_module_from_file
from toys import Lexicon, flipped_text

import textattack_cf
from textattack_cf import UsageError, explain
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.catalog import RECIPES
from textattack_cf.runs.job import Job
from textattack_cf.search_methods import AdaptiveBeamSearch, ScoredBeamSearch, shapley
from textattack_cf.text.edits import apply
from textattack_cf.text.words import edit_cap, word_distance
from textattack_cf.transformations import GradientSwap, Guide, MaskedLMSwap

WORD_LEVEL = ["fluent-flip", "closs-eo", "closs", "closs-rtl", "closs-sv", "hotflip-cf"]


@pytest.fixture
def build(tiny_classifier, tiny_masked_lm):
    def build(recipe, model=tiny_classifier, **options):
        if recipe != "hotflip-cf":
            options["masked_lm"] = tiny_masked_lm
        return Job.create(ModelSource(model), recipe, **options).build()

    return build


@pytest.mark.parametrize(
    ("model", "recipe"),
    [
        *(("sst2", recipe) for recipe in WORD_LEVEL),
        *(("qnli", recipe) for recipe in ("fluent-flip", "closs-eo", "hotflip-cf")),
    ],
)
def test_flips_a_real_model(recipe, model, request):
    classifier = request.getfixturevalue(model)
    text = {
        "sst2": {"text": "The acting is wonderful, and the plot moves along."},
        "qnli": {"question": "Who built the bridge?", "sentence": "Romans built the bridge."},
    }[model]
    result = explain(text, classifier, recipe)
    assert result.status == "flipped"
    assert apply(text, result.edits) == result.counterfactual
    assert word_distance(text, result.counterfactual) <= edit_cap(text, 0.3)
    before, after = classifier.probabilities([text, result.counterfactual])
    assert before.argmax() != after.argmax()
    assert list(result.counterfactual_probabilities.values()) == pytest.approx(after, abs=1e-4)


def test_adaptive_false_is_the_papers_closs(build, monkeypatch):
    """Pope & Fern 2021: 2·w·K = 300 coalitions, each of half of the most salient 30% of words."""
    samples, sample = [], shapley.sample_coalitions

    def recorded(places, count, rng):
        samples.append((places, sample(places, count, rng)))
        return samples[-1][1]

    monkeypatch.setattr(shapley, "sample_coalitions", recorded)
    attack = build("closs-eo^adaptive=false")
    text = "the film is very bad and the plot is slow and the cast"
    assert flipped_text(attack.attack(text)) is not None
    ((places, coalitions),) = samples
    assert (len(places), len(coalitions), {len(one) for one in coalitions}) == (4, 300, {2})
    assert type(attack.search_method) is ScoredBeamSearch and attack.search_method.beam_width == 15
    default, job = build("closs-eo"), Job.create(ModelSource("unloaded"), "closs-eo")
    assert type(default.search_method) is AdaptiveBeamSearch
    assert job.under_paper_protocol().checked.adaptive is False


@pytest.mark.parametrize("recipe", WORD_LEVEL)
def test_an_attack_pickles_and_gives_the_same_result(recipe, build):
    attack = build(recipe)
    text = "the film is very bad and the plot is slow"
    first = flipped_text(attack.attack(text))
    assert first is not None
    assert flipped_text(pickle.loads(pickle.dumps(attack)).attack(text)) == first


@pytest.mark.parametrize("recipe", WORD_LEVEL)
@pytest.mark.parametrize("budget", [1, 2, 50])
def test_budget_covers_every_pass_through_the_model(recipe, budget, build, tiny_classifier):
    classifier = load_classifier(tiny_classifier)
    attack = build(recipe, classifier, query_budget=budget, margin=0.9999999)
    text = "awful awful film and a bad bad plot and it is slow"
    attack.prepare([{"text": text}])
    seen = []
    classifier.model.register_forward_hook(lambda _, __, output: seen.append(len(output.logits)))
    result = attack.attack(text)
    assert budget - 1 <= sum(seen) == result.num_queries <= budget


@pytest.mark.parametrize("recipe", WORD_LEVEL)
def test_protected_words_and_fields_stay(recipe, build):
    attack = build(recipe, protect="bad", editable="second")
    result = attack.attack({"first": "it is dull", "second": "the film was bad and very slow"})
    first, second = result.perturbed_result.attacked_text.tokenizer_input
    assert first == "it is dull"
    assert "bad" in second.split()
    assert second != "the film was bad and very slow"


@pytest.mark.parametrize("recipe", WORD_LEVEL[1:])
def test_a_gradient_recipe_refuses_a_black_box_before_calling_it(recipe):
    model = Lexicon()
    with pytest.raises(UsageError, match=r"needs gradients.*fluent-flip"):
        explain("a bad film", model, recipe)
    assert model.texts == []


@pytest.mark.parametrize("search", [GreedySearch, BeamSearch, lambda: GreedyWordSwapWIR("delete")])
@pytest.mark.parametrize("recipe", ["hotflip-cf", "closs-eo", "closs", "fluent-flip"])
def test_our_transformations_run_under_stock_searches(recipe, search, build):
    # GreedyWordSwapWIR refuses insertions, whoever makes them.
    swaps_only = recipe == "fluent-flip" and search not in (GreedySearch, BeamSearch)
    ours = build(recipe, **({"edits": "swap"} if swaps_only else {}))
    constraints = [RepeatModification(), StopwordModification()]
    attack = Attack(ours.goal_function, constraints, ours.transformation, search())
    text = flipped_text(attack.attack("the film is bad", 0))
    assert Lexicon()([text]).argmax() == 1


def test_our_swaps_work_with_nothing_else_of_ours(tiny_classifier, tiny_masked_lm):
    network = load_classifier(tiny_classifier).network
    wrapper = HuggingFaceModelWrapper(network.model, network.tokenizer)
    for swap in (GradientSwap(wrapper), MaskedLMSwap(tiny_masked_lm)):
        constraints = [RepeatModification(), StopwordModification(["the", "film", "is"])]
        attack = Attack(UntargetedClassification(wrapper), constraints, swap, GreedySearch())
        assert flipped_text(attack.attack("the film is bad", 0)).startswith("the film is ")


def test_bpe_word_stubs_are_no_words(qnli):
    words = qnli.network.vocabulary.index
    assert {"bridge", "Bridge", "the"} <= words.keys()
    assert not {"contrad", "ing", "unw"} & words.keys()


def test_the_head_is_fitted_once_for_a_classifier_and_corpus(build, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TEXTATTACK_CF_CACHE", str(tmp_path))
    corpus = [{"text": "a bad film"}, {"text": "a great plot"}]
    key = build("closs").prepare(corpus)
    assert "Fitting" in capsys.readouterr().err
    assert build("closs-sv").prepare(corpus) == key
    assert "Fitting" not in capsys.readouterr().err
    assert build("closs").prepare(corpus[:1]) != key
    assert len(list(tmp_path.glob("heads/*.safetensors"))) == 2


def test_a_named_corpus_outranks_the_runs_texts(build, tmp_path):
    (tmp_path / "corpus.txt").write_text("a bad film\na great plot\n")
    attack = build("closs", corpus=str(tmp_path / "corpus.txt"))
    own = build("closs").prepare([{"text": "a bad film"}, {"text": "a great plot"}])
    assert attack.prepare([{"text": "it is dull"}]) == own


def test_the_fitted_head_recovers_the_input_words(sst2):
    from textattack_cf.inputs import open_input
    from textattack_cf.models.proposers.closs import RetrainedHead

    network, corpus = (
        sst2.network,
        [row.fields for row in open_input(ROOT / "examples/reviews.csv")],
    )
    head = RetrainedHead(network)
    head.fit(corpus)
    text = network.locate(corpus[1])
    states = network.run_from(network.embeddings[text.ids], text)[1]
    best = head.read(None, states, text, list(range(1, 10))).argmax(1)
    recovered = [network.vocabulary.words[index] for index in best]
    words = corpus[1]["text"].lower().rstrip(".").split()
    assert sum(map(str.__eq__, recovered, words)) >= len(words) - 2


def test_the_embeddings_really_move_to_the_other_class(tiny_classifier):
    from textattack_cf.models.proposers.closs import trajectory

    network = load_classifier(tiny_classifier).network
    text = network.locate({"text": "the film is bad"})
    path = trajectory(network, text, aim=1, learning_rate=0.005, penalty=1.0)
    predictions = [int(network.run_from(next(path)[0], text)[0].argmax()) for _ in range(30)]
    assert (predictions[0], predictions[-1]) == (0, 1)


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_has_a_file(name):
    module = load_module_from_file(str(ROOT / "recipes" / f"{name.replace('-', '_')}.py"))
    assert module.attack.__self__ is getattr(textattack_cf, RECIPES[name].recipe)


@pytest.mark.parametrize("target", [None, 1])
def test_gradient_swap_takes_a_stock_goal_function(tiny_classifier, target):
    network = load_classifier(tiny_classifier).network
    wrapper = HuggingFaceModelWrapper(network.model, network.tokenizer)
    goal = UntargetedClassification(wrapper)
    if target is not None:
        goal = TargetedClassification(wrapper, target_class=target)
    result = Attack(goal, [], GradientSwap(goal), GreedySearch()).attack("a bad film", 0)
    assert Lexicon()([flipped_text(result)]).argmax() == 1
    with pytest.raises(UsageError, match=r"Give it LabelFlip\(model\)"):
        Guide(goal, "unused")


def test_a_subclass_adds_stock_constraints_to_a_recipe(tiny_masked_lm):
    class Careful(textattack_cf.FluentFlip):
        own_constraints = (StopwordModification(stopwords=["dull"]), LevenshteinEditDistance(4))

    model = Lexicon({"dull": -1, "good": 2})
    options = {"masked_lm": tiny_masked_lm, "edits": "swap"}
    assert explain("dull it", model, Careful, **options).counterfactual["text"] == "dull good"
    assert explain("dull storyline", model, **options).flipped
    assert not explain("dull storyline", model, Careful, **options).flipped
