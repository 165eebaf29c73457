import csv
import json

import pandas as pd
import pytest
from own_recipes import Opposites, PlainRecipe
from scoring_samples import saved, tiny_model
from toys import Lexicon

from textattack_cf import compare as compare_in_python
from textattack_cf.cli import main
from textattack_cf.comparing.compare import resembles_a_recipe, result_file_name
from textattack_cf.options import split_recipes
from textattack_cf.records import read_records

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NO_MODELS = ["--perplexity-model", "none", "--sentence-model", "none"]
NARROW = "hotflip-cf^beam_width=2,candidates=5"
KEYWORD_MODEL = """
label_names = ["negative", "positive"]

def model(texts):
    return [[0.9, 0.1] if "dull" in text else [0.2, 0.8] for text in texts]
"""


@pytest.mark.parametrize(
    "recipes",
    [
        ["closs-eo", "hotflip-cf"],
        ["closs-eo^beam_width=5,candidates=10", "hotflip-cf"],
        ["closs-eo^beam_width=5", "closs-eo^beam_width=1", "deepwordbug"],
        ["polyjuice^codes=negation,lexical,seed=1", "closs"],
        ["closs^protect=['a', 'closs'],target='x,closs'", "closs^protect=a,b"],
        ["fizle-naive^labels=open,close", "fizle-naive^labels=open,close^seed=1", "bae"],
        ["closs^protect=don't", "closs^protect=can't,a{1,3}"],
        ["closs^protect=film", "hotflp-cf"],  # misspelt, and not a second protected word
    ],
)
def test_commas_part_recipes_options_and_values(recipes):
    assert split_recipes(",".join(recipes), resembles_a_recipe) == recipes
    assert split_recipes(" , ".join(recipes) + ",", resembles_a_recipe) == recipes


def test_each_recipe_has_its_own_safe_file_name():
    names = [
        result_file_name(r) for r in ("closs", "closs^x=../a", "closs^x=..a", "closs^x=é" * 99)
    ]
    assert names[0] == "closs.jsonl"
    assert len(set(names)) == 4
    assert all("/" not in name and len(name) < 80 for name in names)


@pytest.fixture
def compare(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("text\na dull film\n...\nthe plot is dull\n")
    (tmp_path / "model.py").write_text(KEYWORD_MODEL)

    def run(recipes, *more):
        model = [] if "--model" in more else ["--model-from-file", tmp_path / "model.py"]
        arguments = ["--recipes", recipes, "--input", rows, "--output", tmp_path / "out"]
        return main(["compare", *map(str, (*arguments, *model, *more))])

    return run


def test_our_recipe_beside_textattacks_and_a_rerun(compare, tmp_path, capsys):
    first, second = (
        saved(tiny_model(), tmp_path / "a"),
        saved(tiny_model(n_inner=8), tmp_path / "b"),
    )
    arguments = [f"{NARROW},deepwordbug", "--model", SENTIMENT, "--judge", SENTIMENT, "--seed", 3]
    arguments += ["--perplexity-model", first, "--perplexity-model", second]
    arguments += ["--sentence-model", "none"]
    assert compare(*arguments, "--limit", 2) == 0
    out = tmp_path / "out"
    started = (out / "deepwordbug.jsonl").read_bytes()
    capsys.readouterr()
    assert compare(*arguments) == 0
    assert (out / "deepwordbug.jsonl").read_bytes().startswith(started)
    assert f"{NARROW} − deepwordbug" in capsys.readouterr().out

    manifest = json.loads((out / "manifest.json").read_text())
    assert (manifest["seed"], manifest["input"]["rows"]) == (3, 3)
    assert manifest["recipes"][0]["settings"]["options"]["candidates"] == 5
    assert len(manifest["hub_revisions"][SENTIMENT]) == 40
    assert manifest["versions"]["textattack"].startswith("0.3")
    with open(out / "table.csv", encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file))
    for row, recipe in zip(table, manifest["recipes"], strict=True):
        flips = sum(record.flipped for record in read_records(out / recipe["file"]))
        assert (row["recipe"], row["rows"], row["skipped"]) == (recipe["name"], "3", "1")
        assert float(row["label_flip_score"]) == flips / 3 > 0
        assert (row["agreement"], row["agreement_rows"]) == ("1.0", str(flips))
        assert row["perplexity"] != row[f"perplexity[{second}]"]
    assert "the plot is dull" in (out / "report.html").read_text(encoding="utf-8")


def test_the_paper_protocol_yields_to_an_option(compare, tmp_path, monkeypatch):
    from textattack_cf.options.common import Options

    monkeypatch.setattr(Options, "PAPER", {"query_budget": 40})
    assert (
        compare("deepwordbug,deepwordbug^query_budget=30", "--protocol", "paper", *NO_MODELS) == 0
    )
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert [r["settings"]["options"]["query_budget"] for r in manifest["recipes"]] == [40, 30]
    assert manifest["protocol"] == "paper"


def test_other_settings_need_overwrite(compare, capsys):
    assert compare("deepwordbug", *NO_MODELS) == 0
    assert compare("deepwordbug", "--seed", 1, *NO_MODELS) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert compare("deepwordbug", "--seed", 1, "--overwrite", *NO_MODELS) == 0


@pytest.mark.parametrize(
    ("recipes", "message"),
    [
        ("deepwordbug,hotflp-cf", "Did you mean 'hotflip-cf'"),
        ("deepwordbug,closs-eo^beam_wdth=2", "Did you mean 'beam_width'"),
        ("deepwordbug,deepwordbug", "twice"),
        ("deepwordbug,hotflip-cf", "needs gradients"),
        (",", "Name the recipes"),
    ],
)
def test_a_mistake_in_the_last_recipe_stops_the_first(compare, recipes, message, tmp_path, capsys):
    assert compare(recipes, *NO_MODELS) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("out/*"))


def test_the_report_never_replaces_the_input(compare, tmp_path, capsys):
    source = tmp_path / "out" / "table.csv"
    source.parent.mkdir()
    source.write_text("text\na dull film\n")
    assert compare("deepwordbug", "--input", source, *NO_MODELS) == 2
    assert "replace the input" in capsys.readouterr().err
    assert source.read_text() == "text\na dull film\n"


@pytest.mark.parametrize("writes", [False, True])
def test_own_recipes_on_a_series_from_python(writes, tmp_path):
    texts = pd.Series(["a bad film", "a dull film"], index=["x", "y"])
    result = compare_in_python(
        Lexicon(),
        texts,
        tmp_path if writes else None,
        recipes=[Opposites, (Opposites, {"praise": "<b>"}), PlainRecipe],
        perplexity_model=None,
        sentence_model=None,
        judge=Lexicon(),
    )
    table = result.to_pandas()
    assert table["flipped"].to_dict() == {
        "Opposites": 2,
        "Opposites^praise=<b>": 0,
        "PlainRecipe": 1,
    }
    assert table.loc["PlainRecipe", "agreement"] == 1
    assert result.results["PlainRecipe"].to_pandas().loc["x", "counterfactual"] == "a good film"
    assert "praise=&lt;b&gt;" in result._repr_html_()
    assert result.report == (tmp_path / "report.html" if writes else None)
    assert (tmp_path / "table.csv").exists() == writes
