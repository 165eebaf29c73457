import numpy as np
import pandas as pd
import pytest
from toys import Lexicon

from textattack_cf import UsageError
from textattack_cf.models.readers.examples import calibrating_scale
from textattack_cf.models.readers.loading import Equivalence, load_reader
from textattack_cf.options.word_edits import EQUIVALENCE_MODEL

NAMES = ["negative", "positive"]
EXAMPLES = {
    "card": "my card has not arrived|where is my new card|I am still waiting for the card|"
    "the card never came|when will my card be delivered|track my card in the post",
    "rate": "what is the exchange rate|how many euros for a dollar|is your currency rate fair|"
    "which rate do you use for yen|the conversion rate looks off|what is a pound worth today",
}


def rows(*texts):
    return [{"text": text} for text in texts]


def labelled():
    return pd.DataFrame(
        [(text, label) for label, texts in EXAMPLES.items() for text in texts.split("|")],
        columns=["text", "label"],
    )


@pytest.mark.parametrize(
    ("original", "edited", "meaning"),
    [
        ("awful", "great", "changed"),
        ("awful", "bad", "kept"),
        ("awful", "fine", "unclear"),  # .62 is not sure.
        ("great", "good", "unclear"),  # It does not see the old label in the original.
    ],
)
def test_meaning(original, edited, meaning):
    reader = load_reader(Lexicon(), NAMES)
    assert reader.meaning(*rows(original, edited), "negative", "positive") == meaning


def test_a_text_is_read_once():
    model = Lexicon()
    reader = load_reader(model, NAMES)
    for _ in range(2):
        reader.probabilities(rows("a bad one", "a bad one"))
    assert model.texts.count("a bad one") == 1


def test_a_classifiers_labels_are_matched_by_name():
    def reversed_with_a_third(texts):
        return [{"POS": 0.85, "neutral": 0.1, "neg": 0.05}] * len(texts)

    reader = load_reader(reversed_with_a_third, NAMES)
    assert reader.probabilities(rows("x")) == pytest.approx(np.array([[0.05, 0.85]]))
    with pytest.raises(UsageError, match="do not match"):
        load_reader(reversed_with_a_third, ["spam", "ham"])


def test_the_default_needs_only_the_labels_names():
    texts = rows("A wonderful, moving film.", "A dreadful, boring film.")
    assert load_reader(None, NAMES).sure_labels(texts) == ["positive", "negative"]
    topics = load_reader(None, ["sports", "cooking"], "This is a headline about {label}.")
    assert topics.sure_labels(rows("Ten ways to roast a chicken")) == ["cooking"]


@pytest.mark.parametrize("names", [["0", "1"], ["LABEL_0", "LABEL_1"]])
def test_labels_that_say_nothing_are_refused(names):
    with pytest.raises(UsageError, match="tell a reader nothing"):
        load_reader(None, names)


def test_an_entailment_model_reads_pairs():
    reader = load_reader(EQUIVALENCE_MODEL, ["Neutral", "Entailment", "Contradiction"])
    pairs = [
        {"premise": "A man is sleeping on a sofa.", "hypothesis": hypothesis}
        for hypothesis in ("A person is asleep.", "A man is running a race.")
    ]
    assert reader.sure_labels(pairs) == ["Entailment", "Contradiction"]


def test_a_file_and_a_frame_of_examples_read_alike(tmp_path):
    (tmp_path / "ex.csv").write_text("Examples\n\n" + labelled().to_csv(index=False, sep=";"))
    texts = rows("has my card been posted", "what is the rate for francs")
    file, frame = (load_reader(given, [*EXAMPLES]) for given in (tmp_path / "ex.csv", labelled()))
    assert file.probabilities(texts).argmax(axis=1).tolist() == [0, 1]
    assert file.probabilities(texts) == pytest.approx(frame.probabilities(texts))


def test_a_reader_doubts_its_own_mislabelled_example():
    frame = labelled()
    frame.loc[len(frame)] = "my new card has still not arrived", "rate"
    answer = load_reader(frame, [*EXAMPLES]).probabilities(rows(frame["text"].iloc[-1]))
    assert answer.argmax() == 0


def test_examples_of_one_label_are_refused():
    with pytest.raises(UsageError, match="at least two labels"):
        load_reader(labelled()[:3], [*EXAMPLES])


def test_calibration_makes_sureness_the_share_that_is_right():
    logits, labels = np.tile([2.0, 0.0], (1000, 1)), np.repeat([0, 1], [750, 250])
    assert 2 * calibrating_scale(logits, labels) == pytest.approx(np.log(3), abs=0.01)


@pytest.mark.parametrize(
    ("other", "same"),
    [("I saw it. The movie is long.", True), ("I saw it. The film is short.", False)],
)
def test_equivalence(other, same):
    first, second = rows("I saw it. The film is long.", other)
    assert Equivalence(EQUIVALENCE_MODEL).same(first, second) is same
