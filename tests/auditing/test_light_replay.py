import subprocess
import sys

from textattack_cf import audit

MODEL = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

texts, labels = ["win cash", "see you"], ["spam", "ham"]
model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels)
"""


def test_a_replay_of_a_scikit_learn_model_imports_no_deep_learning_library(tmp_path):
    names = {}
    exec(MODEL, names)
    audit(names["model"], names["texts"], tmp_path / "audit", labels=names["labels"], search_rows=0)
    script = MODEL + (
        "import sys, textattack_cf\n"
        "result = textattack_cf.replay(model, 'audit', 'replay', thresholds={'min_accuracy': 1})\n"
        "print(result.passed, {'torch', 'textattack', 'transformers'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "True set()"
