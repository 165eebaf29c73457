"""The server back end, against a loopback server that injects faults."""

import logging
import pickle
import threading
import time
import traceback

import pytest
from chat_server import (  # noqa: F401
    DROP,
    HANG,
    KEY,
    Raw,
    chat_server,
    completion,
    error,
    isolated_chat,
)

from textattack_cf.errors import UsageError
from textattack_cf.models.chat import ChatError, Question, load_chat
from textattack_cf.models.chat.choice import wants_server
from textattack_cf.models.chat.client import Prefetcher
from textattack_cf.options import check_options, split_recipe
from textattack_cf.options.rewrite import ChatOptions
from textattack_cf.transformations.prompts.markup import TaggedRow

GOOD = "<new>a fine film</new>"
FINE = [{"text": "a fine film"}]


def chat_with(**options):
    return load_chat(ChatOptions(**{"llm": "some-model", **options}))


def ask(chat, text="a dull film", **keywords):
    row = TaggedRow({"text": text}, ["text"])
    return chat.ask(row.rewrite_question("{text}", {}), row.read_rewrite, **keywords)


@pytest.mark.parametrize(
    ("options", "variables", "remote"),
    [
        ({}, ["OPENAI_API_KEY", "OPENAI_BASE_URL"], False),
        ({"llm": "gpt-x"}, [], False),
        ({"llm": "gpt-x"}, ["OPENAI_API_KEY"], True),
        ({"llm": "org/model"}, ["OPENAI_API_KEY"], False),
        ({"llm": "org/model"}, ["OPENAI_BASE_URL"], True),
        ({"llm": "org/model", "backend": "openai"}, [], True),
        ({"llm": "gpt-x", "backend": "local"}, ["OPENAI_BASE_URL"], False),
        ({"llm": "."}, ["OPENAI_BASE_URL"], False),
    ],
)
def test_a_server_is_used_only_when_asked_for(monkeypatch, options, variables, remote):
    for name in variables:
        monkeypatch.setenv(name, "set")
    assert wants_server(ChatOptions(**options)) is remote


def test_a_server_may_need_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    server.script(GOOD)
    assert ask(chat_with()).values == FINE


@pytest.mark.parametrize(
    "fault",
    [
        error(429),
        error(500),
        Raw(502, "<html>Bad gateway</html>"),
        Raw(200, "<html>Welcome</html>"),
        Raw(200, {"error": {"message": "overloaded"}}),
        DROP,
        HANG,
        completion(),
        completion(None),
        completion(" "),
        completion("<new></new>"),
        completion("a film without tags"),
        completion("<new>a fi"),
        completion(None, refusal="No."),
        completion("<new>x</new>", finish="content_filter"),
        completion("<new>x</new>", finish="length"),
        error(400, code="content_filter"),
    ],
)
def test_a_passing_fault_is_outlasted(server, fault):
    server.script(fault, GOOD)
    assert ask(chat_with(request_timeout=1 if fault is HANG else 60)).values == FINE


def test_retry_after_is_obeyed(server, monkeypatch):
    waits = []
    monkeypatch.setattr("textattack_cf.models.chat.remote.time.sleep", waits.append)
    server.script(Raw(429, {}, (("retry-after", "7"),)), GOOD)
    ask(chat_with())
    assert waits == [7]


def test_a_cut_off_answer_gets_more_room_and_another_seed(server):
    server.script(completion("<new>a", finish="length"), GOOD)
    ask(chat_with())
    first, second = server.requests
    assert second["max_tokens"] > first["max_tokens"]
    assert second["seed"] != first["seed"]


def test_lasting_bad_answers_are_explained_and_not_cached(server):
    server.script("no tags", completion(None, refusal="No."), "no tags", GOOD)
    chat = chat_with(attempts=3)
    assert ask(chat)[:2] == ([], "some-model gave no usable answer (2 untagged, 1 refused).")
    assert ask(chat).values == FINE


@pytest.mark.parametrize(
    ("fault", "requests"), [(error(503), 3), (error(400, "The prompt is too long"), 5)]
)
def test_a_lasting_error_fails_one_question_only(server, fault, requests):
    server.script(fault)
    chat = chat_with(retries=2)
    with pytest.raises(ChatError, match=f"HTTP {fault.status}"):
        ask(chat)
    assert len(server.requests) == requests
    server.script(GOOD)
    assert ask(chat).values == FINE
    assert "max_tokens" in server.requests[-1]


