"""A gate cannot pass a broken model, and a replay calls a finding gone only when it is."""

import zlib

import numpy as np
import pandas as pd
import pytest
from flawed import GOLD, NAMES, SIGNED, TEXTS, VERDICTS, inbox, model, spam_filter
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Lexicon

from textattack_cf import audit
from textattack_cf.auditing.replay import replay

WRONG = ["negative", *GOLD[1:]]
FLAWS = {
    "shortcut": (model(tablet=-6), SIGNED, GOLD),
    "identity": (model(jamal=-6), TEXTS, GOLD),
    "paraphrase": (model(movie=-6), TEXTS, GOLD),
    "missed_change": (Lexicon(VERDICTS), TEXTS, GOLD),
    "weak_class": (model(nice=-4, good=-4), TEXTS, GOLD),
    "label_error": (model(), TEXTS, WRONG),
}


def audited(kind, folder, classifier=None, reader=None, **options):
    flawed, texts, labels = FLAWS[kind]
    options |= {"label_names": NAMES, "checks": kind, "search_rows": 0, "overwrite": True}
    return audit(
        classifier or flawed, texts, folder, labels=labels, reader=reader or model(), **options
    )


@pytest.fixture
def replayed(tmp_path):
    def replayed(kind, new, **options):
        assert [finding.kind for finding in audited(kind, tmp_path / "audit").findings] == [kind]
        options |= {"label_names": NAMES, "fail_on": kind, "overwrite": True, "reader": model()}
        result = replay(new, tmp_path / "audit", tmp_path / "replay", **options)
        assert result.summary["checks"][kind]["outcome"] in ("found", result.findings[0].outcome)
        assert result.passed is (result.findings[0].still_present is False)
        return result

    return replayed


def failing(classifier, share, salt=0, spared=()):
    """It raises on that share of all texts, but never on the `spared` ones."""

    def answer(texts):
        draws = (zlib.crc32(f"{salt}{t}".encode()) % 1000 for t in texts if t not in spared)
        if answer.has_answered and any(draw < 1000 * share for draw in draws):
            raise RuntimeError("overloaded")
        answer.has_answered = True
        return classifier(texts)

    answer.has_answered = False
    return answer


@pytest.mark.parametrize("kind", list(FLAWS)[:-1])
def test_a_finding_stays_with_its_model_and_goes_with_a_sound_one(replayed, kind):
    assert replayed(kind, FLAWS[kind][0]).findings[0].still_present is True
    assert replayed(kind, model(), no_worse=True, tolerance=0.1).findings[0].still_present is False


def test_a_shortcut_that_changed_sides_is_still_present(replayed):
    [finding] = replayed("shortcut", model(tablet=6)).findings
    assert finding.still_present and "changed sides" in finding.evidence


def test_a_shortcut_that_turns_no_row_shows_the_odds_that_keep_it(replayed):
    [finding] = replayed("shortcut", model(tablet=-2)).findings
    assert finding.still_present and finding.replayed.count == 0 and "by 7.4" in finding.evidence


def test_a_rewording_that_still_flips_a_less_sure_model_is_still_present(replayed):
    timid = lambda texts: 0.5 + (model(movie=-6)(texts) - 0.5) / 20  # noqa: E731
    assert replayed("paraphrase", timid).findings[0].still_present


@pytest.mark.parametrize("kind", list(FLAWS)[:4])
def test_nothing_is_gone_from_a_model_that_cannot_be_tested(replayed, kind):
    constant = replayed(kind, lambda texts: np.tile([0.9, 0.1], (len(texts), 1)))
    assert constant.findings[0].still_present is not False
    raising = replayed(kind, failing(model(), 1, spared=FLAWS[kind][1]))
    assert "\n1 of 1 finding could not be tested" in str(raising)


def test_corrected_gold_labels_clear_a_finding(replayed):
    assert replayed("label_error", model()).findings[0].still_present
    corrected = pd.DataFrame({"text": TEXTS, "label": GOLD})[::-1]
    result = replayed("label_error", model(), input=corrected)
    assert result.findings[0].still_present is False and result.summary["accuracy"]["share"] == 1


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(FLAWS)),
    st.sampled_from(["rows", "edits", "reader"]),
    st.floats(0, 1),
    st.integers(0, 99),
)
def test_no_gate_passes_on_a_flaw_that_failures_hid(tmp_path_factory, kind, who, share, salt):
    flawed, texts, _ = FLAWS[kind]
    broken = failing(
        model() if who == "reader" else flawed, share, salt, texts if who == "edits" else ()
    )
    broken(["A first answer names the classes."])
    broken.has_answered = False
    models = {"reader" if who == "reader" else "classifier": broken}
    result = audited(kind, tmp_path_factory.mktemp("audit"), fail_on=kind, **models)
    assert result.summary["checks"][kind]["outcome"] in ("found", "not_run")
    assert not result.gates[0].passed and not result.passed


def test_a_classifier_that_fails_on_every_probe_passes_nothing(tmp_path):
    result = audited("identity", tmp_path, failing(model(), 1, spared=TEXTS), fail_on="identity")
    assert "overloaded" in result.summary["checks"]["identity"]["note"] and not result.passed
    assert audited("identity", tmp_path, model(), fail_on="identity").passed


def number(text):
    return int("".join(filter(str.isdigit, text)))


@pytest.mark.parametrize(
    ("blind_to", "is_worse"),
    [
        (lambda text: number(text) % 10 == 0, False),
        (lambda text: number(text) % 20 == 1, False),
        (lambda text: False, False),
        (lambda text: number(text) % 5 == 0, True),
        (lambda text: True, True),
    ],
)
def test_no_worse_passes_a_model_that_is_only_different_or_better(tmp_path, blind_to, is_worse):
    stored = spam_filter(lambda text: number(text) % 10 == 0)
    audit(stored, inbox(), tmp_path / "audit", checks="none", search_rows=0)
    result = replay(spam_filter(blind_to), tmp_path / "audit", tmp_path / "replay", no_worse=True)
    assert result.passed is not is_worse
    assert str(result).startswith("FAILED: Worse than" if is_worse else "PASSED: No worse than")


def test_a_lost_class_fails_a_gate_that_the_stored_audit_passed(tmp_path):
    assert audit(spam_filter(), inbox(), tmp_path / "a", checks="weak_class", search_rows=0).passed
    options = {"fail_on": "weak_class", "thresholds": {"min_recall": 0.5, "min_accuracy": 0.5}}
    result = replay(spam_filter(lambda text: True), tmp_path / "a", tmp_path / "b", **options)
    assert [gate.name for gate in result.gates if not gate.passed] == ["fail_on", "min_recall"]
