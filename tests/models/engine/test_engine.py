"""The engine on tiny random models, against what transformers' own `generate` gives."""

import shutil
import threading
from types import SimpleNamespace

import psutil
import pytest
import torch
from tiny_models import save, word_tokenizer
from transformers import AutoConfig, AutoModelForCausalLM

from textattack_cf.errors import UsageError
from textattack_cf.models import devices
from textattack_cf.models.engine import loading, packing
from textattack_cf.models.engine.decoding import Batch, CopyBonus, GenerationRequest, Row
from textattack_cf.models.engine.engine import Engine
from textattack_cf.models.engine.loading import checkpoint_of
from textattack_cf.models.fast.linear import int8_available

TOKENIZER = word_tokenizer()
PREFIX = [5, 9, 7, 11, 6, 8]
PROMPTS = [[*PREFIX, *own] for own in ([4], [12, 4, 6, 13], [7, 7], [12, 4, 6, 13])]
needs_int8 = pytest.mark.skipif(not int8_available(), reason="this CPU has no 8-bit kernels")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTATTACK_CF_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def tiny(tmp_path):
    def make(kind="llama"):
        torch.manual_seed(0)
        sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
        tokens = {"vocab_size": len(TOKENIZER), "eos_token_id": 2, "pad_token_id": 1}
        more = {"sliding_window": 5} if kind in ("gemma2", "gemma3_text", "mistral") else {}
        settings = sizes | heads | tokens | more | {"initializer_range": 0.3, "bos_token_id": 0}
        config = AutoConfig.for_model(kind, **settings)
        model = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
        return model, checkpoint_of(save(tmp_path / kind, model, TOKENIZER))

    return make


def plainly_generated(model, prompt):
    ids = model.generate(torch.tensor([prompt]), max_new_tokens=12, do_sample=False)[0]
    answer = [token for token in ids[len(prompt) :].tolist() if token != 2]
    return TOKENIZER.decode(answer, clean_up_tokenization_spaces=False)


def texts(engine, requests):
    return [sample.text for sample in engine.generate(requests)]


@pytest.mark.parametrize("kind", [*sorted(packing.PACKABLE), "gpt2"])
def test_a_batch_gives_each_row_what_plain_decoding_does(tiny, kind):
    model, checkpoint = tiny(kind)
    expected = [plainly_generated(model, prompt) for prompt in PROMPTS]
    engine = Engine(model, checkpoint)
    requests = [GenerationRequest(prompt, 12, len(PREFIX)) for prompt in PROMPTS]
    assert texts(engine, requests) == expected
    # An original with no bonus is only a draft to read ahead, whether it is right or wrong.
    drafts = [checkpoint.encode(expected[0]), [4, 5, 6], checkpoint.encode(expected[2])[:3], [9]]
    drafted = [one._replace(original=draft) for one, draft in zip(requests, drafts, strict=True)]
    assert texts(engine, drafted) == expected


def test_a_large_copy_bonus_copies_the_original(tiny):
    original = [7, 4, 9, 4, 12]
    request = GenerationRequest(PROMPTS[0], 5, original=original, copy_bonus=1000)
    assert texts(Engine(*tiny()), [request]) == [TOKENIZER.decode(original)]


def test_after_a_change_half_of_the_bonus_leads_back_to_the_original():
    row = Row(GenerationRequest([], 9, original=[4, 5, 6, 7], copy_bonus=2))
    bonuses = []
    for token in (4, 9, 6):
        row.append(token)
        bonuses.append(CopyBonus([row])(None, torch.zeros(1, 10))[0, 4:8].tolist())
    assert bonuses == [[0, 2, 0, 0], [0, 1, 1, 1], [0, 0, 0, 2]]


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(tiny):
    engine = Engine(*tiny())
    requests = [GenerationRequest(PROMPTS[1], 12, 6, temperature=2, seed=at) for at in range(4)]
    together = texts(engine, requests)
    assert len(set(together)) > 1 and together == [texts(engine, [one])[0] for one in requests]


@pytest.fixture
def batch_sizes(monkeypatch):
    """The size of each batch that is tried. One of over `most` rows does not fit."""
    seen, generate = SimpleNamespace(sizes=[], most=100), Batch.generate

    def limited(batch, model, packed):
        seen.sizes.append(len(batch._rows))
        if len(batch._rows) > seen.most:
            raise torch.OutOfMemoryError
        generate(batch, model, packed)

    monkeypatch.setattr(Batch, "generate", limited)
    return seen


def test_a_batch_that_does_not_fit_is_halved(tiny, batch_sizes):
    engine, requests = Engine(*tiny()), [GenerationRequest([4, 4 + at], 12) for at in range(8)]
    expected, batch_sizes.most = texts(engine, requests), 2
    assert texts(engine, requests) == expected and batch_sizes.sizes == [8, 8, 4, 2, 2, 2, 2]
    batch_sizes.most = 0
    with pytest.raises(torch.OutOfMemoryError):
        engine.generate(requests)


