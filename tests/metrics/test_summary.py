import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scoring_samples import result, saved, tiny_model

from textattack_cf import metrics
from textattack_cf.metrics.intervals import estimate, paired_difference
from textattack_cf.metrics.perplexity import perplexities
from textattack_cf.metrics.summary import Figure, summarize
from textattack_cf.text.words import MAX_CHARACTERS

RESULTS = [
    result("a dull film", "a fine film", queries=10),
    result("so bad", "very good", queries=20),  # two edits, against a cap of one
    result("a poor plot", "a poor plan", "not_flipped", queries=60),
    result("!", None, "skipped"),
    result("broken", None, "error"),
]


def figures(summary):
    return {name: (figure.value, figure.rows) for name, figure in summary.figures.items()}


def test_measures_of_one_row():
    assert metrics.similarity("kitten", "sitting") == pytest.approx(1 - 3 / 7)
    assert metrics.similarity("", "") == 1
    pair = {"question": "who won", "answer": "she did"}
    assert metrics.joined(pair) == "who won [SEP] she did"
    assert metrics.word_edit_rate(pair, {"question": "who won she did not"}) == 1 / 4
    assert metrics.word_edit_rate({"text": "!"}, {"text": "yes"}) is None


def test_every_figure_counts_the_rows_that_it_says():
    summary = summarize(RESULTS)
    assert summary.statuses == {"flipped": 2, "not_flipped": 1, "skipped": 1, "error": 1}
    flips = 7 / 11 + 2 / 9
    assert figures(summary) == {
        "label_flip_score": (2 / 5, 5),
        "label_flip_score_attempted": (2 / 4, 4),
        "label_flip_score_within_cap": (1 / 5, 5),
        "similarity": (pytest.approx((flips + 9 / 11 + 1 + 1) / 5), 5),
        "similarity_flipped": (pytest.approx(flips / 2), 2),
        "word_edit_rate": (pytest.approx((1 / 3 + 1 + 1 / 3 + 0) / 4), 4),
        "word_edit_rate_flipped": (pytest.approx((1 / 3 + 1) / 2), 2),
        "queries": (90 / 4, 4),
    }


def test_perplexities_are_medians_and_a_second_model_has_its_own(tmp_path):
    first = saved(tiny_model(), tmp_path / "first")
    second = saved(tiny_model(n_inner=8), tmp_path / "second")
    found = figures(summarize(RESULTS, perplexity_models=[first, second]))
    for model, key in (first, ""), (second, f"[{second}]"):
        after = perplexities(["a fine film", "very good", "a poor plan", "broken"], model)
        before = perplexities(["a dull film", "so bad", "a poor plot", "broken"], model)
        assert found[f"perplexity{key}"] == (np.median(after), 4)
        assert found[f"perplexity_flipped{key}"] == (np.median(after[:2]), 2)
        assert found[f"original_perplexity{key}"] == (np.median(before), 4)
        assert found[f"perplexity_ratio{key}"] == (np.median(after) / np.median(before), 4)
        own = np.divide(after, before)
        assert found[f"paired_perplexity_ratio{key}"] == (np.median(own), 4)
        assert found[f"paired_perplexity_ratio_flipped{key}"] == (np.median(own[:2]), 2)


def test_meanings_are_shares_of_the_flips_that_a_reader_saw():
    read = [result("dull", "fine", meaning=kind) for kind in ("changed", "changed", "unclear")]
    found = figures(summarize([*read, *RESULTS]))
    shares = [found[f"meaning_{kind}"] for kind in ("changed", "kept", "unclear")]
    assert shares == [(2 / 3, 3), (0, 3), (1 / 3, 3)]


def test_an_enormous_text_is_counted_but_has_no_perplexity(tmp_path):
    results = [RESULTS[0], result("word " * MAX_CHARACTERS, None, "skipped")]
    summary = summarize(results, perplexity_models=[saved(tiny_model(), tmp_path)])
    assert (summary["similarity"].rows, summary["perplexity"].rows) == (2, 1)


def test_agreement_is_over_flips():
    verdicts = {"a fine film": "positive", "very good": "negative"}
    judge = SimpleNamespace(labels=lambda rows: [verdicts[row["text"]] for row in rows])
    assert figures(summarize(RESULTS, judge=judge))["agreement"] == (0.5, 2)


@pytest.mark.parametrize("results", [[], RESULTS[2:]])
def test_a_figure_without_rows_is_null_and_not_nan(results, tmp_path):
    summary = summarize(results, perplexity_models=[saved(tiny_model(), tmp_path)])
    record = json.loads(json.dumps(summary.to_dict(), allow_nan=False))
    assert record["similarity_flipped"] is record["perplexity_ratio_flipped"] is None
    assert record["denominators"]["similarity_flipped"] == 0


def test_an_interval_is_seeded_and_as_wide_as_theory_says():
    figure = Figure("Flips", np.array([0.0, 1.0] * 200 + [np.nan]))
    value, low, high, rows = estimate(figure)
    assert (value, rows) == (0.5, 400)
    assert (low, high) == pytest.approx((0.5 - 1.96 / 40, 0.5 + 1.96 / 40), abs=0.006)
    spread = Figure("Spread", np.arange(50.0))
    assert estimate(spread, seed=1) == estimate(spread, seed=1) != estimate(spread, seed=2)
    assert estimate(Figure("One row", np.array([0.3]))) == (0.3, None, None, 1)


def test_pairing_sees_a_small_steady_difference_between_noisy_rows():
    noisy = np.random.default_rng(0).normal(size=100)
    better = noisy + 0.01
    better[:10] = np.nan
    difference = paired_difference(Figure("Better", better), Figure("Noisy", noisy))
    assert difference == pytest.approx((0.01, 0.01, 0.01, 90))


def test_measuring_without_models_imports_no_framework():
    script = (
        "import sys, textattack_cf.cli.score, textattack_cf.cli.compare\n"
        "from textattack_cf.metrics.summary import summarize\n"
        "summarize([])\n"
        "sys.exit(', '.join({'torch', 'textattack', 'tensorflow'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
