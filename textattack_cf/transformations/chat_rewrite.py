"""Transformations that ask a chat model to rewrite a whole row, with a zero-shot prompt."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property, partial
from typing import Any

from textattack.shared import AttackedText

from textattack_cf.constraints import ProtectedText
from textattack_cf.errors import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.models.chat import Answers, ChatError, load_chat
from textattack_cf.options.rewrite import ChatOptions, FizleOptions
from textattack_cf.text.edited_text import editable_words, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields, edit_cap
from textattack_cf.transformations.base import RewriteTransformation
from textattack_cf.transformations.prompts import wording
from textattack_cf.transformations.prompts.markup import TaggedRow

logger = logging.getLogger(__name__)

_Rewrites = Answers[dict[str, str]]

# Under a cap, FIZLE adds this to a local model's logit for the token that copies the original.
# Without it, a small model's answers are seldom within the cap.
_COPY_BONUS = 3.0
# How many important words, and how many failed attempts, `GuidedRewrite` puts in its prompt.
_WORDS_SHOWN, _FAILURES_SHOWN = 8, 6
# How many characters after an insertion are searched for the word that says where it went.
_CONTEXT_CHARACTERS = 20


class ChatRewrite(RewriteTransformation):
    """The base of the transformations that ask a chat model. It loads one, and describes a row."""

    def __init__(self, goal: LabelFlip, options: ChatOptions) -> None:
        self._goal, self._options = goal, options
        self.chat = load_chat(options)
        self.llm = self.chat.model

    def usage(self) -> dict[str, int]:
        """Return counts of chat calls and tokens."""
        return self.chat.usage()

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["llm"]

    def _prompt_parts(
        self, text: AttackedText, gold: int | None = None
    ) -> tuple[TaggedRow, dict[str, str]]:
        """Return the row in tags, and the values of a prompt's other placeholders."""
        source, target = self._goal.labels_for(text, gold)
        task, fields = self._task, fields_of(text)
        row = TaggedRow(fields, self._editable(fields))
        return row, {
            "task": task.description,
            "label": task.labels[source],
            "target": task.labels[target],
            # The constraints enforce these anyway. Stating them saves answers from being wasted.
            "rules": row.escape(self._cap_rule(fields) + self._protection_rule(fields)),
        }

    def _editable(self, fields: Fields) -> list[str]:
        """Return the names of the fields that may change."""
        wanted = {name.casefold() for name in self._options.editable}
        return [name for name in fields if name.casefold() in wanted] or list(fields)

    @cached_property
    def _task(self) -> wording.Task:
        # Not known sooner: a plain function shows its classes only when it is first called.
        model = self._goal.model
        return wording.describe_task(model.name, model.label_names, self._options)

    def _cap_rule(self, fields: Fields) -> str:
        if self._options.max_edit_rate is None:
            return ""
        cap = edit_cap(fields, self._options.max_edit_rate)
        return f" Replace, add or remove at most {cap} {'word' if cap == 1 else 'words'} in all."

    def _protection_rule(self, fields: Fields) -> str:
        spans = ProtectedText(self._options.protect).spans(fields)
        quoted = dict.fromkeys(f'"{fields[name][start:end]}"' for name, start, end in spans)
        return f" Do not change {', '.join(quoted)}." if quoted else ""


class FizleRewrite(ChatRewrite):
    """FIZLE (Bhattacharjee et al. 2024): asks for a minimal edit that gives the other label.

    Args:
        goal: The attack's goal, which says between which labels to edit.
        options: The chat model, the prompts and the sampling.
        guided: Whether to ask first which words caused the label, and then to change only those.
    """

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

    def rewrite(self, text: AttackedText, indices: Collection[int]) -> Iterable[Fields]:
        """Return the chat model's usable answers, or none if the row's time runs out."""
        key, job = self._job(text)
        try:
            answers = self.chat.wait_for({key: job}, self._goal.session)[key]
        except TimeoutError:
            answers = Answers([], f"{self.llm} did not answer within the time limit.")
        self.failure = answers.failure
        return answers.values

    def _job(
        self, text: AttackedText, gold: int | None = None
    ) -> tuple[Hashable, Callable[..., _Rewrites]]:
        """Return a key for a row's requests, and a function that makes them.

        The classifier is asked here and now, so that the function may run in another thread.
        """
        row, values = self._prompt_parts(text, gold)
        return (*fields_of(text).items(), *values.values()), partial(self._ask, row, values)

    def _ask(self, row: TaggedRow, values: dict[str, str], **limits: Any) -> _Rewrites:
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
        """Return the settings that TextAttack prints."""
        return ["llm", "guided"]


class GuidedRewrite(ChatRewrite):
    """The rewriter of fluent-flip, which tells the chat model what the search has learned.

    Its prompt names the words that the classifier relies on, and the edits that failed. It only
    adds to other proposals, so a request that fails gives a warning and no rewrites, not an error.
    """

    _row: AttackedText | None = None
    _own_answers: list[dict[str, str]]
    """What it has proposed for that row so far."""

    def rewrite(self, text: AttackedText, indices: Collection[int]) -> Iterable[Fields]:
        """Return the chat model's usable answers."""
        if self._row is not self._goal.initial_attacked_text:
            self._row, self._own_answers = self._goal.initial_attacked_text, []
        row, values = self._prompt_parts(text)
        # Before the words are ranked, as the texts that occlusion scores would count as attempts.
        failures = self._describe_failures(fields_of(text), values["target"])
        ranked = ranked_words(self._goal, text, editable_words(text, indices))
        words = list(dict.fromkeys(word.text for word in ranked))[:_WORDS_SHOWN]
        values |= {"words": ", ".join(words), "failures": row.escape(failures)}
        question = row.rewrite_question(wording.INFORMED, values)
        job = partial(self.chat.ask, question, row.read_rewrite, self._options.answers)
        try:
            rewrites, self.failure = self.chat.wait_for({question: job}, self._goal.session)[
                question
            ]
        except TimeoutError:
            rewrites = []
        except ChatError as error:
            logger.warning("A row goes on without the chat model: %s", error)
            rewrites, self.failure = [], str(error)
        self._own_answers += rewrites
        return rewrites

    def _describe_failures(self, original: Fields, target: str) -> str:
        """List failed edits for the prompt: the model's own first, then those that came nearest."""
        attempts = [attempt for attempt in self._goal.failed_edits() if attempt[0] != original]
        attempts.reverse()  # Among equals the latest come first: the earliest were occlusions.
        attempts.sort(key=lambda attempt: (attempt[0] not in self._own_answers, -attempt[1]))
        lines = []
        for fields, probability in attempts[:_FAILURES_SHOWN]:
            edits = "; ".join(_describe_edit(edit, original) for edit in diff(original, fields))
            lines.append(f"- {edits} ({probability:.0%})")
        values = {"target": target, "attempts": "\n".join(lines)}
        return wording.fill(wording.FAILURES, values) if lines else ""


def _describe_edit(edit: Edit, original: Fields) -> str:
    """Return an edit in words, such as: replace "dull" with "fine"."""
    text = original[edit.field]
    old, new = text[edit.start : edit.end].strip(), edit.text.strip()
    if old:
        return f'replace "{old}" with "{new}"' if new else f'remove "{old}"'
    following = text[edit.end : edit.end + _CONTEXT_CHARACTERS].split()
    return f'add "{new}" before "{following[0]}"' if following else f'add "{new}" at the end'
