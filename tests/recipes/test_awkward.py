"""Texts that break tools like this one, under every recipe and both commands."""

import csv
import json
import sys

import pytest
from chat_server import chat_server, completion, isolated_chat  # noqa: F401
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from textattack.commands.textattack_cli import main as textattack_main
from toys import Lexicon

from textattack_cf import read_records
from textattack_cf.cli import main
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.catalog import RECIPES
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job
from textattack_cf.text.edits import apply
from textattack_cf.text.words import edit_cap, whole_words, word_distance

# Each text, and the parts of it that must come through whole.
SINGLES = {
    "Meh": [],
    "": [],
    "10/10": [],
    "👍👍": ["👍"],
    ">>>>>> awful <<<": [">>>>>> ", " <<<"],
    "Nothing thin in it, a good meal": [","],
    "Unwatchably dull": [],
    "It’s  GREAT — Zoë’s best,\treally.": [" — ", ",\t"],
    "A great 3.5 hours in the U.S. capital": [],
    "The [MASK] and [SEP] jokes in <s> were awful": ["[", "]", "<", ">"],
    '<b>Awful</b> <script>x()</script> & "dull"': ["</", '& "'],
    "=SUM(A1) was a nice surprise": ["=", "("],
    "Qué mal, oye: 这部电影很差": [",", ":"],
    "fine film " * 100: [],
}
PAIRS = [("Hello", "I left"), ("What does <SPLIT> mean?", "It means a bad split.")]
OPPOSITES = {"awful": "great", "Awful": "Great", "dull": "good", "good": "bad", "GREAT": "BAD"}


def with_opposites(request):
    """Answers with the prompt's own tagged text, in which some words are turned round."""
    prompt = "\n".join(message["content"] for message in request["messages"])
    text = prompt[prompt.rfind("<text>") : prompt.rfind("</text>")].removeprefix("<text>")
    for old, new in OPPOSITES.items():
        if old in text:
            return completion(f"<words>{old}</words><new>{text.replace(old, new)}</new>")
    return completion(f"<words>film</words><new>{text}</new>")


@pytest.fixture(params=RECIPES)
def recipe(request, tiny_classifier, tiny_masked_lm, server):
    server.script(with_opposites)
    options = {
        "fluent-flip": f"masked_lm={tiny_masked_lm}",
        "contrast-flip": f"max_edit_rate=0.3,reader={tiny_classifier}",
        "paraphrase-flip": f"equivalence_model=None,reader={tiny_classifier}",
        "hotflip-cf": "candidates=30,beam_width=4",
        "fizle-naive": "llm=m",
        "fizle-guided": "llm=m",
    }.get(request.param, f"masked_lm={tiny_masked_lm}")
    if request.param == "polyjuice":
        options = f"generator={request.getfixturevalue('generator')},samples=8"
    return f"{request.param}^{options},query_budget=120"


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def check_edits(result):
    """What holds of every result, flipped or not."""
    assert result.status != "error", result.reason
    assert result.flipped or result.reason
    if result.counterfactual:
        assert apply(result.original, result.edits) == result.counterfactual
        assert word_distance(result.original, result.counterfactual) <= edit_cap(
            result.original, 0.3
        )
    for word in whole_words(result.original):
        ends = [at for e in result.edits if e.field == word.field for at in (e.start, e.end)]
        assert not any(word.start < at < word.end for at in ends)


def test_explain(recipe, tiny_classifier, tmp_path):
    def explained(name, rows):
        output = tmp_path / f"{name}-out.jsonl"
        files = ["--input", write_rows(tmp_path / f"{name}.jsonl", rows), "--output", str(output)]
        assert main(["explain", "--model", tiny_classifier, "--recipe", recipe, *files]) == 0
        results = list(read_records(output))
        assert [result.original for result in results] == rows
        for result in results:
            check_edits(result)
        return results

    results = dict(zip(SINGLES, explained("singles", [{"text": t} for t in SINGLES]), strict=True))
    assert results[""].status == "skipped"
    assert "only part" in results["fine film " * 100].notes[-1]
    assert any(result.edits for result in results.values())
    for text, result in results.items():
        edited = (result.counterfactual or result.original)["text"]
        assert "##" not in edited
        if not recipe.startswith("polyjuice"):  # It may rewrite a whole sentence.
            assert all(part in edited for part in SINGLES[text])
    for result in explained("pairs", [{"text": one, "text_pair": other} for one, other in PAIRS]):
        assert list(result.counterfactual or result.original) == ["text", "text_pair"]


def test_textattack_attack(recipe, tiny_classifier, tmp_path, monkeypatch):
    short = [text for text in SINGLES if len(text) < 100]
    pairs = [{"text": one, "text_pair": other} for one, other in PAIRS]
    for rows in ([{"text": text} for text in short], pairs):
        data, log = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "log.csv"
        flags = ["--dataset-from-file", data, "-n", "-1", "--log-to-csv", str(log)]
        command = ["textattack", "attack", "--recipe", recipe, "--model", tiny_classifier]
        monkeypatch.setattr(sys, "argv", command + flags)
        textattack_main()
        with open(log, newline="", encoding="utf-8") as file:
            logged = list(csv.DictReader(file))
        assert len(logged) == len(rows)
        for row, line in zip(rows, logged, strict=True):
            assert (line["result_type"] == "Skipped") == (row["text"] == "")


pieces = st.one_of(
    st.text(max_size=4),
    st.sampled_from(["bad", "Great", "awful", "keep", "KEEP", "#12", " ", " ", "’", "-", "a "]),
)


@pytest.mark.parametrize("name", ["fluent-flip", "closs-eo", "hotflip-cf"])
def test_any_unicode_rebuilds_keeps_the_protected_and_holds_the_cap(
    name, tiny_classifier, tiny_masked_lm
):
    options = {} if name == "hotflip-cf" else {"masked_lm": tiny_masked_lm}
    source = ModelSource(tiny_classifier)
    if name == "fluent-flip":
        source = ModelSource(Lexicon())
    explainer = Explainer(
        Job.create(source, name, protect=r"keep|#\d+", query_budget=80, **options)
    )
    statuses = set()

    @settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
    @given(st.lists(pieces, min_size=1, max_size=12).map("".join), st.sampled_from(["keep", "#7"]))
    def check(noise, kept):
        text = f"{noise} {kept} {noise[::-1]} bad"
        result = explainer.explain(Row(0, {"text": text}))
        check_edits(result)
        start = len(noise) + 1
        assert not any(e.start < start + len(kept) and start < e.end for e in result.edits)
        statuses.add(result.status)

    check()
    assert "flipped" in statuses
