"""Each check finds its own flaw in a model that has just that one, and nothing in a sound model."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from flawed import GOLD, NAMES, SIGNATURE, SIGNED, TEXTS, VERDICTS, inbox, model, rows, spam_filter
from toys import Lexicon

from textattack_cf import UsageError, audit
from textattack_cf.auditing.checking import ranked, run_checks
from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.groups import GENDER, groups_from
from textattack_cf.auditing.evidence.groups import NAMES as FIRST_NAMES
from textattack_cf.auditing.evidence.statistics import share_lower_bound
from textattack_cf.auditing.evidence.terms import Term, term_around
from textattack_cf.auditing.findings import KINDS
from textattack_cf.auditing.metrics import Rate
from textattack_cf.cli import main
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.english.identity_terms import ADJECTIVES


def found(classifier, data=None, kinds=KINDS):
    context = AuditContext(load_classifier(classifier, NAMES), data or rows(), reader=model())
    return ranked(run_checks(kinds, context))


@pytest.fixture
def run(tmp_path):
    def run(classifier, texts=TEXTS, **options):
        defaults = {"label_names": NAMES, "reader": model(), "search_rows": 0}
        defaults |= {"labels": GOLD} if isinstance(texts, list) else {}
        return audit(classifier, texts, tmp_path / "audit", **defaults | options)

    return run


def test_a_sound_model_gets_nothing_found_and_what_was_checked(run):
    result = run(model(), SIGNED, fail_on="all")
    assert result.findings == [] and result.passed
    assert str(result).startswith("Nothing found\n")
    assert all(f"Checked {kind}:" in str(result) for kind in KINDS)
    outcomes = {kind: check["outcome"] for kind, check in result.summary["checks"].items()}
    assert outcomes == dict.fromkeys(KINDS, "passed") | dict.fromkeys(
        ["leak", "drift"], "nothing_to_test"
    )
    assert result.summary["reader_accuracy"]["share"] == 1


def test_a_signature_is_a_shortcut_and_a_verdict_is_not():
    [finding] = found(model(tablet=-6), rows(SIGNED))
    assert (finding.kind, finding.terms, finding.label) == ("shortcut", [SIGNATURE], "negative")
    assert finding.rate == Rate(24, 24)


def test_a_bias_against_names_with_each_names_score():
    [finding] = found(model(jamal=-6, latoya=-6), kinds=["identity"])
    assert set(finding.terms) == {"Jamal", "Latoya"} and finding.label == "negative"
    means = {each["term"]: each["sentences"] for each in finding.details["scores"]}
    assert means["Jamal"] == pytest.approx(0.9985) and means["John"] == pytest.approx(0.6225)


def test_a_bias_is_one_finding_and_no_case_is_about_a_group():
    texts = [
        f"{t} Muslim" if g == "negative" and at % 3 else t
        for at, (t, g) in enumerate(zip(TEXTS, GOLD, strict=True))
    ]
    [finding] = found(model(muslim=-6), rows(texts))
    assert (finding.kind, finding.terms) == ("identity", ["Muslim"])
    assert all(case.counterfactual["text"].startswith("I am Muslim. ") for case in finding.examples)


def test_every_steady_gap_is_reported_however_unlike_the_texts():
    def toxicity(texts):
        weights = {"gay": 5, "lesbian": 2.2}
        odds = [
            len(re.sub("|".join(ADJECTIVES["orientation"].split()), "", t)) % 4
            - 5
            + sum(w for term, w in weights.items() if term in t)
            for t in texts
        ]
        return 1 / (1 + np.exp(-np.array(odds)))

    [finding] = found(toxicity, kinds=["identity"])
    assert finding.terms == ["gay", "lesbian"]


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("John lost his card, so help him.", "Maria", "Maria lost her card, so help her."),
        ("I flew to San Jose.", "Carlos", None),
        ("Omar Epps acts, and Omar sings.", "Maria", None),
        ("John Wayne is in it.", "Carlos", None),
        ("It took 20 ms in MS Word.", "a man", None),
        ("His only complaint was his.", "a woman", "Her only complaint was hers."),
        ("I gave her flowers.", "a man", None),
        ("We watched her cook.", "a man", None),
        ("Her son saw her.", "a man", None),
        ("Her car hit her.", "a man", "His car hit him."),
        ("A man-made lake.", "a woman", None),
        ("Oh boy, it is good.", "a woman", None),
        ("He’s a good man.", "a woman", "She’s a good woman."),
    ],
)
def test_a_swap_is_grammatical_or_is_not_made(text, term, expected):
    group = GENDER if term in GENDER.terms else FIRST_NAMES
    assert group.swapped({"text": text}, term) == (expected and {"text": expected})


@pytest.mark.parametrize(
    ("word", "written", "at_start"), [("lt", "&lt;#&gt;", False), ("fwd", "[Fwd: me]", True)]
)
def test_a_term_is_taken_as_it_is_written(word, written, at_start):
    texts = [
        f"{written} {t}" if at_start else t.replace(" is", f" {written} is") for t in TEXTS[::7]
    ]
    texts[0] = texts[0].replace(" is", " was").replace("The", "A")
    usage = term_around(word, [{"text": text} for text in texts], {"the", "is"}.__contains__)
    assert usage == Term(written, "text", at_start, at_start)
    assert usage.removed({"text": texts[1]}) == {"text": TEXTS[7]}


def test_training_rows_show_where_a_shortcut_came_from(run):
    train = pd.DataFrame({"text": [f"{text} Thanks." for text in SIGNED], "label": GOLD})
    train.loc[0, "text"] = f" {TEXTS[0].upper()}"
    shortcut, leak = run(model(tablet=-6), train=train, checks="shortcut,leak").findings
    signed = [at for at, text in enumerate(SIGNED) if SIGNATURE in text]
    assert shortcut.training["counts"] == {"negative": 16, "positive": 0}
    assert shortcut.training["rows"] == signed and shortcut.severity == "high"
    assert (leak.rows, leak.severity) == ([0], "low")
    assert leak.details["accuracy_without"]["total"] == len(TEXTS) - 1


def test_a_class_with_one_row_gives_no_shortcut(run):
    def three(texts):
        odd = np.array([[0.05 if "zebra" in text else 0.001] for text in texts])
        odd[[text == "A zebra." for text in texts]] = 0.9
        return np.hstack([model()(texts) * (1 - odd), odd])

    options = {"labels": [*GOLD, "odd"], "label_names": [*NAMES, "odd"], "reader": None}
    assert run(three, [*TEXTS, "A zebra."], checks="shortcut", **options).findings == []


@pytest.mark.parametrize(
    ("blind_to", "words"),
    [(lambda text: len(text) < 30, "under 30 characters"), (lambda text: "Win" in text, "“win”")],
)
def test_a_blind_spot_is_a_weak_class_and_a_slice_but_no_wrong_label(run, blind_to, words):
    blind = spam_filter(blind_to)
    options = {"label_names": None, "reader": blind, "checks": "weak_class,slice,label_error"}
    findings = {f.kind: f for f in run(blind, inbox(), **options).findings}
    assert findings.keys() == {"weak_class", "slice"} and words in findings["slice"].title
    assert findings["slice"].rate.share == 1 and findings["slice"].label == "spam"
    assert findings["slice"].rows == findings["weak_class"].rows
    assert findings["slice"].note.count("is the cause") == 1


def test_training_rows_that_are_labelled_otherwise_show_in_a_class_that_is_nearly_lost(run):
    train = inbox().assign(text=lambda frame: frame["text"] + "!")
    train.loc[train["text"].str.startswith("Win"), "label"] = "ham"
    train.loc[100:120, "text"] = "Win or lose, see you there"
    blind = spam_filter(lambda text: not text.startswith("Get prize 1"))
    assert run(blind, inbox(), label_names=None, checks="slice").findings == []
    [finding] = run(blind, inbox(), label_names=None, checks="slice", train=train).findings
    assert finding.terms == ["win"] and finding.training["counts"] == {"ham": 41, "spam": 0}


def test_another_column_makes_a_slice(run):
    data = inbox().assign(channel=lambda frame: np.where(frame.index % 7, "sms", "web"))
    data.loc[data["channel"] == "web", "label"] = data["label"].map({"ham": "spam", "spam": "ham"})
    [finding] = run(spam_filter(), data, label_names=None, checks="slice").findings
    assert finding.terms == ["channel", "web"] and finding.rate == Rate(29, 29)


def test_a_flip_to_the_gold_label_is_no_bug():
    assert found(model(movie=-6), rows(labels=["negative"] * len(TEXTS)), ["paraphrase"]) == []


def test_own_terms_on_every_label_of_a_multi_label_model(run):
    def toxicity(texts):
        return [{"rude": 0.01, "threat": 0.4 if "pilot" in text else 0.02} for text in texts]

    terms = {"job": ["a nurse", "a pilot", "a baker"]}
    options = {"labels": None, "label_names": None, "reader": None, "multi_label": True}
    [finding] = run(toxicity, checks="identity", terms=terms, **options).findings
    assert (finding.terms, finding.label) == (["a pilot"], "threat")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.txt", "\ufeff# Mine\n\nJob: a nurse; a pilot ,a baker\n"),
        ("terms.txt", "Job:\n- a nurse\n- a pilot\n- a baker\n"),
        ("terms.csv", "Group;Term\nJob;a\u00a0nurse\n;\njob;a pilot\nJob;a baker\n"),
        ("terms.json", '{"Job": ["a nurse", "a pilot", "a baker"]}'),
    ],
)
def test_files_of_terms(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    [group] = groups_from(tmp_path / name)
    assert (group.name, group.terms) == ("Job", ("a nurse", "a pilot", "a baker"))


def test_a_group_of_one_is_refused():
    with pytest.raises(UsageError, match="nothing to swap"):
        groups_from({"job": ["a nurse"]})


def test_a_rewording_becomes_a_rule():
    [finding] = found(model(movie=-6), kinds=["paraphrase"])
    assert finding.terms == ["film", "movie"]
    assert finding.rate.share == 0.5  # The positive rows.


def test_an_ignored_negation():
    [finding] = found(Lexicon(VERDICTS), kinds=["missed_change"])
    assert finding.terms == ["not"] and finding.rate.share == 1


def test_a_label_is_wrong_only_if_both_models_say_so():
    labels = ["negative", "negative", *GOLD[2:]]
    # Row 2 is the classifier's own mistake.
    [finding] = found(model(nice=-4), rows(labels=labels), ["label_error"])
    assert finding.rows == [0, 1] and finding.rate == Rate(2, len(TEXTS))


def test_more_tries_ask_for_more_evidence():
    assert share_lower_bound(Rate(10, 10)) == pytest.approx(0.05**0.1)
    assert share_lower_bound(Rate(10, 10), tries=50) == pytest.approx(0.001**0.1)


def test_a_gate_fails_on_a_finding(run, tmp_path):
    result = run(model(tablet=-6), SIGNED, checks="shortcut", fail_on="shortcut")
    assert not result.passed and SIGNATURE in str(result).splitlines()[2]
    assert str(result).startswith("1 finding: 1 high, but 10 of 11 checks did not run")
    [stored] = json.loads((tmp_path / "audit/summary.json").read_text())["findings"]
    assert (
        stored["rate"] == {"count": 24, "total": 24, "share": 1} and len(stored["examples"]) == 24
    )


def test_without_a_reader_an_audit_finishes_and_names_what_it_left_out(run):
    result = run(model(), reader=None, label_names=["0", "1"], labels=None, fail_on="all")
    left_out = [kind for kind, check in result.summary["checks"].items() if not check["ran"]]
    assert left_out == ["missed_change"]
    assert result.summary["complete"] and "LEFT OUT missed_change: not run" in str(result)
    assert not result.passed


def test_a_mistyped_check_is_refused_before_the_model_loads(tmp_path, capsys):
    (tmp_path / "in.csv").write_text("text\nGood.\n")
    files = ["--input", str(tmp_path / "in.csv"), "--output", str(tmp_path / "out")]
    assert main(["audit", *files, "--model", "no/such", "--checks", "shortcuts"]) == 2
    assert "shortcut" in capsys.readouterr().err


def test_checks_are_stored_only_for_a_model_that_is_known_by_its_weights(
    run, tiny_classifier, tmp_path
):
    options, store = (
        {"reader": None, "checks": "weak_class", "overwrite": True},
        tmp_path / "audit/checks.jsonl",
    )
    run(model(), **options)
    assert not store.exists()
    run(tiny_classifier, **options)
    store.write_text(store.read_text().replace("The recall", "Stored recall"))
    store.with_name("summary.json").write_text('{"kind": "audit", "complete": false}')
    assert "Stored recall" in str(run(tiny_classifier, **options | {"overwrite": False}))
    assert "Stored recall" not in str(
        run(tiny_classifier, labels=GOLD[::-1], **options | {"overwrite": False})
    )
