"""FIZLE (Bhattacharjee et al. 2024): counterfactuals from zero-shot prompts to a chat model."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

from textattack.shared import AttackedText

from textattack_cf.errors import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models.chat import Answers
from textattack_cf.options.rewrite import FizleOptions
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Fields
from textattack_cf.transformations.chat_rewrite import ChatRewrite
from textattack_cf.transformations.prompts import wording
from textattack_cf.transformations.prompts.markup import TaggedRow

_Rewrites = Answers[dict[str, str]]
_COPY_BONUS = 3.0
"""Without it, a small local model's answers are seldom within a cap. The paper has neither."""


class FizleRewrite(ChatRewrite):
    """Asks for a minimal edit. If `guided`, it first asks which words caused the label."""

    looks_ahead = True
    _options: FizleOptions

    def __init__(self, goal: LabelFlip, options: FizleOptions, *, guided: bool = False) -> None:
        if not guided and (options.words_prompt or "{words}" in (options.prompt or "")):
            raise UsageError("words_prompt and {words} belong to the recipe fizle-guided.")
        super().__init__(goal, options)
        self.guided = guided

    def expect(self, text: AttackedText, gold: int | None) -> None:
        """Start a coming row's requests, unless the row will be skipped."""
        if self.chat.looks_ahead:
            source, target = self._goal.labels_for(text, gold)
            if source != target:
                self.chat.start(*self._job(text, gold))

    def rewrite(self, text: AttackedText) -> Iterable[Fields]:
        key, job = self._job(text)
        try:
            (answers,) = self.chat.wait_for({key: job}, self._goal.session)
        except TimeoutError:
            answers = Answers([], f"{self.llm} did not answer within the time limit.")
        self.failure = answers.failure
        return answers.values

    def _job(
        self, text: AttackedText, gold: int | None = None
    ) -> tuple[Hashable, Callable[..., _Rewrites]]:
        """The classifier is consulted here, so that the job may run in another thread."""
        row, values = self._briefing(text, gold)
        return (*fields_of(text).items(), *values.values()), partial(self._converse, row, values)

    def _converse(self, row: TaggedRow, values: dict[str, str], **limits: Any) -> _Rewrites:
        options = self._options
        if self.guided:
            question = row.words_question(options.words_prompt or wording.WORDS, values)
            words = self.chat.ask(question, row.read_words, **limits)
            if not words.values:
                return Answers([], words.failure)
            values = values | {"words": ", ".join(words.values[0])}
        template = options.prompt or (wording.GUIDED if self.guided else wording.NAIVE)
        question = row.rewrite_question(template, values)
        if options.max_edit_rate is not None:
            question = question._replace(copy_bonus=_COPY_BONUS)
        return self.chat.ask(question, row.read_rewrite, options.answers, **limits)

    def extra_repr_keys(self) -> list[str]:
        return ["llm", "guided"]
