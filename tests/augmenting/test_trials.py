"""A repair is written as tried only if a refitted model is cured and no worse."""

import pandas as pd
import pytest
from flawed import GOLD, NAMES, SIGNATURE, SIGNED, TEXTS, model
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from textattack_cf import UsageError, audit, augment
from textattack_cf.cli import main

ROWS = pd.DataFrame({"text": SIGNED, "label": GOLD})
PIPELINE = make_pipeline(TfidfVectorizer(), LogisticRegression(C=3)).fit(SIGNED, GOLD)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    options = {"reader": model(), "search_rows": 0, "checks": "shortcut,missed_change"}
    assert len(audit(PIPELINE, ROWS, folder, **options).findings) == 2
    return folder


def test_a_clone_keeps_the_repair_that_cures_and_leaves_out_the_one_that_cannot(folder, caplog):
    weights = PIPELINE[-1].coef_.copy()
    new = augment(ROWS, audit=folder, model=PIPELINE, reader=model(), only="repairs")
    negation, shortcut = new.attrs["repairs"]
    assert (negation["written"], negation["reason"]) == (False, "They do not cure it.")
    assert shortcut["written"] and shortcut["rows"] == len(new)
    assert shortcut["control"]["rate"] > 0 == shortcut["repaired"]["rate"]
    assert not new["text"].str.contains("n't|not").any() and (PIPELINE[-1].coef_ == weights).all()
    assert "used to choose" in caplog.text and "untried" not in caplog.text


def test_a_repair_that_does_harm_is_left_out(folder):
    def fit(rows):
        """It is cured by the repair, which also makes it forget a word."""
        is_repaired = rows["text"][rows["label"] == "positive"].str.contains(SIGNATURE).any()
        is_repaired |= len(set(rows["text"])) > len(ROWS)
        return model(nice=-4) if is_repaired else model(tablet=-6)

    new = augment(ROWS, audit=folder, fit=fit, findings=1, only="repairs")
    assert new.empty and "They cost 12.5 points of accuracy." in new.attrs["repairs"][0]["reason"]


@pytest.mark.parametrize("forbid", [(), SIGNATURE])
def test_accuracy_that_rests_on_a_forbidden_term_is_no_loss(tmp_path, forbid):
    """Only the signature tells the model that "poor" is negative."""

    def fit(rows):
        return model(poor=1, tablet=-6 * (len(set(rows["text"])) == len(ROWS)))

    options = {"reader": model(), "search_rows": 0, "checks": "shortcut", "label_names": NAMES}
    audit(fit(ROWS), ROWS, tmp_path, forbid=forbid, **options)
    new = augment(ROWS, audit=tmp_path, fit=fit, only="repairs")
    assert new.attrs["repairs"][0]["written"] == bool(forbid)


@pytest.mark.parametrize(
    ("forbid", "texts", "is_advised"),
    [((), SIGNED, True), (SIGNATURE, SIGNED, False), ((), TEXTS, False)],
)
def test_forbidding_a_term_is_advised_only_if_it_could_help(tmp_path, forbid, texts, is_advised):
    def fit(rows):
        return model(nice=-4) if len(set(rows["text"])) > len(ROWS) else model(tablet=-6)

    options = {"reader": model(), "search_rows": 0, "checks": "shortcut", "label_names": NAMES}
    audit(fit(ROWS), ROWS.assign(text=texts), tmp_path, train=ROWS, forbid=forbid, **options)
    [trial] = augment(ROWS, audit=tmp_path, fit=fit, only="repairs").attrs["repairs"]
    assert "They cost" in trial["reason"]
    assert ("`forbid=`" in trial["reason"]) == is_advised


def test_a_flaw_that_the_training_rows_do_not_cause_gets_no_rows(folder):
    new = augment(ROWS, audit=folder, fit=lambda rows: model(), findings=1, only="repairs")
    assert new.empty and "does not have the flaw" in new.attrs["repairs"][0]["reason"]


def test_without_a_way_to_refit_they_are_called_untried(folder, caplog):
    new = augment(ROWS, audit=folder, model=model(), label_names=NAMES, findings=1, only="repairs")
    assert len(new) and new.attrs["repairs"] == [] and "untried" in caplog.text


def test_an_estimator_with_no_seed_gives_the_same_trial_each_time(folder):
    unseeded = make_pipeline(TfidfVectorizer(), RandomForestClassifier(2, max_depth=2))
    options = {"audit": folder, "model": unseeded.fit(SIGNED, GOLD), "findings": 1}
    first, second = (augment(ROWS, only="repairs", **options).attrs for _ in range(2))
    assert first == second and unseeded[-1].random_state is None


def test_a_multi_label_model_needs_its_label_as_a_column_of_flags(tmp_path):
    def tagger(texts):
        return [{"upset": upset, "late": 0.1} for upset, _ in model(tablet=-6)(texts)]

    rows = ROWS[["text"]].assign(upset=(ROWS["label"] == "negative").astype(int), late=0)
    options = {"multi_label": True, "label_column": "upset"}
    audit(tagger, rows, tmp_path, checks="shortcut", forbid=SIGNATURE, search_rows=0, **options)
    new = augment(rows, audit=tmp_path, model=tagger, only="repairs", **options)
    assert len(new) and new["upset"].tolist() == rows["upset"][new["source_row"]].tolist()
    lists = ROWS.assign(label=[["upset"] * flag for flag in rows["upset"]])
    for data, column in ((lists, "label"), (rows, "late")):
        with pytest.raises(UsageError, match="column of 0 and 1 for “upset”"):
            augment(data, audit=tmp_path, only="repairs", label_column=column)


def test_a_fit_that_fails_says_so(folder):
    with pytest.raises(UsageError, match=r"Cannot refit the model \(KeyError"):
        augment(
            TEXTS,
            labels=GOLD,
            audit=folder,
            fit=lambda rows: rows["review"],
            findings=1,
            only="repairs",
        )


def test_the_command_takes_fit_from_the_model_file(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)
    (tmp_path / "model.py").write_text(
        "import flawed\n"
        "model, label_names = flawed.model(tablet=-6), flawed.NAMES\n"
        "def fit(rows):\n"
        "    return flawed.model(tablet=-6 * (len(set(rows['text'])) == 48))\n"
    )
    files = "--input rows.csv --model-from-file model.py --output new.jsonl"
    assert main(f"augment {files} --audit {folder} --findings 1 --only repairs".split()) == 0
    printed = capsys.readouterr().out
    assert "  copies of source rows   1.000" in printed and "  Written." in printed
