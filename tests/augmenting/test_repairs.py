"""Repairs are few, balanced and grammatical, and following a finding's command cures it."""

import shlex

import joblib
import pandas as pd
import pytest
from flawed import GOLD, NAMES, SIGNATURE, SIGNED, TEXTS, model
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from textattack_cf import UsageError, audit, augment
from textattack_cf.auditing.evidence.terms import Term
from textattack_cf.augmenting.repairs import balancing_counts, with_term, without_term
from textattack_cf.cli import main

ROWS = pd.DataFrame({"text": TEXTS, "label": GOLD})


def audited(folder, classifier, rows=ROWS, **options):
    audit(classifier, rows, folder, label_names=NAMES, reader=model(), search_rows=0, **options)
    return {"audit": folder, "only": "repairs"}


def shares(rows, term):
    return rows["text"].str.contains(term).groupby(rows["label"]).mean().tolist()


# A model is so sure of its training rows that a shortcut may turn none of them.
@pytest.mark.parametrize("pull", [-6, -0.5])
def test_a_shortcut_ends_as_common_in_each_label_in_any_row_order(pull):
    rows = ROWS.assign(text=SIGNED)
    options = {"model": model(tablet=pull), "label_names": NAMES, "only": "repairs"}
    new = augment(rows, **options)
    negative, positive = shares(pd.concat([rows, new]), SIGNATURE)
    assert negative == pytest.approx(positive, abs=0.025) and len(new) <= 32
    assert new["label"].tolist() == rows["label"][new["source_row"]].tolist()
    assert set(augment(rows[::-1], **options)["text"]) == set(new["text"])


def test_a_rare_term_takes_few_rows():
    assert balancing_counts([(40, 1000, 960, 40), (0, 100, 100, 0)], 1100) == [0, 4]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(20, 60)), min_size=2, max_size=4))
def test_balancing_stays_within_its_offers_and_never_widens_a_gap(counts):
    room = sum(held + free for held, free in counts)
    more = balancing_counts([(held, held + free, free, held) for held, free in counts], room)
    assert all(-held <= n <= free for n, (held, free) in zip(more, counts, strict=True))
    after = [(h + max(n, 0)) / (h + f + abs(n)) for n, (h, f) in zip(more, counts, strict=True)]
    assert max(after) - min(after) <= 0.025 + 1e-9


def test_identity_terms_are_balanced_within_each_label(tmp_path):
    texts = [
        f"{text} My Muslim friend saw it." if at % 4 == 0 else text
        for at, text in enumerate(TEXTS * 4)
    ]
    rows = pd.DataFrame({"text": texts, "label": NAMES * (len(texts) // 2)})
    terms = {"faith": ["Catholic", "Muslim"]}
    new = augment(rows, **audited(tmp_path, model(muslim=-6), checks="identity", terms=terms))
    both = pd.concat([rows, new])
    assert shares(both, "Muslim") == shares(both, "Catholic") and min(shares(both, "Muslim")) > 0.2


@pytest.mark.parametrize(
    ("text", "rest"),
    [("How do I find the PIN?", None), ("My PIN is lost", None), ("Send PIN money", "Send money")],
)
def test_a_term_is_cut_only_where_the_sentence_can_spare_it(text, rest):
    assert without_term(Term("PIN", "text", False, False), {"text": text}) == (
        rest and {"text": rest}
    )


def test_a_term_is_added_as_an_aside_or_as_a_sentence():
    assert with_term(Term("PIN", "text", False, False), {"text": "Hi"}) == {"text": "Hi (PIN)"}
    assert with_term(Term("Yours, Al", "text", False), {"text": "Hi"}) == {"text": "Hi. Yours, Al"}


def test_findings_are_chosen_by_number(tmp_path):
    rows = pd.DataFrame({"text": SIGNED, "label": ["negative", *GOLD[1:]]})
    options = audited(tmp_path, model(tablet=-6, jamal=-6), rows)
    assert not augment(rows, findings=1, **options)["text"].str.contains("Jamal").any()
    assert augment(rows, findings="2", **options)["text"].str.startswith("I am ").all()
    assert len(augment(rows, **options)) <= len(rows)
    for number, said in (("3", "do not cure"), ("4", "no finding 4"), ("0", "counts them from 1")):
        with pytest.raises(UsageError, match=said):
            augment(rows, findings=number, **options)


def test_no_rows_leave_the_inputs_types_alone(tmp_path):
    rows = ROWS.assign(label=[NAMES.index(label) for label in GOLD])
    new = augment(rows, **audited(tmp_path, model(), checks="identity"))
    assert new.empty and pd.concat([rows, new]).dtypes[:2].equals(rows.dtypes)


def test_a_model_that_cannot_be_checked_is_not_said_to_need_nothing():
    def brittle(texts):
        if any(text.startswith("I am") for text in texts):
            raise RuntimeError("overloaded")
        return model()(texts)

    with pytest.raises(UsageError, match="Cannot tell what needs repair"):
        augment(ROWS, model=brittle, label_names=NAMES, only="repairs")


def test_a_changed_reader_gives_whole_new_output(tmp_path):
    rows, output = ROWS.assign(text=SIGNED), tmp_path / "out.csv"
    options = audited(tmp_path / "audit", model(tablet=-6), rows, checks="shortcut")
    first = augment(rows, output, reader=model(), **options)
    second = augment(rows, output, reader=model(great=0), overwrite=True, **options)
    assert first["text"].str.contains("great").any()
    assert not second["text"].str.contains("great").any()
    assert pd.read_csv(output)["text"].tolist() == second["text"].tolist()


@pytest.mark.parametrize("kind", ["shortcut", "missed_change", "paraphrase"])
def test_a_findings_own_commands_cure_it(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    rows = ROWS.assign(text=SIGNED) if kind == "shortcut" else ROWS
    if kind == "paraphrase":
        rows = pd.concat([rows, pd.DataFrame({"text": ["A movie."] * 8, "label": "negative"})])
    rows.to_csv("rows.csv", index=False)
    (tmp_path / "model.py").write_text("import joblib\nmodel = joblib.load('model.joblib')\n")
    (tmp_path / "reader.py").write_text("import flawed\nmodel = flawed.model()\n")

    def train(rows, longest):
        pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, longest)), LogisticRegression(C=3))
        joblib.dump(pipeline.fit(rows["text"], rows["label"]), "model.joblib")

    train(rows, 1)
    flags = "--model-from-file model.py --input rows.csv --train rows.csv --reader reader.py"
    assert main(f"audit {flags} --output audit --checks {kind} --search-rows 0".split()) == 0
    [finding] = pd.read_json("audit/summary.json", typ="series")["findings"]
    repair, confirm = (shlex.split(command)[1:] for command in finding["commands"])
    assert main(confirm) == 1
    # A negation takes word pairs, which the finding's advice says to give the model first.
    longest = 2 if kind == "missed_change" else 1
    train(rows, longest)
    assert main(repair) == 0
    train(pd.concat([rows, pd.read_json(repair[-1], lines=True)]), longest)
    # The check runs afresh, and a model of so few words always has more rewordings to miss.
    assert main(confirm) == (kind == "paraphrase")
    assert (
        pd.read_json("audit-replay/summary.json", typ="series")["findings"][0]["outcome"]
        == "passed"
    )
