"""Each check finds its own flaw in a model that has just that one, and nothing in a sound model."""

import json

import pytest
from flawed import GOLD, NAMES, SIGNATURE, SIGNED, TEXTS, VERDICTS, model, rows
from textattack.search_methods import GreedySearch
from toys import Lexicon, TableSwap

from textattack_cf import CounterfactualAttack, UsageError, audit
from textattack_cf.auditing.cases import Rate
from textattack_cf.auditing.chance import least_share
from textattack_cf.auditing.checks import findings_without_search
from textattack_cf.auditing.findings import KINDS
from textattack_cf.auditing.groups import BUILT_IN
from textattack_cf.auditing.replay import replay
from textattack_cf.auditing.terms import groups_from
from textattack_cf.cli import main
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.recipes.base import goal_for
from textattack_cf.runs.job import Job


def found(classifier, data=None, kinds=KINDS):
    reader = load_reader(model(), NAMES)
    return findings_without_search(
        load_classifier(classifier, NAMES), data or rows(), reader, kinds
    )


@pytest.fixture
def run(monkeypatch, tmp_path):
    """An audit whose search has nothing to try."""

    def build(job):
        goal = goal_for(job.classifier(), job.checked)
        return CounterfactualAttack(goal, [], TableSwap({}), GreedySearch())

    def run(classifier, texts=TEXTS, **options):
        defaults = {"labels": GOLD, "label_names": NAMES, "reader": model()}
        return audit(classifier, texts, tmp_path / "audit", **defaults | options)

    monkeypatch.setattr(Job, "build", build)
    return run


def test_a_sound_model_gets_nothing_found_and_what_was_checked(run):
    result = run(model(), SIGNED, fail_on="all")
    assert result.findings == [] and result.passed
    assert str(result).startswith("Nothing found\n")
    assert all(f"Checked {kind}:" in str(result) for kind in KINDS)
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


def test_pronouns_follow_a_name():
    swapped = BUILT_IN[0].swapped({"text": "John lost his card, so help him."}, "Maria")
    assert swapped == {"text": "Maria lost her card, so help her."}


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
    assert least_share(Rate(10, 10)) == pytest.approx(0.05**0.1)
    assert least_share(Rate(10, 10), tries=50) == pytest.approx(0.001**0.1)


def test_a_gate_and_a_replay_of_a_flawed_and_a_mended_model(run, tmp_path):
    result = run(model(tablet=-6), SIGNED, fail_on="shortcut")
    assert not result.passed and SIGNATURE in str(result).splitlines()[2]
    [stored] = json.loads((tmp_path / "audit/summary.json").read_text())["findings"]
    assert stored.keys() >= {"kind", "title", "terms", "rate", "examples"}
    assert stored["rate"] == {"count": 24, "total": 24, "share": 1}
    for name, again, remains in (("same", model(tablet=-6), True), ("mended", model(), False)):
        options = {"label_names": NAMES, "fail_on": "shortcut"}
        replayed = replay(again, tmp_path / "audit", tmp_path / name, **options)
        assert [finding.still_present for finding in replayed.findings] == [remains]
        assert replayed.passed is not remains


def test_without_a_reader_an_audit_finishes_and_names_what_it_left_out(run):
    result = run(model(), reader=None, label_names=["0", "1"], labels=None, fail_on="shortcut")
    left_out = [kind for kind, check in result.summary["checks"].items() if not check["ran"]]
    assert left_out == ["shortcut", "missed_change", "label_error"]
    assert result.summary["complete"] and "LEFT OUT shortcut" in str(result)
    assert not result.passed


def test_a_mistyped_check_is_refused_before_the_model_loads(tmp_path, capsys):
    (tmp_path / "in.csv").write_text("text\nGood.\n")
    files = ["--input", str(tmp_path / "in.csv"), "--output", str(tmp_path / "out")]
    assert main(["audit", *files, "--model", "no/such", "--checks", "shortcuts"]) == 2
    assert "shortcut" in capsys.readouterr().err


def test_the_page_leads_with_findings_and_their_text_stays_text(run, browser):
    markup = "<img src=x onerror=window.ran=1>"
    result = run(model(tablet=-6), [f"{markup} {text}" for text in SIGNED], checks="shortcut")
    page = browser.new_page()
    page.goto(result.report.as_uri())
    card = page.locator(".finding").first
    assert SIGNATURE in card.locator("h3").inner_text() and markup in card.inner_text()
    assert card.bounding_box()["y"] < page.locator(".tiles").bounding_box()["y"]
    assert page.evaluate("window.ran") is None
    page.close()
