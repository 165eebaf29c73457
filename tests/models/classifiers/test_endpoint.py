"""Classifiers on a chat server that think first, change, or go away."""

import json
import math

import numpy as np
import pytest
from chat_server import chat_server, completion, error, isolated_chat  # noqa: F401

from textattack_cf import UsageError, audit, explain_all
from textattack_cf.cache import cache_path, digest
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.classifiers.source import ModelSource

NAMES = ["ham", "spam"]
ROWS = [{"text": f"message {number}"} for number in range(40)]


def load(options=""):
    return load_classifier(f"openai:m{options}", NAMES, prompt="{text}")


def steps(*tokens, spam=0.25):
    last = {"ham": math.log(1 - spam), "spam": math.log(spam)}
    return [*({token: -0.1, "ham": -3.0} for token in tokens), last]


THOUGHT = steps("<think>", " spam", "?", "</think>", "\n")


@pytest.mark.parametrize(
    ("start", "whole"),
    [
        ("<think>whether this is spam", "<think> spam?</think>\nham"),
        ("[THINK]whether this is spam", "[THINK] spam?[/THINK]\nham"),
        ("Spam is what it seems at", " spam?</think>\nham"),
        ("", "ham"),
        (None, "ham"),
    ],
)
def test_only_the_answer_after_the_thinking_counts(server, start, whole):
    cut, finished = completion(start, finish="length"), completion(whole, logprobs=THOUGHT)
    server.script(lambda sent: cut if sent["max_tokens"] < 500 else finished)
    classifier = load()
    for row in ROWS[:2]:
        assert classifier.probabilities([row])[0] == pytest.approx([0.75, 0.25])
    assert [sent["max_tokens"] for sent in server.requests] == [26, 4096, 4096]


def test_a_thought_that_never_ends_is_no_answer_and_is_not_stored(server, tmp_path, caplog):
    server.script(completion("<think>spam", finish="length"))
    assert np.isnan(load().probabilities(ROWS[:1])).all()
    assert "Raise its option max_tokens" in caplog.text
    assert list(tmp_path.rglob("*.json")) == []


def test_a_label_with_a_reason_after_it_needs_no_more_room(server):
    server.script(completion("Spam.\nUnlike ham, it", finish="length"))
    assert load().probabilities(ROWS[:1]).tolist() == [[0, 1]]
    assert len(server.requests) == 1


def test_what_an_earlier_version_stored_is_used_except_for_its_thoughts(server):
    for row in ROWS:
        reply = ["<think>is it spam", "cut off", []] if row is ROWS[0] else ["ham", None, []]
        key = digest(server.url, "m", row["text"], 26)
        cache_path("chat", f"{key}.json").write_text(json.dumps([reply]))
    server.script("ham")
    assert load().probabilities(ROWS)[:, 0].all()
    assert len(server.requests) == 1 + 8


@pytest.mark.parametrize(
    ("before", "after", "spam"),
    [
        ("ham", "spam", 1),
        (completion("ham", logprobs=steps()), completion("ham", logprobs=steps(spam=0.1)), 0.1),
    ],
)
def test_other_weights_under_the_same_name_are_noticed(server, caplog, before, after, spam):
    server.script(before)
    old = load()
    old.probabilities(ROWS)
    assert "differently" not in caplog.text
    server.script(after)
    for classifier, rows in (load(), ROWS[:1]), (load(), ROWS), (old, ROWS):
        assert classifier.probabilities(rows)[:, 1] == pytest.approx(spam)
    assert caplog.text.count("m answers differently now") == 1


def test_a_resume_notices_other_weights_and_a_recipe_can_turn_the_cache_off(
    server, tmp_path, tiny_masked_lm
):
    def run(**more):
        options = {"label_names": NAMES, "masked_lm": tiny_masked_lm, "query_budget": 3}
        return explain_all(["a good film"], "openai:m", **options, **more)

    server.script("ham")
    run(chat_cache=False)
    assert list(tmp_path.glob("cache/chat/*")) == []
    run(output=tmp_path / "out.jsonl")
    server.script("spam")
    with pytest.raises(UsageError, match="a model that answers differently"):
        run(output=tmp_path / "out.jsonl")


def test_the_same_weights_are_only_spot_checked_even_if_they_are_noisy(server):
    server.script(completion("ham", logprobs=steps()))
    load().probabilities(ROWS)
    server.script(completion("ham", logprobs=steps(spam=0.26)))
    classifier = load()
    for calls in (8, 8 + 4):
        classifier.probabilities(ROWS)
        assert classifier.usage()["chat_calls"] == calls


def test_stored_answers_do_while_the_server_is_away(server, caplog):
    server.script("ham")
    load().probabilities(ROWS[:2])
    server.stop()
    assert load().probabilities(ROWS[:2])[:, 0].all()
    assert "used unchecked" in caplog.text
    with pytest.raises(UsageError, match="Cannot reach"):
        load().probabilities(ROWS[:3])


def test_options_follow_the_name_or_come_from_the_recipe(server, tmp_path):
    server.script("ham")
    source = ModelSource("openai:m^max_tokens=7", label_names=NAMES)
    for classifier in (
        load("^chat_cache=false,concurrency=1,max_tokens=7"),
        source.with_server_options({"chat_cache": False, "max_tokens": 9, "seed": 1}).load(),
    ):
        classifier.probabilities(ROWS[:1])
        assert (server.requests[-1]["model"], server.requests[-1]["max_tokens"]) == ("m", 7)
    assert list(tmp_path.rglob("*.json")) == []
    with pytest.raises(UsageError, match="Unknown option 'temperature'"):
        load("^temperature=1")


def test_extra_fields_are_sent_and_make_it_another_classifier(server):
    server.script("ham")
    classifier = load('^extra_body={"reasoning_effort": "low"}')
    classifier.probabilities(ROWS[:1])
    assert server.requests[-1]["reasoning_effort"] == "low"
    assert classifier.fingerprint != load().fingerprint


@pytest.mark.parametrize(
    ("most", "complaint"),
    [
        (5, error(400, "Requested sample logprobs of 20, which is greater than max allowed: 5")),
        (0, error(403, "You are not allowed to request logprobs from this model")),
        (0, error(400, "Unsupported parameter", param="top_logprobs")),
        (0, error(400, "Logprobs is not enabled for models/m")),
        (0, error(400, "Log probabilities are not supported")),
        (0, error(400, "Bad request")),
    ],
)
def test_a_server_is_asked_for_as_many_logprobs_as_it_gives(server, most, complaint):
    server.script(lambda sent: complaint if sent.get("top_logprobs", 0) > most else "ham")
    assert load().probabilities(ROWS[:1])[0, 0] == 1
    last = server.requests[-1]
    assert (last.get("top_logprobs", 0), "logprobs" in last) == (most, bool(most))
    assert last["temperature"] == 0


@pytest.mark.parametrize("model", ["openai:m", "openai:m^chat_cache=true"])
def test_a_gate_takes_no_stored_answer(server, tmp_path, model):
    texts = [f"Hello {number}" for number in range(40)] + ["A prize"]
    options = {"labels": ["ham"] * 40 + ["spam"], "label_names": NAMES, "checks": "none"}
    options |= {"search_rows": 0, "thresholds": {"min_recall": 1}}
    server.script(lambda request: "spam" if "prize" in str(request) else "ham")
    load().probabilities([{"text": text} for text in texts])
    assert audit(model, texts, tmp_path / "before", **options).passed
    server.script("ham")
    assert not audit(model, texts, tmp_path / "after", **options).passed
