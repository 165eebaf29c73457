"""What the transformations that ask a chat model share: the model, and what it is told of a row."""

from __future__ import annotations

from functools import cached_property

from textattack.shared import AttackedText

from textattack_cf.constraints.protected import ProtectedText
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models.chat import load_chat
from textattack_cf.options.rewrite import ChatOptions
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Fields, edit_cap
from textattack_cf.transformations.base import RewriteTransformation
from textattack_cf.transformations.prompts.markup import TaggedRow
from textattack_cf.transformations.prompts.task import Task, describe_task


class ChatRewrite(RewriteTransformation):
    def __init__(self, goal: LabelFlip, options: ChatOptions) -> None:
        self._goal, self._options = goal, options
        self.chat = load_chat(options)
        self.llm = self.chat.model

    def usage(self) -> dict[str, int]:
        return self.chat.usage()

    def extra_repr_keys(self) -> list[str]:
        return ["llm"]

    def _briefing(
        self, text: AttackedText, gold: int | None = None
    ) -> tuple[TaggedRow, dict[str, str]]:
        """The row, and the values that fill a prompt for it."""
        source, target = self._goal.labels_for(text, gold)
        task, fields = self._task, fields_of(text)
        row = TaggedRow(fields, self._editable(fields))
        return row, {
            "task": task.description,
            "label": task.labels[source],
            "target": task.labels[target],
            "rules": row.escape(self._rules(fields)),
        }

    def _editable(self, fields: Fields) -> list[str]:
        wanted = {name.casefold() for name in self._options.editable}
        return [name for name in fields if name.casefold() in wanted] or list(fields)

    @cached_property
    def _task(self) -> Task:
        # Not known sooner: a plain function shows its classes only when it is first called.
        return describe_task(self._goal.model.name, self._goal.model.label_names, self._options)

    def _rules(self, fields: Fields) -> str:
        """The constraints enforce these anyway. Saying them saves answers from being wasted."""
        rules = ""
        if self._options.max_edit_rate is not None:
            cap = edit_cap(fields, self._options.max_edit_rate)
            rules += f" Replace, add or remove at most {cap} word{'s' * (cap != 1)} in all."
        return rules + self._protection(fields)

    def _protection(self, fields: Fields) -> str:
        spans = ProtectedText(self._options.protect).spans(fields)
        kept = dict.fromkeys(f'"{fields[name][start:end]}"' for name, start, end in spans)
        return f" Do not change {', '.join(kept)}." if kept else ""