@pytest.mark.parametrize(
    "complaint",
    [
        error(400, "The model's maximum context length is 300 tokens, and you asked for more."),
        error(400, "'max_tokens' is too large for the context length.", param="max_tokens"),
        error(422, "`inputs` tokens + `max_new_tokens` must be <= 300"),
    ],
)
def test_a_request_that_overflows_the_context_is_made_smaller(server, complaint):
    server.script(lambda sent: complaint if sent["max_tokens"] > 100 else GOOD)
    chat = chat_with()
    assert ask(chat).values == FINE
    assert [request["max_tokens"] for request in server.requests] == [267, 133, 66]
    ask(chat, "a drab film")
    assert server.requests[3]["max_tokens"] == 267


def test_a_403_for_one_text_fails_that_question_only(server):
    chat = chat_with()
    server.script(error(403, "No.", code=403, metadata={"reasons": [], "flagged_input": "a dull"}))
    assert "refused" in ask(chat).failure
    server.script(GOOD, error(403, "Not this one."), GOOD)
    assert ask(chat).values == FINE
    with pytest.raises(ChatError, match="HTTP 403"):
        ask(chat, "a second film")
    assert ask(chat, "a third film").values == FINE


def test_a_deadline_ends_the_wait(server):
    server.script(HANG)
    assert "out of time" in ask(chat_with(), deadline=time.monotonic() + 0.2).failure


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "OPENAI_API_KEY"),
        (Raw(400, [error(400, "API key not valid. Pass a valid one.").body]), "rejected the key"),
        (error(400, f"Incorrect API key provided: {KEY}"), "rejected the key"),
        (error(403, f"{KEY} may not"), "denies access"),
        (error(404, code="model_not_found"), "does not serve 'some-model'"),
        (error(400, "some-model is not a valid model ID"), "option llm"),
        (error(429, code="insufficient_quota"), "no credit"),
    ],
)
def test_a_hopeless_error_ends_the_run_at_once(server, fault, advice):
    server.script(fault)
    with pytest.raises(UsageError, match=advice) as raised:
        ask(chat_with())
    assert len(server.requests) == 1
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


def test_an_unreachable_server_ends_the_run(server):
    server.stop()
    with pytest.raises(UsageError, match=f"Cannot reach {server.url}"):
        ask(chat_with())


def test_bad_settings_are_caught_before_any_request(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "two\nlines")
    with pytest.raises(UsageError, match="character"):
        chat_with()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.removeprefix("http://"))
    with pytest.raises(UsageError, match="must be an address"):
        chat_with()
    assert not server.requests


@pytest.mark.parametrize(
    ("refused", "complaint", "kept"),
    [
        (
            ["max_tokens", "temperature", "frequency_penalty"],
            lambda name: error(400, "Unsupported parameter", param=name),
            {"max_completion_tokens", "n", "seed"},
        ),
        (
            ["n", "seed"],
            lambda name: Raw(422, {"detail": f"Unused fields in the request: {{'{name}'}}"}),
            {"max_tokens", "temperature", "frequency_penalty"},
        ),
        (
            ["n"],
            lambda name: error(500, "Only one completion choice is allowed"),
            {"max_tokens", "temperature", "frequency_penalty", "seed"},
        ),
        (["seed", "max_completion_tokens"], lambda name: error(400, "Bad request"), set()),
    ],
)
def test_refused_parameters_are_learned_once(server, refused, complaint, kept):
    server.script(lambda sent: next((complaint(name) for name in refused if name in sent), GOOD))
    chat = chat_with(frequency_penalty=1.1, attempts=1)
    assert ask(chat, count=3).values == FINE
    server.requests.clear()
    ask(chat, "another film", count=3)
    (request,) = server.requests
    assert set(request) - {"model", "messages"} == kept


def test_a_server_that_ignores_n_is_asked_until_it_repeats_itself(server):
    server.script("<new>a</new>", "<new>b</new>")
    assert ask(chat_with(), count=5).values == [{"text": "a"}, {"text": "b"}]
    assert [request["n"] for request in server.requests] == [5, 4, 3]


