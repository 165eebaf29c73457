"""A chat model on this machine: turns a chat request into prompts for the local engine."""

from __future__ import annotations

import time
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.chat.messages import (
    CUT_OFF,
    ChatError,
    Reply,
    Request,
    Response,
    apply_chat_template,
    escape_special_tokens,
    unescape_special_tokens,
    without_system_role,
)
from textattack_cf.models.engine.decoding import GenerationRequest
from textattack_cf.models.engine.engine import Engine, load_engine
from textattack_cf.models.engine.loading import checkpoint_of
from textattack_cf.options.rewrite import ChatOptions


class LocalBackend:
    """Answers chat requests with the hub id or folder `model`, run in this process."""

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
        load_engine(self._checkpoint)  # So that any download comes before the first row.

    @property
    def engine(self) -> Engine:
        """The model's engine. It is not an attribute, so that the back end's pickle is small."""
        return load_engine(self._checkpoint)

    @property
    def tokens_a_second(self) -> float | None:
        """The engine's speed, once it has been measured."""
        return self.engine.tokens_a_second

    def complete(self, request: Request) -> Response:
        """Generate a request's answers, taking its question's openings in turn."""
        question, tokenizer = request.question, self._checkpoint.tokenizer
        openings = [
            (request.seed + index) % len(question.openings) for index in range(request.answers)
        ]
        asked = [self._generation_request(request, one, at) for at, one in enumerate(openings)]
        try:
            samples = self.engine.generate(
                asked, lambda: request.abandoned() or time.monotonic() >= request.deadline
            )
        except (RuntimeError, MemoryError, ArithmeticError) as error:
            raise ChatError(f"{self._checkpoint.name} failed ({first_line(error)})") from error
        replies = []
        for opening, sample in zip(openings, samples, strict=False):
            text = unescape_special_tokens(tokenizer, sample.text.partition(question.closing)[0])
            whole = question.openings[opening] + text + question.closing
            replies.append(Reply(whole, None if sample.finished else CUT_OFF))
        sent = sum(len(one.prompt) for one in asked)
        return Response(replies, sent, sum(sample.tokens for sample in samples))

    def _generation_request(self, request: Request, opening: int, number: int) -> GenerationRequest:
        """Build the engine's request for answer `number`, begun with the opening at `opening`."""
        question, options, checkpoint = request.question, self._options, self._checkpoint
        tokenizer = checkpoint.tokenizer
        conversation = _conversation(tokenizer, question.messages)
        prompt = checkpoint.encode(conversation + question.openings[opening])
        if len(prompt) + question.answer_size // 4 >= (window := self.engine.window):
            raise ChatError(f"The text is too long for {checkpoint.name} ({window} tokens).")
        last_turn = conversation.rfind(escape_special_tokens(tokenizer, question.prompt).strip())
        prefix = checkpoint.encode(conversation[: max(last_turn, 0)])
        # Count the tokens that really match: the prefix's last may merge with the text after it.
        shared = len(list(takewhile(bool, map(eq, prefix, prompt[:-1]))))
        # A small model that hits the limit is usually rambling, so the limit at most doubles.
        usual_limit = (32 + question.answer_size // 2) * min(request.max_tokens_factor, 2)
        copy = question.originals[opening] + question.closing if question.originals else ""
        return GenerationRequest(
            prompt,
            max_tokens=options.max_tokens or usual_limit,
            prefix_length=shared,
            stop_text=question.closing,
            temperature=0 if question.draw == 0 else options.temperature,
            top_p=options.top_p,
            seed=request.seed + number,
            original=checkpoint.encode(escape_special_tokens(tokenizer, copy)),
            copy_bonus=question.copy_bonus,
        )


def _conversation(tokenizer: Any, messages: list[dict[str, str]]) -> str:
    """Return the messages as one prompt, with any special tokens in them escaped."""
    turns = [
        message | {"content": escape_special_tokens(tokenizer, message["content"])}
        for message in messages
    ]
    try:
        return apply_chat_template(tokenizer, turns)
    except TemplateError:  # Some templates, such as Gemma's, refuse the system role.
        return apply_chat_template(tokenizer, without_system_role(turns))
