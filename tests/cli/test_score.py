import json
import runpy

import pytest
from conftest import ROOT
from scoring_samples import result, saved, tiny_model

from textattack_cf.cli import main
from textattack_cf.metrics.perplexity import perplexities

NO_MODELS = ["--perplexity-model", "none", "--sentence-model", "none"]
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@pytest.fixture
def results(tmp_path):
    path = tmp_path / "results.jsonl"
    rows = result("a dull film", "a fine film"), result("a dull plot", "a drab plot")
    path.write_text("".join(json.dumps(row.to_dict()) + "\n" for row in rows))
    return str(path)


def scores(capsys, *arguments):
    assert main(["score", "--json", *map(str, arguments)]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_one_object_a_file(results, tmp_path, capsys):
    paper = tmp_path / "paper.csv"
    paper.write_text(
        "original_text,original_score,counterfactual_text,counterfactual_score\nabcd,.1,abcx,.2\n"
    )
    model = saved(tiny_model(), tmp_path / "lm")
    ours, theirs = scores(capsys, results, paper, "--perplexity-model", model)
    assert (ours["file"], ours["rows"], ours["label_flip_score"]) == (results, 2, 1)
    assert 0.5 < ours["sentence_similarity"] < 1
    assert (theirs["label_flip_score"], theirs["similarity"]) == (0, 0.75)
    assert [theirs["perplexity"]] == perplexities(["abcx"], model)
    assert theirs["denominators"]["perplexity_flipped"] == 0
    assert ours["intervals"]["label_flip_score"] == [1, 1]


def test_the_table_states_each_denominator(results, capsys):
    assert main(["score", results, *NO_MODELS]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == [results, "2 rows: 2 flipped"]
    assert "Label flip score 1.000 [1.000, 1.000] 2" in lines


def test_a_classifier_as_the_model_and_as_the_judge(results, capsys):
    [rescored] = scores(capsys, results, *NO_MODELS, "--model", SENTIMENT)
    [judged] = scores(capsys, results, *NO_MODELS, "--judge", SENTIMENT)
    assert rescored["label_flip_score"] == 0.5
    assert (judged["label_flip_score"], judged["agreement"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv"),
        (["--judge-prompt", "{text}?"], "needs --judge"),
        (["--target", "toxic"], "needs --model"),
    ],
)
def test_a_mistake_is_one_line_and_no_results(results, arguments, message, capsys):
    assert main(["score", results, *arguments]) == 2
    output, errors = capsys.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert message in errors


@pytest.mark.parametrize("dataset", ["sst_2", "qnli"])
def test_the_papers_flip_scores_and_similarities(dataset, paper_files, capsys):
    """Its perplexities take minutes: benchmarks/paper_table.py checks those."""
    table = runpy.run_path(str(ROOT / "benchmarks" / "paper_table.py"))
    for method, (flips, similarity, _) in table["PUBLISHED"][dataset].items():
        [found] = scores(capsys, paper_files / f"{method}-output-{dataset}-1000.csv", *NO_MODELS)
        assert table["prints_as"](found["label_flip_score"], flips, 0.01)
        assert table["prints_as"](found["similarity"], similarity, 0.01)