def test_an_unasked_for_stream_is_read(server):
    events = [f'{{"choices": [{{"delta": {{"content": "{piece}"}}}}]}}' for piece in GOOD]
    server.script(Raw(200, "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])))
    assert ask(chat_with()).values == FINE


def test_a_rerun_costs_nothing(server):
    server.script("no tags", GOOD)
    first, second = chat_with(), chat_with()
    assert ask(first) == ask(second)
    assert len(server.requests) == 2
    assert first.usage() == {
        "chat_calls": 2,
        "chat_cache_hits": 0,
        "prompt_tokens": 40,
        "completion_tokens": 10,
    }
    assert second.usage() == dict.fromkeys(first.usage(), 0) | {"chat_cache_hits": 1}


@pytest.mark.parametrize(
    "change", [{"llm": "other"}, {"seed": 1}, {"temperature": 0.1}, {"chat_cache": False}]
)
def test_other_settings_are_asked_afresh(server, change):
    ask(chat_with())
    ask(chat_with(**change))
    assert len(server.requests) == 2


def test_another_address_or_a_damaged_entry_is_asked_afresh(server, monkeypatch, tmp_path):
    ask(chat_with())
    next(tmp_path.rglob("*.json")).write_text("[[")
    ask(chat_with())
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("v1", "v2"))
    ask(chat_with())
    assert len(server.requests) == 3


def test_the_key_goes_to_the_server_and_nowhere_else(server, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    chat = chat_with()
    ask(chat)
    pickled = pickle.dumps(chat)
    assert ask(pickle.loads(pickled), "another film").values
    assert server.keys == [f"Bearer {KEY}"] * 2
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*.json"))
    assert KEY.encode() not in pickled + stored + caplog.text.encode()


def test_cancelled_jobs_never_start():
    prefetcher, started, release, ran = Prefetcher(1), threading.Event(), threading.Event(), []
    prefetcher.start("slow", lambda: (started.set(), release.wait()))
    started.wait()
    prefetcher.start("queued", lambda: ran.append("queued"))
    prefetcher.cancel()
    release.set()
    prefetcher.results({"next": lambda: ran.append("next")})
    assert ran == ["next"]


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "System role not supported"),
        error(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        error(400, "Unsupported value: 'system' with this model.", param="messages[0].role"),
        error(500, "Jinja Exception: System role not supported"),
    ],
)
def test_the_rules_go_into_the_first_turn_where_the_system_role_is_refused(server, refusal):
    server.script(lambda sent: refusal if sent["messages"][0]["role"] == "system" else GOOD)
    chat, turns = chat_with(), (("system", "Be brief."), ("user", "a"), ("assistant", "b"))
    for prompt in ("c", "d"):
        assert chat.ask(Question(prompt, 9, ("<new>",), "</new>", turns), str).values == [GOOD]
    assert len(server.requests) == 3
    last = server.requests[-1]
    assert [turn["content"] for turn in last["messages"]] == ["Be brief.\n\na", "b", "d"]
    assert "temperature" in last


def test_extra_fields_are_sent_and_have_answers_of_their_own(server):
    server.script(GOOD)
    typed = 'r^extra_body={"chat_template_kwargs": {"enable_thinking": false}, "top_k": 5},seed=0'
    for options in ({}, split_recipe(typed)[1], split_recipe(typed)[1]):
        assert ask(chat_with(**options)).values == FINE
    plain, extra = server.requests
    assert extra == plain | {"chat_template_kwargs": {"enable_thinking": False}, "top_k": 5}


def test_a_refused_extra_field_ends_the_run_and_is_not_dropped(server):
    server.script(error(400, "Unknown parameter: 'reasoning_effort'."))
    with pytest.raises(UsageError, match=r"refuses reasoning_effort.*extra_body"):
        ask(chat_with(extra_body={"reasoning_effort": "low"}))
    assert len(server.requests) == 1


@pytest.mark.parametrize("body", ["low", "[1]", {"messages": []}, {"a": object()}])
def test_extra_fields_must_be_a_json_object(body):
    with pytest.raises(UsageError, match="extra_body"):
        check_options(ChatOptions, {"extra_body": body})
