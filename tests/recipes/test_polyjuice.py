"""Both Polyjuice back ends end to end, with a tiny GPT-2 trained on the prompt format."""

import pickle
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from textattack_cf import Polyjuice, UsageError, explain
from textattack_cf.models.proposers import polyjuice_package
from textattack_cf.options.rewrite import PolyjuiceOptions

TEXT = "The film is dull."
HAS_PACKAGE = find_spec("polyjuice") is not None
needs_package = pytest.mark.skipif(not HAS_PACKAGE, reason="needs the extra `polyjuice`")


def likes_praise(texts):
    praise = ("good", "great", "wonderful", "not dull", "never dull")
    return [[0.1, 0.9] if any(w in str(text) for w in praise) else [0.8, 0.2] for text in texts]


@pytest.fixture(params=["transformers", pytest.param("polyjuice_nlp", marks=needs_package)])
def backend(request):
    return request.param


@pytest.fixture
def perturb(backend, generator):
    def run(text=TEXT, **options):
        options = {"generator": generator, "backend": backend, "samples": 64} | options
        return explain(text, likes_praise, "polyjuice", **options)

    return run


def test_it_flips_within_the_cap_and_repeatably(perturb):
    result = perturb()
    assert result.flipped
    perturb("Her new book was awful!")
    assert perturb().counterfactual == result.counterfactual


@pytest.mark.parametrize(("code", "negates"), [("negation", True), ("lexical", False)])
def test_the_code_steers_the_edit(generator, backend, code, negates):
    seen = []

    def records(texts):
        seen.extend(texts)
        return likes_praise(texts)

    # Greedy, as one stray answer among many samples could be the closest flip.
    options = {"codes": code, "temperature": 0, "samples": 64, "max_edit_rate": None}
    result = explain(TEXT, records, "polyjuice", generator=generator, backend=backend, **options)
    assert result.flipped or not negates
    assert {"not" in text or "never" in text for text in seen if text != TEXT} == {negates}


def test_one_sentence_of_one_field_changes(perturb):
    kept = "👍 [SEP] <|perturb|>  "
    result = perturb({"q": "This story was bad.", "a": kept + TEXT}, editable="a")
    assert result.flipped
    assert result.counterfactual["q"] == "This story was bad."
    assert result.counterfactual["a"].startswith(kept)


def test_the_papers_protocol_shows_the_classifier_one_sample(perturb):
    assert perturb(**PolyjuiceOptions.PAPER, precision="exact").queries == 2


def test_samples_that_never_finish_are_dropped(perturb):
    assert "no well-formed" in perturb(max_tokens=1).reason


@pytest.mark.parametrize("text", ["10/10", "a" * 5000, "dull film " * 600], ids=len)
def test_awkward_texts_get_a_result(perturb, text):
    assert perturb(text, samples=4).status in ("flipped", "not_flipped")


def test_the_attack_pickles(generator):
    attack = Polyjuice.build(likes_praise, generator=generator)
    copy = pickle.loads(pickle.dumps(attack))
    assert copy.attack(TEXT).perturbed_text() == attack.attack(TEXT).perturbed_text()


def test_missing_weights_name_the_option(tmp_path):
    with pytest.raises(UsageError, match="option generator"):
        Polyjuice.build(likes_praise, generator=str(tmp_path))


@pytest.mark.skipif(HAS_PACKAGE, reason="the package is installed")
def test_a_missing_package_names_the_extra():
    with pytest.raises(UsageError, match=r"the extra `polyjuice`"):
        Polyjuice.build(likes_praise, backend="polyjuice_nlp")


@pytest.mark.parametrize(("is_cuda", "device"), [(True, "cuda"), (False, "cpu")])
def test_the_fluency_filter_is_where_the_package_sends_its_inputs(
    is_cuda, device, generator, monkeypatch
):
    moves = []
    monkeypatch.setattr(polyjuice_package, "_package", lambda: SimpleNamespace(is_cuda=is_cuda))
    monkeypatch.setattr(polyjuice_package, "_FLUENCY_MODEL", generator)
    monkeypatch.setattr("transformers.GPT2LMHeadModel.to", lambda _, to: moves.append(to))
    polyjuice_package._fluency_scorer.__wrapped__()
    assert moves == [device]
