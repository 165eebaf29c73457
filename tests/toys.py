"""Toy classifiers and components whose answers can be worked out on paper."""

import re

import numpy as np
import torch
import transformers
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from textattack import Attack
from textattack.attack_results import SuccessfulAttackResult
from textattack.transformations import WordSwap

from textattack_cf.goal_functions import LabelFlip

WEIGHTS = {
    "great": 3,
    "good": 2,
    "fine": 1,
    "nice": 1,
    "dull": -1,
    "slow": -1,
    "bad": -2,
    "awful": -3,
}
PLAIN = ["a", "an", "the", "film", "plot", "cast", "and", "is", "was", "very", "not", "it"]


class Lexicon:
    """The log-odds of class 1 are the sum of the words' weights, less a half. Counts its texts."""

    def __init__(self, weights=WEIGHTS):
        self.weights = weights
        self.texts = []

    def __call__(self, texts):
        self.texts += texts
        joined = (text if isinstance(text, str) else " ".join(text) for text in texts)
        words = (re.findall(r"\w+", text.lower()) for text in joined)
        odds = np.array([sum(self.weights.get(word, 0) for word in row) - 0.5 for row in words])
        positive = 1 / (1 + np.exp(-odds.clip(-30, 30)))
        return np.column_stack([1 - positive, positive])


class TableSwap(WordSwap):
    """A stock-style transformation, built on TextAttack's own machinery."""

    def __init__(self, table):
        super().__init__()
        self.table = table

    def _get_replacement_words(self, word):
        return self.table.get(word, [])


def run(text, transformation, search, constraints=(), model=None, **goal):
    """One row under TextAttack's own `Attack`."""
    attack = Attack(
        LabelFlip(model or Lexicon(), **goal), list(constraints), transformation, search
    )
    return attack.attack(text, 0)


def flipped_text(result):
    succeeded = isinstance(result, SuccessfulAttackResult)
    return result.perturbed_result.attacked_text.text if succeeded else None


def save_tiny_bert(folder, kind=transformers.BertForSequenceClassification, **config):
    """A one-layer BERT over the toy words. A two-class one is trained to follow `Lexicon`."""
    words = [*WEIGHTS, *PLAIN]
    folder.mkdir(exist_ok=True)
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", ".", ","]
    (folder / "vocab.txt").write_text("\n".join(special + words))
    tokenizer = transformers.BertTokenizerFast(str(folder / "vocab.txt"), model_max_length=64)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
    shape = {"vocab_size": len(tokenizer), "num_attention_heads": 2, "max_position_embeddings": 64}
    model = kind(transformers.BertConfig(**(sizes | shape | config))).eval()
    if not config.keys() - {"id2label"} and kind is transformers.BertForSequenceClassification:
        _teach_lexicon(model, tokenizer, [*words, "unknown", "."])
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _teach_lexicon(model, tokenizer, words):
    rng = np.random.default_rng(0)
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(250):
        texts = [" ".join(rng.choice(words, rng.integers(1, 9))) for _ in range(48)]
        logits = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.tensor(Lexicon()(texts)).float()).backward()
        optimiser.step()


def thresholded():
    """A model whose `predict` gives 1 to "film", which its scores give to 0."""
    texts = ["bad", "bad", "bad film", "film", "film", "good film"]
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression(C=10))
    return FixedThresholdClassifier(pipeline, threshold=0.2).fit(texts, [0, 0, 0, 0, 1, 1])
