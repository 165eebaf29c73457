"""TextAttack's slow imports wait until they are used, and then work as ever."""

import os
import subprocess
import sys

PROGRAM = """
import sys
from textattack_cf import FluentFlip
from textattack_cf.models.classifiers.loading import load_classifier
import textattack

load_classifier(lambda texts: [[0.5, 0.5]] * len(texts))
slow = {"flair", "nltk", "sklearn", "datasets", "matplotlib", "bert_score", "jieba"}
assert not slow & set(sys.modules), slow & set(sys.modules)
install = sys.modules["textattack.shared.utils.install"]
downloads = []
install._post_install = lambda: downloads.append("NLTK's data")

from textattack.constraints.pre_transformation import StopwordModification
assert "the" in StopwordModification().stopwords
assert downloads == ["NLTK's data"]

from textattack.shared import attacked_text, utils
sentence = attacked_text.Sentence("It's fine.", use_tokenizer=utils.TextAttackFlairTokenizer())
assert [token.text for token in sentence] == ["It's", "fine"]
import flair
assert isinstance(utils.TextAttackFlairTokenizer(), flair.data.Tokenizer)
assert isinstance(sentence, attacked_text.Sentence)
assert attacked_text.flair.device == utils.device

import datasets
rows = datasets.Dataset.from_dict({"text": ["Fine."], "label": [1]})
assert textattack.datasets.HuggingFaceDataset(rows)[0] == ({"text": "Fine."}, 1)
"""


def test_a_first_import_is_light_and_silent_and_textattack_still_works(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=os.environ | {"TA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "nltk" not in done.stderr.lower()
