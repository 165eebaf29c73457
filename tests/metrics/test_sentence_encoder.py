import json
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from scoring_samples import character_tokenizer, result, saved, tiny_model
from transformers import AutoModel

from textattack_cf.errors import UsageError
from textattack_cf.metrics.sentence_encoder import load_sentence_encoder

needs_tensorflow = pytest.mark.skipif(not find_spec("tensorflow_hub"), reason="needs the extra use")


def test_minilm_ranks_a_paraphrase_above_another_topic_whatever_the_batch():
    encoder = load_sentence_encoder()
    others = ["a dull film", "a boring movie", "interest rates rose " * 300, "", "half \ud800"]
    same, close, far, *odd = encoder.similarities(["a dull film"] * 5, others)
    assert same == 1 > close > 0.6 > 0.3 > far
    assert all(-1 < value < 0.6 for value in odd)
    assert encoder.similarities(["a dull film"], others[1:2]) == pytest.approx([close], abs=1e-5)


def test_a_model_that_pools_by_its_first_token_is_read_so(tmp_path):
    model = tiny_model("bert", AutoModel, intermediate_size=32)
    saved(model, tmp_path)
    (tmp_path / "pool").mkdir()
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (tmp_path / "pool/config.json").write_text(
        json.dumps({"word_embedding_dimension": 16} | pooling)
    )
    modules = [
        {"name": kind, "path": path, "type": f"sentence_transformers.models.{kind}"}
        for kind, path in (("Transformer", ""), ("Pooling", "pool"))
    ]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    states = model(**character_tokenizer()(["dull", "fine"], return_tensors="pt"))[0]
    expected = torch.cosine_similarity(*states[:, 0], dim=0).item()
    found = load_sentence_encoder(str(tmp_path)).similarities(["dull"], ["fine"])
    assert found == pytest.approx([expected], abs=1e-5)


def test_without_tensorflow_the_error_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    (tmp_path / "saved_model.pb").touch()
    with pytest.raises(UsageError, match=r"the extra `use`"):
        load_sentence_encoder(str(tmp_path))


@needs_tensorflow
def test_a_saved_model(tmp_path):
    import tensorflow as tf

    class LetterCounts(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
        def __call__(self, texts):
            kept = [tf.strings.regex_replace(texts, f"[^{letter}]", "") for letter in "ab"]
            return tf.cast(tf.stack([tf.strings.length(k) for k in kept], axis=1), tf.float32)

    tf.saved_model.save(LetterCounts(), str(tmp_path))
    others = ["aa é", "b", "ab", ""] + ["a" * n for n in range(2, 300)]
    cosines = load_sentence_encoder(str(tmp_path)).similarities(["a"] * len(others), others)
    assert cosines == pytest.approx([1, 0, 0.5**0.5, 0] + [1] * 298)


@needs_tensorflow
def test_a_broken_saved_model_is_a_usage_error(tmp_path):
    (tmp_path / "saved_model.pb").write_text("not a model")
    with pytest.raises(UsageError, match="Cannot embed texts"):
        load_sentence_encoder(str(tmp_path))


@needs_tensorflow
def test_the_default_models_leave_an_installed_tensorflow_alone(tmp_path):
    path = tmp_path / "results.jsonl"
    path.write_text(json.dumps(result("a dull film", "a fine film").to_dict()))
    script = (
        "import sys; from textattack_cf.cli import main\n"
        "sys.exit(main(sys.argv[1:]) or 'tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "score", path], check=True)
