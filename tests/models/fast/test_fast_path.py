"""The fast path against the model that it stands for, on small random networks."""

import pytest
import torch
import transformers

from textattack_cf.models import devices
from textattack_cf.models.fast import encoder, linear
from textattack_cf.models.fast.encoder import FastClassifier
from textattack_cf.models.tokens import Tokens

SIZES = {"vocab_size": 50, "hidden_size": 256, "num_attention_heads": 4, "num_hidden_layers": 2}
BERT = {"intermediate_size": 320, "initializer_range": 0.05}
FAMILIES = {
    "bert": BERT,
    "roberta": BERT,
    "distilbert": {"hidden_dim": 320, "initializer_range": 0.05},
    "deberta-v2": BERT
    | {"relative_attention": True, "share_att_key": True, "pos_att_type": ["c2p", "p2c"]}
    | {"position_buckets": 4, "pooler_hidden_size": 256},
}
needs_int8 = pytest.mark.skipif(not linear.int8_available(), reason="no int8 kernels on this CPU")


def tokens(*ids):
    return Tokens(list(ids), [0] * len(ids))


PROBE = tokens(*range(3, 30))
BATCH = [tokens(3, 4, word, 6, 7) for word in range(8, 14)] + [tokens(3, 4, 5, 6, 7, 8, 9, 20)]


def random_model(family, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES, **settings)
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    return model.eval().requires_grad_(False)


def true_logits(model):
    return torch.cat([model(torch.tensor([text.ids])).logits for text in BATCH])


def error(ours, true):
    return float((ours - true).norm() / true.norm())


@pytest.fixture
def without_kernels(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    linear.int8_available.cache_clear()
    yield
    linear.int8_available.cache_clear()


@pytest.mark.parametrize("family", [*FAMILIES, "pruned"])
def test_without_rounding_or_reuse_it_is_the_same_network(family, without_kernels, monkeypatch):
    monkeypatch.setattr(encoder, "_REUSE_WITHIN", 1e-6)
    if family == "pruned":
        model = random_model("bert", **BERT, pruned_heads={0: [1], 1: [0, 3]})
    else:
        model = random_model(family, **FAMILIES[family])
    assert encoder.is_supported(model)
    assert error(FastClassifier(model, PROBE).logits(BATCH), true_logits(model)) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_and_gradients_stay_close_whatever_came_before(family):
    model = random_model(family, **FAMILIES[family])
    fresh, used = FastClassifier(model, PROBE), FastClassifier(model, PROBE)
    used.logits([tokens(3, 40, 41, 42)])
    assert torch.equal(fresh.logits(BATCH), used.logits(BATCH))
    assert error(fresh.logits(BATCH), true_logits(model)) < 0.15
    vectors = model.get_input_embeddings().weight[BATCH[0].ids].requires_grad_()
    logits = fresh.head(fresh.encoder.states_from(vectors, BATCH[0])[:1])
    (ours,) = torch.autograd.grad(logits[0, 0], vectors)
    (true,) = torch.autograd.grad(model(inputs_embeds=vectors[None]).logits[0, 0], vectors)
    assert error(ours, true) < 0.15


def test_what_all_states_share_does_not_hide_a_difference():
    fast = FastClassifier(random_model("bert", **BERT), PROBE).encoder
    states = torch.tensor([[1.0, 0], [-1, 0], [1, 0.01], [-1, 0.9]]) + 100
    computed = fast._reusing(torch.clone, states, twins=torch.tensor([0, 1, 0, 1]))
    assert torch.equal(computed, states[[0, 1, 0, 3]])


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_model_is_left_alone():
    model = torch.ao.quantization.quantize_dynamic(random_model("bert", **BERT), {torch.nn.Linear})
    assert not encoder.is_supported(model)


def test_a_torch_without_the_kernels_is_noticed(monkeypatch):
    monkeypatch.setattr(torch.ops, "onednn", object(), raising=False)
    assert not linear.int8_available.__wrapped__()


@pytest.mark.parametrize(
    ("capability", "dtype"), [(6, torch.float32), (7, torch.float16), (8, torch.bfloat16)]
)
def test_a_card_multiplies_in_a_type_that_it_has(capability, dtype, monkeypatch):
    cards = {0: (9, 0), 1: (capability, 0)}
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: cards[device.index])
    assert devices.native_type(torch.device("cuda:1")) == dtype


@needs_int8
@pytest.mark.parametrize(("inputs", "outputs"), [(256, 512), (512, 256)])
def test_outliers_do_not_ruin_the_rounding(inputs, outputs):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(outputs, inputs), torch.randn(outputs), torch.randn(41, inputs)
    if inputs < outputs:
        x[:, 7] += 200
    else:
        x[-1] *= 200
    layer = linear.Int8Linear([weight], bias)
    layer(x[:20])
    ours, true = layer(x[20:])[:-1], (x[20:] @ weight.T + bias)[:-1]
    assert error(ours.diff(dim=0), true.diff(dim=0)) < 0.05


@pytest.mark.parametrize("family", FAMILIES)
def test_an_exact_encoder_is_the_same_network_whatever_the_cpu_offers(family):
    model = random_model(family, **FAMILIES[family])
    ours = encoder.FastEncoder(model, PROBE, exact=True).states(BATCH, [[2]] * len(BATCH))
    true = torch.cat([model.base_model(torch.tensor([text.ids]))[0][:, 2] for text in BATCH])
    assert error(ours, true) < 1e-4
