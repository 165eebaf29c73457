"""The chat recipes end to end, with a scripted server and a classifier that counts words."""

import pickle
import threading
from collections import OrderedDict

import pytest
from chat_server import HANG, KEY, chat_server, completion, error, isolated_chat  # noqa: F401
from textattack import Attack, AttackArgs, Attacker
from textattack.constraints.pre_transformation import RepeatModification
from textattack.datasets import Dataset
from textattack.search_methods import GreedySearch

from textattack_cf import FizleNaive, UsageError, explain, read_records
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.options.rewrite import ChatOptions, FizleOptions
from textattack_cf.runs.job import Job
from textattack_cf.runs.run import run_to_file
from textattack_cf.text.edited_text import new_text
from textattack_cf.transformations.chat_rewrite import FizleRewrite, GuidedRewrite

TEXT = "The plot is dull and the cast is tired"
FLIPPED = "The plot is great and the cast is tired"
LABELS = ["gloomy", "happy"]


def likes_great(texts):
    return [[0.1, 0.9] if "great" in str(text) else [0.8, 0.2] for text in texts]


def fizle(text=TEXT, recipe="fizle-naive", **options):
    return explain(text, likes_great, recipe, label_names=LABELS, llm="m", **options)


def tagged(*texts):
    return completion(*(f"<new>{text}</new>" for text in texts))


def brightened(request):
    text = request["messages"][-1]["content"].partition("<text>")[2].partition("</text>")[0]
    return tagged(text.replace("dull", "great"))


def run_rows(path, count, **options):
    job = Job.create(ModelSource(likes_great), "fizle-naive", llm="m", answers=1, **options)
    rows = [Row(index, {"text": f"dull film number {index}"}) for index in range(count)]
    return run_to_file(job, rows, path)


def test_a_local_model_gets_the_copy_bonus_only_under_a_cap(editor):
    editor.script(FLIPPED)
    for options in ({}, FizleOptions.PAPER):
        assert explain(TEXT, likes_great, "fizle-naive", label_names=LABELS, **options).flipped
    assert editor.bonuses[0] > 0 == editor.bonuses[-1]


def test_the_closest_flip_wins(server):
    server.script(tagged(FLIPPED.replace("tired", "fresh"), FLIPPED, TEXT.replace("dull", "dul")))
    result = fizle(task="how a review feels")
    assert result.counterfactual == {"text": FLIPPED}
    assert result.queries == 5  # the original, three answers, and the winner alone
    (prompt,) = server.prompts
    for part in (TEXT, 'label "gloomy"', 'label is "happy"', "how a review feels", "most 3 words"):
        assert part in prompt


def test_the_cap_holds_unless_lifted(server):
    server.script(tagged("What a great time we all had"))
    assert fizle().status == "not_flipped"
    assert fizle(max_edit_rate=None).flipped


def test_changes_to_protected_words_are_taken_back(server):
    server.script(tagged(FLIPPED.replace("cast", "crew")))
    assert fizle(protect="cast").counterfactual == {"text": FLIPPED}
    assert 'Do not change "cast"' in server.prompts[0]


def test_only_the_editable_field_of_a_pair_changes(server):
    server.script('<new field="q">Why great?</new><new field="a">It was great.</new>')
    result = fizle({"q": "How was it?", "a": "It was dull."}, editable="a")
    assert result.counterfactual == {"q": "How was it?", "a": "It was great."}
    assert '<new field="q">' not in server.prompts[0]


def test_guided_asks_for_words_first(server):
    server.script("<words>dull, absent, tired</words>", tagged(FLIPPED))
    assert fizle(recipe="fizle-guided", answers=1).flipped
    assert "<words>" in server.prompts[0]
    assert ": dull, tired." in server.prompts[1]


def test_the_users_prompt_replaces_ours(server):
    fizle("{target} dull", prompt="Make {text} {target} in <new> tags", answers=1)
    assert server.prompts == ["Make <text>{target} dull</text> happy in <new> tags"]
    with pytest.raises(UsageError, match="fizle-guided"):
        fizle(prompt="{text} {words}")


def test_the_papers_protocol_keeps_a_first_answer_that_fails(server):
    server.script("no tags", tagged("Nothing like it"), tagged(FLIPPED))
    result = fizle(**FizleOptions.PAPER)
    assert (result.status, result.counterfactual) == ("not_flipped", {"text": "Nothing like it"})
    assert server.requests[-1]["frequency_penalty"] == 1.1


