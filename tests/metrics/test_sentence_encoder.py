import json
import subprocess
import sys
from importlib.util import find_spec

import pytest
from scoring_samples import result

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
