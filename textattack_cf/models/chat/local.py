"""A chat model run in this process, through transformers."""

from __future__ import annotations

import time
from pathlib import Path

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.models.chat.escaping import defuse, restore
from textattack_cf.models.chat.messages import CUT_OFF, ChatError, Reply, Request, Response
from textattack_cf.models.sampling import load_sampler
from textattack_cf.options.rewrite import ChatOptions

_ADVICE = (
    "Set llm to a chat model's hub id or folder; "
    "for a model on a server, set OPENAI_API_KEY or OPENAI_BASE_URL."
)


class LocalBackend:
    remote = False

    def __init__(self, model: str, options: ChatOptions) -> None:
        folder = Path(model).expanduser()
        self._model = str(folder.resolve()) if folder.is_dir() else model
        self._options = options
        # Weights retrained in the same folder must not get the old ones' answers.
        files = sorted(folder.glob("*.*"))
        self.location = digest([(f.name, f.stat().st_size, f.stat().st_mtime) for f in files])
        if not load_sampler(self._model, _ADVICE).tokenizer.chat_template:
            raise UsageError(f"{model!r} has no chat template. Set llm to an instruct model.")

    def complete(self, request: Request) -> Response:
        sampler, question = load_sampler(self._model, _ADVICE), request.question
        conversation = sampler.tokenizer.apply_chat_template(
            [{"role": "user", "content": defuse(sampler.tokenizer, question.prompt)}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        openings = [
            question.openings[(request.seed + index) % len(question.openings)]
            for index in range(request.answers)
        ]
        prompts = [sampler.encode(conversation + opening) for opening in openings]
        if max(map(len, prompts)) + question.answer_size // 4 >= sampler.window:
            raise ChatError(f"The text is too long for {self._model} ({sampler.window} tokens).")

        # A small model that runs on is rambling, so it is given little more room next time.
        usual_limit = (32 + question.answer_size // 2) * min(request.room, 2)
        samples = sampler.sample(
            prompts,
            seed=request.seed,
            max_tokens=self._options.max_tokens or usual_limit,
            temperature=self._options.temperature,
            top_p=self._options.top_p,
            seconds=request.deadline - time.monotonic(),
            is_complete=lambda index, text: question.closing in text,
        )
        replies = []
        for opening, sample in zip(openings, samples, strict=True):
            text = restore(sampler.tokenizer, sample.text.partition(question.closing)[0])
            replies.append(
                Reply(opening + text + question.closing, None if sample.finished else CUT_OFF)
            )
        return Response(replies, sum(map(len, prompts)), sum(sample.tokens for sample in samples))
