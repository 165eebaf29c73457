"""A chat model on this machine."""

from __future__ import annotations

import time
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.models.chat.escaping import defuse, restore
from textattack_cf.models.chat.messages import CUT_OFF, ChatError, Reply, Request, Response
from textattack_cf.models.engine.base import Engine, Order
from textattack_cf.models.engine.loading import checkpoint_of, load_engine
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
        _ = self.engine  # Any download and conversion come before the first row.

    @property
    def engine(self) -> Engine:
        """Looked up each time, so that a back end pickles small."""
        return load_engine(self._checkpoint)

    @property
    def tokens_a_second(self) -> float | None:
        return self.engine.tokens_a_second

    def complete(self, request: Request) -> Response:
        question, options, engine = request.question, self._options, self.engine
        tokenizer = self._checkpoint.tokenizer
        conversation = _conversation(tokenizer, question.messages)
        last_turn = conversation.rfind(defuse(tokenizer, question.prompt).strip())
        fixed = len(self._checkpoint.encode(conversation[: max(last_turn, 0)]))
        openings = Counter(
            question.openings[(request.seed + index) % len(question.openings)]
            for index in range(request.answers)
        )
        # A small model that runs on is rambling, so it is given little more room next time.
        usual_limit = (32 + question.answer_size // 2) * min(request.room, 2)
        replies, sent, written = [], 0, 0
        for opening, answers in openings.items():
            prompt = self._checkpoint.encode(conversation + opening)
            if len(prompt) + question.answer_size // 4 >= engine.window:
                name = self._checkpoint.name
                raise ChatError(f"The text is too long for {name} ({engine.window} tokens).")
            order = Order(
                prompt,
                fixed if question.lesson else 0,
                answers,
                (options.max_tokens or usual_limit) if question.closing else 1,
                question.closing,
                0 if question.draw == 0 else options.temperature,
                options.top_p,
                request.seed,
            )
            samples = engine.generate(
                order, lambda: request.abandoned() or time.monotonic() >= request.deadline
            )
            sent, written = sent + len(prompt), written + sum(one.tokens for one in samples)
            for text, _, finished, logprob in samples:
                text = text.partition(question.closing)[0] if question.closing else text
                text = opening + restore(tokenizer, text) + question.closing
                flaw = None if finished or not question.closing else CUT_OFF
                replies.append(Reply(text, flaw, [(text, {text: logprob})]))
        return Response(replies, sent, written)


def _conversation(tokenizer: Any, messages: list[dict[str, str]]) -> str:
    turns = [message | {"content": defuse(tokenizer, message["content"])} for message in messages]
    return str(
        tokenizer.apply_chat_template(
            turns,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            strftime_now=_ANY_DAY.strftime,
        )
    )