def test_a_row_that_overflows_fails_alone(tiny):
    model, checkpoint = tiny()
    expected = plainly_generated(model, [5, 9, 4])
    model.get_input_embeddings().weight.data[0] = torch.inf
    rows = [Row(GenerationRequest(prompt, 12)) for prompt in ([5, 0, 4], [5, 9, 4])]
    Engine(model, checkpoint)._run(rows)
    assert isinstance(rows[0].result.exception(), ArithmeticError)
    assert rows[1].result.result().text == expected


def test_requests_that_wait_share_the_next_batch(tiny, batch_sizes):
    engine, requests = Engine(*tiny()), [GenerationRequest(prompt, 12) for prompt in PROMPTS]
    engine._thread = threading.Thread(target=engine._serve)  # It is busy, as far as they know.
    callers = [threading.Thread(target=engine.generate, args=([one],)) for one in requests]
    for caller in callers:
        caller.start()
    while len(engine._waiting) < len(requests):
        callers[0].join(0.01)
    engine._thread.start()
    for caller in callers:
        caller.join()
    assert batch_sizes.sizes == [len(requests)]


def test_a_caller_can_give_up_and_the_engine_goes_on(tiny):
    engine = Engine(*tiny())
    assert engine.generate([GenerationRequest(PROMPTS[0], 500)], lambda: True) == []
    assert engine.generate([GenerationRequest(PROMPTS[0], 1)])[0].tokens == 1


def test_a_second_engine_takes_the_fixed_prompt_from_disk(tiny, monkeypatch):
    (model, checkpoint), request = tiny(), GenerationRequest(PROMPTS[1], 12, len(PREFIX))
    expected = texts(Engine(model, checkpoint), [request])
    monkeypatch.delattr(packing, "read_prefix")
    assert texts(Engine(model, checkpoint), [request]) == expected


@needs_int8
def test_conversion_is_close_is_done_once_and_is_redone_if_damaged(tiny, tmp_path, capsys):
    (model, checkpoint), ids = tiny(), torch.tensor([PROMPTS[1]])

    @torch.inference_mode()
    def likeness():
        logits = loading.load_int8(checkpoint)(ids).logits.float()
        return torch.cosine_similarity(logits.flatten(), model(ids).logits.flatten(), 0)

    assert likeness() > 0.97 and "converting it to 8 bits" in capsys.readouterr().err
    assert likeness() > 0.97 and not capsys.readouterr().err
    damaged = next((tmp_path / "cache/editors").glob("*/lm_head.safetensors"))
    damaged.write_bytes(damaged.read_bytes()[:-1000] + bytes(1000))
    assert likeness() > 0.97 and "is damaged" in capsys.readouterr().err


@needs_int8
def test_too_little_memory_or_disk_is_said_first(tiny, monkeypatch):
    _, checkpoint = tiny()
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="of memory"):
        patch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
        loading.load_chat_model(checkpoint)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(UsageError, match=r"of disk.*TEXTATTACK_CF_CACHE"):
        loading.load_chat_model(checkpoint)


@pytest.mark.parametrize(
    ("present", "variable", "chosen"),
    [
        ("cuda mps", "", "cuda"),
        ("mps", "", "mps"),
        ("", "", "cpu"),
        ("cuda", " CPU ", "cpu"),
        ("cuda", "cuda:1", "cuda:1"),
        ("cuda", "cuda:2", None),
        ("", "mps", None),
        ("cuda", "gpu", None),
    ],
)
def test_the_device_is_the_one_named_or_else_the_best(monkeypatch, present, variable, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in present)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2 * ("cuda" in present))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in present)
    monkeypatch.setenv("TA_DEVICE", variable)
    if chosen:
        assert devices.best_device() == torch.device(chosen)
    else:
        with pytest.raises(UsageError, match="TA_DEVICE"):
            devices.best_device()


@pytest.mark.parametrize(("free", "device"), [(2**40, "meta"), (1000, "cpu")])
def test_a_gpu_gets_its_native_type_unless_it_is_too_small(tiny, monkeypatch, caplog, free, device):
    """PyTorch's `meta` device stands in for a GPU."""
    monkeypatch.setattr(loading, "best_device", lambda: torch.device("meta"))
    monkeypatch.setattr(loading, "native_type", lambda _: torch.float16)
    monkeypatch.setattr(loading, "free_memory", lambda _: free)
    model = loading.load_chat_model(tiny()[1])
    assert model.device.type == device and (model.dtype == torch.float16) == (device == "meta")
    assert ("It runs on the CPU" in caplog.text) == (device == "cpu")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_engine_runs_in_the_types_of_a_gpu(tiny, dtype):
    model, checkpoint = tiny()
    expected = plainly_generated(model, PROMPTS[1]).split()[:2]
    request = GenerationRequest(PROMPTS[1], 2, len(PREFIX))
    assert texts(Engine(model.to(dtype), checkpoint), [request])[0].split() == expected
