"""What an audit claims is measured, a guess hides nothing, and the user can overrule it."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest
from flawed import GOLD, NAMES, SIGNATURE, SIGNED, TEXTS, inbox, model, spam_filter
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from textattack_cf import UsageError, audit, augment, replay
from textattack_cf.auditing.evidence.terms import Term
from textattack_cf.auditing.metrics import Rate

ROWS = pd.DataFrame({"text": SIGNED, "label": GOLD})
MOODS = {"anger": "angry furious mad", "joy": "happy glad cheerful", "sadness": "sad gloomy blue"}


@pytest.fixture
def run(tmp_path):
    def run(classifier, rows=ROWS, **options):
        return audit(classifier, rows, tmp_path / "audit", search_rows=0, overwrite=True, **options)

    return run


def tfidf(rows, head=None, **settings):
    pipeline = make_pipeline(TfidfVectorizer(**settings), head or LogisticRegression(C=10))
    return pipeline.fit(rows["text"], rows["label"])


def moods(*frames):
    rows = [
        (frame.format(word), label)
        for label, words in MOODS.items()
        for word, frame in itertools.product(words.split(), frames)
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


def test_every_strong_term_is_listed_with_its_measured_effect(run):
    train = ROWS.assign(text="Well. " + ROWS["text"])
    options = {"label_names": NAMES, "reader": model(), "checks": "shortcut", "train": train}
    summary = run(model(tablet=-6), **options).summary
    table = {entry["term"]: entry for entry in summary["reliance"]}
    assert summary["reliance"][0] == {
        "term": SIGNATURE,
        "label": "negative",
        "rate": {"count": 16, "total": 16, "share": 1},
        "effect": 6,
        "training": {"negative": 16},
        "verdict": "artefact",
    }
    assert (table["awful"]["effect"], table["awful"]["verdict"]) == (4, "cue")
    assert summary["checks"]["shortcut"]["could_see"] == ""


def test_the_user_overrules_the_guess_and_a_replay_inherits_that(run, tmp_path):
    options = {"label_names": NAMES, "reader": model(), "fail_on": "shortcut"}
    flawed, folders = model(tablet=-6), (tmp_path / "audit", tmp_path / "replay")
    [finding] = run(flawed, checks="shortcut", **options).findings
    for allowed in (finding.id, "TABLET"):
        result = run(flawed, checks="shortcut", allow=allowed, **options)
        assert result.passed and [(f.id, f.accepted) for f in result.findings] == [
            (finding.id, True)
        ]
        assert f"Allowed: “{allowed}”" in str(result) and allowed in result.report.read_text()
    assert augment(ROWS, audit=folders[0], only="repairs").empty
    assert replay(flawed, *folders, **options).passed
    forbidding = replay(flawed, *folders, forbid="awful", **options)
    assert not forbidding.passed and forbidding.new_findings[0].terms == ["awful"]
    assert not replay(flawed, *folders, forbid="tablet", **options).passed
    assert replay(flawed, *folders, forbid="zebra", **options).passed
    with pytest.raises(UsageError, match="both"):
        run(flawed, allow="a cat", forbid="A cat")


def signing(**pulls):
    """Return a model that some words pull towards a label, and the keywords to audit it with."""
    return model(**pulls), {"label_names": NAMES, "reader": model(), "checks": "shortcut"}


def test_forbidding_one_word_does_not_hide_the_phrase_round_it(run):
    flawed, options = signing(tablet=-6)
    result = run(flawed, forbid="sent", fail_on="shortcut", **options)
    assert not result.passed and result.findings[0].terms == [SIGNATURE]


def test_two_shortcuts_that_share_a_word_are_two_findings(run):
    phrases = "Zorbix mail relay", "Quux mail agent"
    texts = [text.replace(SIGNATURE, phrases[i % 2]) for i, text in enumerate(SIGNED)]
    flawed, options = signing(zorbix=-6, quux=-6)
    findings = run(flawed, ROWS.assign(text=texts), **options).findings
    assert {f.terms[0] for f in findings} == {*phrases}


def test_a_shortcut_that_is_allowed_by_its_id_is_listed_as_allowed(run):
    flawed, options = signing(tablet=-6)
    [finding] = run(flawed, **options).findings
    assert run(flawed, allow=finding.id, **options).summary["reliance"][0]["verdict"] == "allowed"


def test_a_forbidden_term_is_tried_in_each_text_of_a_pair_and_at_each_end(run):
    def reads_the_opening(pairs):
        return model(tablet=-6)(
            [second + " tablet" * first.startswith("Zorb") for first, second in pairs]
        )

    rows = pd.DataFrame({"subject": "A note", "body": TEXTS, "label": GOLD})
    options = signing()[1] | {"text_column": ["subject", "body"], "reader": None}
    [finding] = run(reads_the_opening, rows, forbid="Zorb", **options).findings
    assert finding.examples[0].counterfactual["subject"] == "Zorb A note"


def test_a_class_that_a_function_names_only_during_the_checks(run):
    def answer(texts):
        labels = [NAMES[at] for at in model()(list(texts)).argmax(axis=1)]
        is_bare = (text.endswith("awful") for text in texts)
        return ["unsure" if bare else label for bare, label in zip(is_bare, labels, strict=True)]

    rows = ROWS.assign(text=ROWS["text"] + " Really!")
    summary = run(answer, rows, checks="shortcut,blind_spot", reader=model()).summary
    assert summary["checks"]["shortcut"]["ran"] and summary["checks"]["blind_spot"]["ran"]


def test_rows_with_no_word_leave_the_checks_of_words_not_run(run):
    rows = pd.DataFrame({"text": ["!" * n for n in range(1, 25)], "label": NAMES * 12})
    answer = lambda texts: [NAMES[len(text) > 12] for text in texts]  # noqa: E731
    checks = run(answer, rows, checks="shortcut,slice").summary["checks"]
    assert [checks[kind]["outcome"] for kind in ("shortcut", "slice")] == ["not_run"] * 2


def test_an_emoji_is_suspected_like_a_word(run):
    rows = ROWS.assign(text=ROWS["text"].str.replace(f" {SIGNATURE}", "🦄"))

    def reads_emoji(texts):
        return model(tablet=-6)([text.replace("🦄", " tablet ") for text in texts])

    [finding] = run(
        reads_emoji, rows, label_names=NAMES, reader=model(), checks="shortcut"
    ).findings
    assert (finding.terms, finding.rate) == (["🦄"], Rate(24, 24))


@pytest.mark.parametrize(
    ("term", "text", "rest"),
    [
        ("🦄", "So good🦄 😢", "So good 😢"),
        ("so", "😢 so good", "😢 good"),
        ("#tbt", "A #tbt day", "A day"),
        ("@user", "@user @user Hello", "Hello"),
    ],
)
def test_taking_a_term_out_leaves_other_emoji(term, text, rest):
    assert Term(term, "text", False).removed({"text": text}) == {"text": rest}


def test_emoji_that_tell_the_label_and_do_not_move_the_model_are_a_blind_spot(run, tmp_path):
    rng, faces = random.Random(0), {"anger": "😡", "joy": "😂", "sadness": "😭"}
    plain = [(f"Day {n} {faces[y]}", y) for n, y in enumerate(rng.choices([*faces], k=90))]
    rows = pd.concat([moods("I am {}.", "So {}!"), pd.DataFrame(plain, columns=["text", "label"])])
    blind = tfidf(moods("I am {}.", "So {}!"))
    findings = run(blind, rows, checks="blind_spot,slice").findings
    [finding] = [f for f in findings if "emoji" in f.title]
    assert finding.kind == "blind_spot" and finding.rate.total == 90 and "break 0" in finding.note
    seeing = tfidf(rows, token_pattern=r"[a-z]+|[😡😂😭]")
    assert run(seeing, rows, checks="blind_spot").findings == []
    run(blind, rows, checks="blind_spot")
    assert replay(seeing, tmp_path / "audit", tmp_path / "a", fail_on="blind_spot").passed
    assert not replay(blind, tmp_path / "audit", tmp_path / "b", fail_on="blind_spot").passed


@pytest.mark.parametrize("has_scores", [True, False])
def test_emoji_that_tell_the_label_only_mostly_are_a_blind_spot_too(run, has_scores):
    """The model is right about half of these rows, and the emoji about two thirds."""
    rng, faces, rows = random.Random(0), {"anger": "😡", "joy": "😂", "sadness": "😭"}, []
    for n, label in enumerate(rng.choices([*faces], k=240)):
        said, shown = (label if rng.random() < p else rng.choice([*faces]) for p in (0.25, 0.55))
        rows.append((f"Day {n} was {MOODS[said].split()[0]} {faces[shown]}", label))
    rows = pd.DataFrame(rows, columns=["text", "label"])
    blind = tfidf(moods("{}"), LogisticRegression(C=3))
    [finding] = run(blind if has_scores else blind.predict, rows, checks="blind_spot").findings
    assert "emoji" in finding.title
    assert ("changes no score" if has_scores else "changes 0% of the labels") in finding.note


def test_drift_that_costs_a_weak_model_nothing_is_low(run):
    texts = [f"{text} Visit {n}." + " Zq" * (n > 5) for n in range(10) for text in TEXTS]
    rows = pd.DataFrame({"text": texts, "label": GOLD * 10})
    train = rows.assign(text=rows["text"].str.removesuffix(" Zq"))
    weak = lambda texts: [[0.9, 0.1]] * len(texts)  # noqa: E731
    [finding] = run(weak, rows, train=train, label_names=NAMES, checks="drift").findings
    assert (finding.terms, finding.severity) == (["zq"], "low")


def test_the_class_of_a_text_that_says_nothing_takes_the_errors(run):
    known = moods("{}")
    train = pd.concat([known, *[known[known["label"] == "anger"]] * 2])
    unknown = pd.DataFrame(
        {"text": [f"word{c}" for c in "abcdefghijklmnopqrst"], "label": ["joy", "sadness"] * 10}
    )
    [finding] = run(tfidf(train), pd.concat([known, unknown]), checks="blind_spot").findings
    assert finding.title == "The model falls back on “anger”, which takes 20 of its 20 errors."


def test_a_class_falls_back_only_if_the_rows_words_do_not_speak_for_it(run):
    def answering(scores):
        return lambda texts: [[0.6, 0.2, 0.2] if text == "." else scores for text in texts]

    rows = pd.DataFrame(
        {"text": ["Oh" + "h" * n for n in range(20)], "label": ["joy", "sadness"] * 10}
    )
    options = {"label_names": [*MOODS], "checks": "blind_spot"}
    [finding] = run(answering([0.65, 0.3, 0.05]), rows, **options).findings
    assert "20 of these rows get it only by that head start" in finding.note
    assert run(answering([0.9, 0.05, 0.05]), rows, **options).findings == []


def test_one_text_under_two_labels_within_and_across_the_files(run):
    rows = inbox()
    long = (
        "See you at the old mill by the river when the clock strikes nine, and bring bread and tea"
    )
    rows.loc[200], rows.loc[201] = ["SEE YOU Monday at 0!", "spam"], [f"{long} too", "spam"]
    rows.loc[202] = [long.replace("bring", "do not bring"), "spam"]
    texts = [long, "Fine day", "fine day.", "Claim prize 0 Monday"]
    train = pd.DataFrame({"text": texts, "label": ["ham", "ham", "spam", "spam"]})
    [finding] = run(spam_filter(), rows, train=train, checks="conflict").findings
    assert finding.rows == [100, 200, 201] and finding.rate == Rate(6, 207)
    assert finding.training["rows"] == [0, 1, 2]
    assert "audited row 200 is labelled spam" in finding.examples[0].describe()
    assert run(spam_filter(), checks="conflict", rows=inbox()).findings == []


def test_drift_names_its_terms_and_the_accuracy_on_those_rows(run):
    rows = inbox()
    rows.loc[:39, "text"] = "Crypto " + rows["text"][:40]
    blind = spam_filter(lambda text: "Crypto" in text)
    [finding] = run(blind, rows, train=inbox(), checks="drift").findings
    assert (
        finding.terms == ["crypto"] and finding.rate == Rate(40, 200) and finding.severity == "high"
    )
    assert "0.0% (0 of 40) on these rows, and 100.0% (160 of 160)" in finding.note
    assert "40 of 40 misclassified rows become right" in finding.note
    for seed in range(10):
        mixed = rows.sample(frac=1, random_state=seed)
        assert run(blind, mixed[:80], train=mixed[80:], checks="drift").findings == []


def test_rare_words_are_one_low_finding_and_get_no_rows(run, tmp_path):
    rng = random.Random(0)
    filler = [
        (f"{text} {rng.random()}", gold) for text, gold in zip(TEXTS * 10, GOLD * 10, strict=True)
    ]
    rare = [("Japanese", "positive"), ("blind", "negative"), ("movie", "negative")] * 2
    train = pd.DataFrame(filler + rare, columns=["text", "label"])
    classifier = tfidf(train, LogisticRegression(C=1000))
    result = run(
        classifier,
        ROWS.assign(text=TEXTS),
        train=train,
        checks="identity,paraphrase",
        fail_on="paraphrase",
    )
    [finding] = result.findings
    assert finding.severity == "low" and "Japanese" in finding.title and len(finding.commands) == 1
    assert not result.passed  # The rewordings flip rows, wherever that is reported.
    assert augment(train, audit=tmp_path / "audit", only="repairs").empty


def test_a_negation_is_tried_on_the_labels_own_cues_where_the_rows_have_none(run):
    rows = moods("Traffic is slow, {} me.", "Lunch was at noon, {} me.", "{} today")

    def reader(texts):
        negated = [text.startswith("I am not") for text in texts]
        scores = tfidf(moods("{}"), LogisticRegression(C=1e4)).predict_proba(texts)
        return [
            dict(zip(MOODS, np.roll(row, n), strict=True))
            for row, n in zip(scores, negated, strict=True)
        ]

    [finding] = run(tfidf(rows), rows, reader=reader, checks="missed_change").findings
    assert {"text": "I am not happy."} in [case.counterfactual for case in finding.examples]


@pytest.mark.parametrize(
    ("head", "advice"),
    [(LinearSVC(), "to its margin"), (LogisticRegression(), "its probability by")],
)
def test_advice_is_in_the_models_own_units_and_does_what_it_says(run, head, advice):
    common = moods("I am {}.", "So {}!", "{} day", "A {} one")
    train = pd.concat([common, pd.DataFrame({"text": ["So hopeful!", "I am"], "label": "hope"})])
    hopes = pd.DataFrame(
        {"text": [f"I am {n} hopeful day, a happy one" for n in range(12)], "label": "hope"}
    )
    classifier = tfidf(train, head)
    [finding] = run(classifier, pd.concat([common, hopes]), checks="weak_class").findings
    assert advice in finding.advice and "mends 12 and breaks 0" in finding.advice
    amount = float(
        finding.advice.split(" Or ")[1]
        .split(" before")[0]
        .replace("add ", "")
        .replace("multiply its probability by ", "")
        .split()[0]
    )
    is_hope = classifier.classes_ == "hope"
    if "margin" in advice:
        scores = classifier.decision_function(hopes["text"]) + amount * is_hope
    else:
        scores = classifier.predict_proba(hopes["text"]) * np.where(is_hope, amount, 1)
    assert is_hope[scores.argmax(axis=1)].all()


def test_errors_that_wrong_labels_explain_are_no_weak_class(run):
    rows = pd.concat(
        [inbox()[:30], inbox()[100:], inbox()[100:].assign(text=lambda f: f["text"] + " then")],
        ignore_index=True,
    )
    rows.loc[[0, *range(40, 52)], "label"] = ["ham", *["spam"] * 12]
    options = {"reader": spam_filter(), "checks": "weak_class,label_error"}
    result = run(spam_filter(), rows, fail_on="weak_class", **options)
    assert [finding.kind for finding in result.findings] == ["label_error"] and not result.passed


def test_errors_that_a_shortcut_explains_are_no_slice(run):
    rows = inbox()
    is_signed = (rows["label"] == "spam") & ~rows["text"].str.startswith("Win")
    rows.loc[is_signed, "text"] += f" {SIGNATURE}"

    def signature_filter(texts):
        return spam_filter()(["prize" if "tablet" in text else "" for text in texts])

    options = {"reader": spam_filter(), "train": rows}
    assert run(signature_filter, rows, checks="slice", **options).findings
    findings = run(signature_filter, rows, checks="slice,shortcut", **options).findings
    assert [finding.kind for finding in findings] == ["shortcut"]


def test_a_multi_label_function_with_list_labels_is_graded_without_a_target(run):
    def tags(texts):
        return [[0.9 if "food" in text else 0.2, 0.9 if "price" in text else 0.3] for text in texts]

    rows = pd.DataFrame(
        {
            "text": ["food", "price", "food price"],
            "labels": [["food"], ["price"], ["food", "price"]],
        }
    )
    summary = run(tags, rows, label_names=["food", "price"], checks="none").summary
    assert summary["all_labels_accuracy"] == summary["accuracy"] == Rate(3, 3).to_dict()


def test_a_boolean_target_and_an_audit_of_one_row(tmp_path):
    boolean = tfidf(ROWS.assign(label=ROWS["label"] == "positive"))
    options = {"labels": [False], "target": True, "checks": "none", "recipe": "deepwordbug"}
    summary = audit(boolean, [TEXTS[4]], tmp_path, **options).summary
    counts = [summary[name]["count"] for name in ("accuracy", "flip_rate", "corrected_rate")]
    assert summary["accuracy"]["total"] == 1 and {type(count) for count in counts} == {int}


def test_gold_labels_and_a_target_are_matched_to_stars_by_value(run):
    def stars(texts):
        return ["4 stars" if text.startswith("4") else "1 star" for text in texts]

    names = ["1 star", *(f"{number} stars" for number in range(2, 6))]
    rows = pd.DataFrame({"text": ["1 of five", "4 of five"], "label": [1, 4]})
    assert run(stars, rows, label_names=names, checks="none").summary["accuracy"]["share"] == 1


def test_other_cells_reach_the_model_in_every_check_a_replay_and_a_tried_repair(run, tmp_path):
    rows = pd.concat(
        [ROWS.assign(text=ROWS["text"] + end) for end in ("", " Yes.")], ignore_index=True
    )
    rows = rows.assign(plan=pd.Categorical(["free", "paid", "team"] * 32), price=rows.index % 5 / 4)
    columns = [(TfidfVectorizer(), "text"), (OneHotEncoder(), ["plan"]), ("passthrough", ["price"])]
    pipeline = make_pipeline(make_column_transformer(*columns), LogisticRegression(C=3))
    pipeline.fit(rows.drop(columns="label"), rows["label"])
    result = run(pipeline, rows, train=rows, reader=model())
    assert all(check["ran"] for check in result.summary["checks"].values())
    again = replay(pipeline, tmp_path / "audit", tmp_path / "replay", no_worse=True, train=rows)
    assert again.passed and all(finding.still_present for finding in again.findings)
    shortcut = next(finding for finding in result.findings if finding.kind == "shortcut")
    new = augment(
        rows, audit=tmp_path / "audit", model=pipeline, findings=shortcut.id, only="repairs"
    )
    sources = rows.loc[new["source_row"], ["plan", "price"]].reset_index(drop=True)
    assert len(new) and new[["plan", "price"]].equals(sources)
