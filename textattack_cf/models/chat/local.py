"""A chat model on this machine."""

from __future__ import annotations

import time
from datetime import date
from functools import partial
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from textattack_cf.errors import UsageError
from textattack_cf.models.chat.escaping import defuse, restore
from textattack_cf.models.chat.messages import (
    CUT_OFF,
    ChatError,
    Reply,
    Request,
    Response,
    without_system_role,
)
from textattack_cf.models.engine.base import GenerationRequest, checkpoint_of
from textattack_cf.models.engine.engine import Engine, load_engine
from textattack_cf.options.rewrite import ChatOptions

_ANY_DAY = date(2025, 1, 1)  # Some templates hold the date, which would change the answers daily.


class LocalBackend:
    remote = False

    def __init__(self, model: str, options: ChatOptions) -> None:
        folder = Path(model).expanduser()
        self._checkpoint = checkpoint_of(str(folder.resolve()) if folder.is_dir() else model)
        self._options = options
        self.location = self._checkpoint.key
        if not self._checkpoint.tokenizer.chat_template:
            raise UsageError(f"{model!r} has no chat template. Set llm to an instruct model.")
        if options.extra_body:
            raise UsageError(f"extra_body is for a server, and {model!r} runs on this machine.")
        _ = self.engine  # Any download and conversion come before the first row.

    @property
    def engine(self) -> Engine:
        """Looked up each time, so that a back end pickles small."""
        return load_engine(self._checkpoint)

    @property
    def tokens_a_second(self) -> float | None:
        return self.engine.tokens_a_second

    def complete(self, request: Request) -> Response:
        question, tokenizer = request.question, self._checkpoint.tokenizer
        turns = [
            (request.seed + index) % len(question.openings) for index in range(request.answers)
        ]
        asked = [self._generation_request(request, turn, at) for at, turn in enumerate(turns)]
        samples = self.engine.generate(
            asked, lambda: request.abandoned() or time.monotonic() >= request.deadline
        )
        replies = []
        for turn, (text, _, finished, logprob) in zip(turns, samples, strict=False):
            text = text.partition(question.closing)[0] if question.closing else text
            text = question.openings[turn] + restore(tokenizer, text) + question.closing
            flaw = None if finished or not question.closing else CUT_OFF
            replies.append(Reply(text, flaw, [(text, {text: logprob})]))
        sent = sum(len(one.prompt) for one in asked)
        return Response(replies, sent, sum(sample.tokens for sample in samples))

    def _generation_request(self, request: Request, opening: int, number: int) -> GenerationRequest:
        """For the `number`th of a request's answers, begun with one of its question's openings."""
        question, options, checkpoint = request.question, self._options, self._checkpoint
        tokenizer = checkpoint.tokenizer
        conversation = _conversation(tokenizer, question.messages)
        prompt = checkpoint.encode(conversation + question.openings[opening])
        if len(prompt) + question.answer_size // 4 >= (window := self.engine.window):
            raise ChatError(f"The text is too long for {checkpoint.name} ({window} tokens).")
        last_turn = conversation.rfind(defuse(tokenizer, question.prompt).strip())
        prefix = checkpoint.encode(conversation[: max(last_turn, 0)])
        # The prefix's last token may have merged with the text after it.
        shared = len(list(takewhile(bool, map(eq, prefix, prompt[:-1]))))
        # A small model that runs on is rambling, so it is given little more room next time.
        usual_limit = (32 + question.answer_size // 2) * min(request.max_tokens_factor, 2)
        copy = question.originals[opening] + question.closing if question.originals else ""
        return GenerationRequest(
            prompt,
            max_tokens=(options.max_tokens or usual_limit) if question.closing else 1,
            prefix_length=shared,
            stop_text=question.closing,
            temperature=0 if question.draw == 0 else options.temperature,
            top_p=options.top_p,
            seed=request.seed + number,
            original=checkpoint.encode(defuse(tokenizer, copy)),
            copy_bonus=question.copy_bonus,
        )


def _conversation(tokenizer: Any, messages: list[dict[str, str]]) -> str:
    turns = [message | {"content": defuse(tokenizer, message["content"])} for message in messages]
    render = partial(
        tokenizer.apply_chat_template,
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
        strftime_now=_ANY_DAY.strftime,
    )
    try:
        return str(render(turns))
    except TemplateError:  # Some templates, such as Gemma's, refuse the system role.
        return str(render(without_system_role(turns)))
