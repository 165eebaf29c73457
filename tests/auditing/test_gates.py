"""Gates pass only on evidence, and say what they could not see."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from flawed import GOLD, NAMES, SIGNED, TEXTS, inbox, model, spam_filter
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

from textattack_cf import UsageError, audit, replay
from textattack_cf.auditing.evidence.statistics import loss_upper_bound
from textattack_cf.auditing.metrics import Grade, Gradebook
from textattack_cf.auditing.no_worse import NoWorse
from textattack_cf.cli import main

ALWAYS_HAM = spam_filter(lambda text: True)


@pytest.fixture
def audited(tmp_path):
    def audited(classifier, rows=None, **options):
        options = {"checks": "none", "search_rows": 0} | options
        return audit(classifier, inbox() if rows is None else rows, tmp_path / "audit", **options)

    return audited


@pytest.fixture
def replayed(tmp_path):
    return lambda classifier, **options: replay(
        classifier, tmp_path / "audit", tmp_path / "replay", overwrite=True, **options
    )


def failed(result):
    return [gate.name for gate in result.gates if not gate.passed]


def number(text):
    return int("".join(filter(str.isdigit, text)))


def test_a_tie_is_not_given_the_stored_label(audited, replayed):
    audited(spam_filter())
    undecided = lambda texts: [{"ham": 0.5, "spam": 0.5}] * len(texts)  # noqa: E731
    result = replayed(undecided, no_worse=True, thresholds={"min_recall": 0.85})
    assert failed(result) == ["no_worse", "min_recall"] and result.summary["now_wrong"] == 100


@pytest.mark.parametrize("has_classes", [True, False])
def test_every_row_gets_the_label_of_the_models_own_predict(audited, has_classes):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    tuned = FixedThresholdClassifier(pipeline, threshold=0.3).fit(["win cash", "see you"], [1, 0])

    class Wrapped:
        predict, predict_proba = tuned.predict, tuned.predict_proba

    rows = pd.DataFrame({"text": ["win"] * 16 + ["see you"] * 16, "label": [1] * 16 + [0] * 16})
    result = audited(tuned if has_classes else Wrapped(), rows)
    assert result.summary["accuracy"]["share"] == tuned.score(rows["text"], rows["label"]) == 0.5


def test_a_replay_asks_about_the_rows_that_the_stored_model_failed_on(audited, replayed):
    def brittle(texts):
        if any("children" in text for text in texts):
            raise RuntimeError("too long")
        return spam_filter()(texts)

    audited(brittle)
    result = replayed(brittle, thresholds={"max_error_rate": 0})
    assert not result.passed and result.summary["error_rate"]["count"] == 66
    assert replayed(spam_filter()).summary["now_right"] == 66


@pytest.mark.parametrize(
    ("column", "value", "why"),
    [
        ("label", "junk", "100 had a gold label that the model lacks, as in “junk”"),
        ("text", "prize " * 4000, "100 had a text that is empty or too long"),
        ("text", "", "100 had a text that is empty or too long"),
    ],
)
def test_rows_that_cannot_be_graded_count_as_wrong_and_are_named(audited, column, value, why):
    rows = inbox()
    rows.loc[:99, column] = value
    gates = {"thresholds": {"min_accuracy": 0.99}, "fail_on": "weak_class"}
    result = audited(ALWAYS_HAM, rows, checks="weak_class", **gates)
    assert failed(result) == ["fail_on", "min_accuracy"]
    assert result.summary["accuracy"] == {"count": 100, "total": 200, "share": 0.5}
    assert why in str(result) and why in result.report.read_text()


def test_a_text_with_no_words_is_graded(audited):
    rows = pd.DataFrame({"text": [":)", "A prize"], "label": ["ham", "spam"]})
    summary = audited(spam_filter(), rows).summary
    assert summary["accuracy"]["count"] == 2 and summary["ungraded"] == []


def test_a_replay_runs_the_checks_that_its_gates_name(audited, replayed):
    rows, names = pd.DataFrame({"text": TEXTS, "label": GOLD}), {"label_names": NAMES}
    audited(model(), rows, checks="identity,leak", **names)
    biased = replayed(model(jamal=-6), fail_on="identity", **names)
    assert not biased.passed and biased.new_findings[0].terms == ["Jamal"]
    assert replayed(model(), fail_on="identity", **names).passed
    assert not replayed(model(), fail_on="leak", train=rows[:1], **names).passed
    with pytest.raises(UsageError, match="needs the training rows"):
        replayed(model(), fail_on="leak", **names)


def test_a_replay_checks_the_stored_audits_own_terms(audited, replayed):
    terms = {"job": ["a nurse", "a pilot", "a baker"]}
    audited(model(), TEXTS, checks="identity", terms=terms, label_names=NAMES)
    assert not replayed(model(pilot=-6), fail_on="identity", label_names=NAMES).passed


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"sms": ["See you Monday at 0"], "label": ["ham"], "comment": ["looks fine"]}, None),
        ({"sms": ["See you Monday at 0", "Hi"], "label": ["junk", "ham"]}, None),
        ({"sms": ["See you Monday at 0", "Hi"], "label": [None, "ham"]}, None),
        (
            {"msg": ["See you Monday at 0"], "label": ["ham"], "comment": ["looks fine"]},
            "same names",
        ),
        ({"premise": ["A b"], "hypothesis": ["C d"], "label": ["ham"]}, "same names"),
    ],
)
def test_a_leak_is_looked_for_in_the_right_column_of_every_training_row(audited, columns, said):
    rows = inbox().rename(columns={"text": "sms"})
    options = {"train": pd.DataFrame(columns), "checks": "leak", "fail_on": "leak"}
    if said:
        with pytest.raises(UsageError, match=said):
            audited(spam_filter(), rows, **options)
    else:
        assert audited(spam_filter(), rows, **options).findings[0].rows == [100]


def tags(never=None):
    return lambda texts: [
        {name: 0.9 if name in text and name != never else 0.2 for name in ("food", "price")}
        for text in texts
    ]


@pytest.mark.parametrize("joint", [None, "#", ";"])
def test_gates_cover_every_label_unless_a_target_names_one(audited, replayed, joint):
    lists = [["food"], ["price"], ["food", "price"], ["food"]] * 20
    cells = [joint.join(each) if joint else each for each in lists]
    rows = pd.DataFrame({"text": [f"{each} {n}" for n, each in enumerate(lists)], "labels": cells})
    gates = {"thresholds": {"min_recall": 0.9}}
    assert not audited(tags(never="price"), rows, **gates).passed
    assert audited(tags(never="price"), rows, target="food", overwrite=True, **gates).passed
    assert audited(tags(), rows, overwrite=True, **gates).passed
    gates |= {"no_worse": True, "fail_on": "weak_class"}
    assert failed(replayed(tags(never="price"), **gates)) == ["no_worse", "fail_on", "min_recall"]
    assert replayed(tags(never="price"), target="food", **gates).passed
    assert replayed(tags(), **gates).passed


def test_a_replays_figures_cover_every_label(audited, replayed):
    lists = [["food"], ["price"], ["food", "price"], ["food"]]
    rows = pd.DataFrame({"text": list(map(str, lists)), "labels": lists})
    audited(tags(), rows)
    result = replayed(tags(never="price"), thresholds={"max_changed_rate": 0})
    assert failed(result) == ["max_changed_rate"] and result.summary["now_wrong"] == 2
    assert (result.summary["stored_macro_f1"], result.summary["macro_f1"]) == (1, 0.5)
    for run in (replayed, lambda *given, **gates: audited(*given, rows, **gates)):
        with pytest.raises(UsageError, match="flips of one label"):
            run(tags(), thresholds={"max_flip_rate": 1})


def test_rows_without_a_gold_label_are_named(audited):
    rows = inbox()
    rows.loc[1:, "label"] = None
    assert "for lack of a gold label: 199 of 200 rows" in str(audited(spam_filter(), rows))


def test_a_label_with_no_gold_cannot_be_gated(audited):
    rows = pd.DataFrame({"text": ["food", "price"], "label": [1, 0]})
    with pytest.raises(UsageError, match="“price” has no gold labels"):
        audited(tags(), rows, thresholds={"min_accuracy": 0.5})


def test_a_slice_is_not_gone_because_the_other_rows_got_worse(audited, replayed):
    def blind(inside, outside):
        return spam_filter(lambda t: number(t) // 5 < (inside if "Win" in t else outside))

    assert audited(blind(20, 1), checks="slice").findings[0].terms == ["win"]
    assert replayed(blind(13, 10)).findings[0].still_present
    assert replayed(blind(1, 1)).findings[0].still_present is False


def test_a_shortcut_is_not_gone_because_its_class_is(audited, replayed):
    def three(lost):
        def answer(texts):
            for text, (negative, positive) in zip(texts, model(tablet=-6)(texts), strict=True):
                scores = {"negative": negative * (not lost), "positive": positive}
                scores["mixed"] = 2 * ("script" in text or "ending" in text)
                yield {name: score / sum(scores.values()) for name, score in scores.items()}

        return lambda texts: list(answer(texts))

    audited(three(False), SIGNED, checks="shortcut", reader=three(True))
    [finding] = [f for f in replayed(three(True)).findings if f.label == "negative"]
    assert finding.still_present is None and "now calls 0 rows “negative”" in finding.note


def test_a_model_without_a_class_gets_a_page_that_opens_with_it(audited, replayed):
    rows = inbox()
    rows.loc[:5, "label"] = "win"

    def labels(knows_win):
        return lambda texts: [
            "ham" if "prize" not in t else "win" if number(t) < 4 and knows_win else "spam"
            for t in texts
        ]

    audited(labels(True), rows)
    assert str(replayed(labels(False))).startswith("Lost: the model never gives “win”")
    result = replayed(labels(False), no_worse=True)
    assert result.verdict.exit_status == 1 and "never gives “win”" in result.verdict.words


def test_the_verdict_is_one_value_everywhere(audited, replayed, tmp_path):
    audited(spam_filter(lambda text: number(text) < 20))
    result = replayed(
        spam_filter(lambda t: number(t) < 20), no_worse=True, thresholds={"min_recall": 0.9}
    )
    words = "FAILED: Recall of “spam” is 80.0% (80 of 100), and must be at least 90%."
    lines, summary = (
        str(result).splitlines(),
        json.loads((tmp_path / "replay/summary.json").read_text()),
    )
    assert lines[0] == lines[-1] == summary["verdict"] == words and summary["passed"] is False
    assert f'<h2 id="headline" class="failed">{words}</h2>' in result.report.read_text()


def test_corrected_labels_clear_a_finding_that_named_a_few_right_rows(audited, replayed):
    rows, mistaken = inbox(), spam_filter(lambda text: number(text) == 7)
    noisy = rows.copy()
    noisy.loc[[*range(20, 26), *range(120, 126)], "label"] = ["ham"] * 6 + ["spam"] * 6
    [finding] = audited(mistaken, noisy, checks="label_error", reader=mistaken).findings
    assert 7 in finding.rows and replayed(mistaken).findings[0].still_present
    assert replayed(mistaken, input=rows).findings[0].still_present is False


def test_a_replays_commands_name_the_new_model_and_spare_that_replay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"text": [f"{t} Olé `debug=True`" for t in SIGNED], "label": GOLD})
    rows.to_csv("rows.csv", index=False, encoding="cp1252")
    for name in ("old.py", "new.py"):
        (tmp_path / name).write_text("import flawed\nmodel = flawed.model(tablet=-6)\n")
    common = "--label-names negative,positive --model-from-file"
    files = "--input rows.csv --train rows.csv --encoding cp1252 --output a --search-rows 0"
    assert main(f"audit {files} --checks shortcut {common} old.py".split()) == 0
    printed = capsys.readouterr().out
    assert "`debug=True`" in printed and "--debug" not in printed
    [finding] = json.loads((tmp_path / "a/summary.json").read_text())["findings"]
    repair, confirm = (shlex.split(command)[1:] for command in finding["commands"])
    assert main(repair) == 0 and main(confirm) == 1
    assert main(f"audit --replay a --output a-replay --overwrite {common} new.py".split()) == 0
    [finding] = json.loads((tmp_path / "a-replay/summary.json").read_text())["findings"]
    confirm = shlex.split(finding["commands"][-1])
    assert "new.py" in confirm and confirm[confirm.index("--output") + 1] != "a-replay"


def test_a_findings_command_passes_once_that_finding_is_cured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "label": GOLD}).to_csv("rows.csv", index=False)
    models = {"old.py": "jamal=-6, muslim=-6", "new.py": "muslim=-6"}
    for name, weights in models.items():
        (tmp_path / name).write_text(f"import flawed\nmodel = flawed.model({weights})\n")
    flags = "--input rows.csv --output a --search-rows 0 --checks identity --label-names"
    assert main(f"audit {flags} negative,positive --model-from-file old.py".split()) == 0
    statuses = {
        finding["terms"][0]: main(finding["commands"][-1].replace("old.py", "new.py").split()[1:])
        for finding in json.loads((tmp_path / "a/summary.json").read_text())["findings"]
    }
    assert statuses == {"Jamal": 0, "Muslim": 1}


def compared(golds, before, now, texts=None, **options):
    texts = range(len(golds)) if texts is None else texts
    old, new = (
        Gradebook(
            (
                Grade(n, *map(str, row))
                for n, row in enumerate(zip(texts, golds, given, strict=True))
            ),
            (),
        )
        for given in (before, now)
    )
    return NoWorse(**options).gate([old], [new], []).details


@pytest.mark.parametrize(
    ("rows", "broken", "fixed", "verdict"),
    [
        (32, 0, 0, "cannot_tell"),
        (61, 0, 0, "no_worse"),
        (4, 4, 0, "cannot_tell"),
        (30, 4, 0, "cannot_tell"),
        (1000, 20, 15, "no_worse"),
        (1000, 20, 2, "worse"),
        (200, 12, 8, "cannot_tell"),
    ],
)
def test_the_three_verdicts(rows, broken, fixed, verdict):
    golds = np.arange(rows) % 2
    before, now = golds.copy(), golds.copy()
    now[:broken], before[rows - fixed :] = 1 - now[:broken], 1 - before[rows - fixed :]
    details = compared(golds, before, now)
    assert details["verdict"] == verdict
    assert (details["rows_needed"] or 0) > rows or verdict != "cannot_tell"


def test_copies_of_a_text_are_one_observation_and_still_cannot_hide_a_loss():
    for copies, verdict in ((9, "no_worse"), (90, "cannot_tell")):
        texts = [*range(999), *[999] * copies]
        golds = np.array(texts) % 2
        now = np.where(np.array(texts) == 999, 0, golds)
        assert compared(golds, golds, now, texts)["verdict"] == verdict


def test_a_trade_between_classes_passes_on_macro_f1_alone():
    golds = np.repeat([0, 1], [900, 100])
    before, now = np.repeat([0, 1], [980, 20]), np.repeat([1, 0, 1], [50, 860, 90])
    assert compared(golds, before, now)["verdict"] == "worse"
    assert compared(golds, before, now, measures=["macro_f1"])["verdict"] == "no_worse"
    assert compared(golds, now, before, measures=["macro_f1"])["verdict"] == "worse"


@pytest.mark.parametrize(
    ("broken", "verdict", "needed"), [(100, "worse", 0), (45, "cannot_tell", 4000)]
)
def test_the_tolerance_holds_whatever_the_measures(broken, verdict, needed):
    golds = np.arange(1000) % 2
    now = np.where(np.arange(1000) < broken, 1 - golds, golds)
    details = compared(golds, golds, now, measures=["slices"])
    assert details["verdict"] == verdict and (details["rows_needed"] or 0) >= needed


def test_equally_good_models_of_many_classes_seldom_fail():
    rng, golds, verdicts = np.random.default_rng(0), np.repeat(np.arange(77), 13), []

    def answers():
        return np.where(rng.random(1001) < 0.7, golds, (golds + rng.integers(1, 77, 1001)) % 77)

    for _ in range(100):
        before = answers()
        now = np.where(rng.random(1001) < 0.4, answers(), before)  # A fifth of the rows change.
        verdicts.append(compared(golds, before, now)["verdict"])
    assert verdicts.count("no_worse") >= 95


@pytest.mark.parametrize("rows", [30, 61, 100])
def test_a_model_that_is_worse_by_the_tolerance_passes_at_most_one_time_in_twenty(rows):
    passing = [
        (broken, fixed)
        for broken in range(rows + 1)
        for fixed in range(rows + 1 - broken)
        if loss_upper_bound(broken, fixed, rows) < 0.05
    ]
    for fixing in (1e-9, 0.02, 0.1, 0.3):
        shares = fixing + 0.05, fixing, 0.95 - 2 * fixing
        counts = [(broken, fixed, rows - broken - fixed) for broken, fixed in passing]
        assert stats.multinomial.pmf(counts, rows, shares).sum() <= 0.05


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"no_worse": "f1"}, "Unknown measure"),
        ({"no_worse": True, "tolerance": 5}, "between 0 and 1"),
        ({"tolerance": 0.1}, "goes with"),
        ({"target": "spam"}, "multi-label"),
    ],
)
def test_mistakes(audited, replayed, options, said):
    audited(spam_filter())
    with pytest.raises(UsageError, match=said):
        replayed(spam_filter(), **options)