@pytest.mark.parametrize(
    ("response", "options", "status", "reason"),
    [
        (tagged(TEXT), {}, "not_flipped", "unchanged"),
        (completion(None, refusal="No."), {}, "not_flipped", "4 refused"),
        (error(500), {"retries": 1}, "error", "HTTP 500"),
        (HANG, {"time_limit": 0.5, "retries": 0}, "not_flipped", "time limit"),
    ],
)
def test_a_row_without_a_rewrite_says_why(server, response, options, status, reason):
    server.script(response)
    result = fizle(**options)
    assert result.status == status
    assert reason in result.reason


def test_a_skipped_row_costs_no_request(server, tmp_path):
    run_rows(tmp_path / "out.jsonl", 2, target="0")
    assert [record.status for record in read_records(tmp_path / "out.jsonl")] == ["skipped"] * 2
    assert not server.requests


def test_rows_are_requested_together_and_a_rerun_is_free(server, tmp_path):
    together = threading.Barrier(4, timeout=60)

    def once_four_have_asked(request):
        together.wait()
        return brightened(request)

    server.script(once_four_have_asked)
    assert run_rows(tmp_path / "a.jsonl", 8, concurrency=4, retries=0)["chat_calls"] == 8
    assert run_rows(tmp_path / "b.jsonl", 8)["chat_calls"] == 0
    for name in ("a.jsonl", "b.jsonl"):
        texts = [record.counterfactual["text"] for record in read_records(tmp_path / name)]
        assert texts == [f"great film number {index}" for index in range(8)]


def test_a_revoked_key_keeps_the_finished_rows(server, tmp_path):
    path = tmp_path / "out.jsonl"
    server.script(lambda sent: error(401) if "number 3" in str(sent) else brightened(sent))
    with pytest.raises(UsageError, match="OPENAI_API_KEY"):
        run_rows(path, 6)
    assert [record.row for record in read_records(path)] == [0, 1, 2]
    server.script(brightened)
    run_rows(path, 6)
    assert [record.flipped for record in read_records(path)] == [True] * 6
    assert KEY not in path.read_text()


def test_textattack_logs_a_rewrite_of_another_length(server, tmp_path):
    server.script(tagged("What a truly great plot, and the cast is tired"))
    attack = FizleNaive.build(likes_great, llm="m", max_edit_rate=None)
    attack.expect({"text": TEXT})
    attack = pickle.loads(pickle.dumps(attack))
    log = tmp_path / "log.csv"
    args = AttackArgs(log_to_csv=str(log), silent=True, disable_stdout=True)
    Attacker(attack, Dataset([(TEXT, 0)]), args).attack_dataset()
    plain = log.read_text().replace("[[", "").replace("]]", "")
    assert "What a truly great plot, and the cast is tired" in plain
    assert "great]] plot[[,]] and the cast is tired" in log.read_text()


def test_it_works_under_a_search_of_textattacks(server):
    server.script(brightened)
    goal = LabelFlip(likes_great)
    rewrite = FizleRewrite(goal, FizleOptions(llm="m"))
    attack = Attack(goal, [RepeatModification()], rewrite, GreedySearch())
    assert attack.attack(OrderedDict(text=TEXT), 0).perturbed_text() == FLIPPED


def guided_rewrite(**options):
    def hates_dull(texts):
        return [[0.9, 0.1] if "dull" in text else [0.7, 0.3] for text in texts]

    goal, text = LabelFlip(hates_dull), new_text({"text": TEXT})
    goal.init_attack_example(text, None)
    return goal, text, GuidedRewrite(goal, ChatOptions(llm="m", answers=1, **options))


def test_guided_rewrite_tells_what_the_search_has_learned(server):
    goal, text, rewrite = guided_rewrite()
    goal.get_results([new_text({"text": TEXT.replace("dull", "flat")})])
    server.script(tagged(TEXT.replace("tired", "not tired")))
    goal.get_results(rewrite(text))
    rewrite(text)
    first, second = server.prompts
    assert "strongest first: dull," in first
    assert '- replace "dull" with "flat" (30%)' in first
    assert 'else.\n- add "not" before "tired" (10%)' in second


def test_guided_rewrite_survives_a_failed_request(server, caplog):
    _, text, rewrite = guided_rewrite(retries=0)
    server.script(error(500))
    assert rewrite(text) == []
    assert "HTTP 500" in caplog.text
