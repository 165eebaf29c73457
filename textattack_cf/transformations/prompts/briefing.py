"""The values that fill a prompt for one row."""

from __future__ import annotations

from functools import cached_property

from textattack.shared import AttackedText

from textattack_cf.constraints.protected import ProtectedText
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.rewrite import ChatOptions
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Fields, edit_cap
from textattack_cf.transformations.prompts.markup import TaggedRow
from textattack_cf.transformations.prompts.task import Task, describe_task


class Briefing:
    def __init__(self, goal: LabelFlip, options: ChatOptions) -> None:
        self._goal = goal
        self._options = options
        self._protection = ProtectedText(options.protect)

    def for_row(self, text: AttackedText) -> tuple[TaggedRow, dict[str, str]]:
        source, target = self._goal.labels_for(text)
        task, fields = self._task, fields_of(text)
        wanted = {name.casefold() for name in self._options.editable}
        editable = [name for name in fields if name.casefold() in wanted] or list(fields)
        row = TaggedRow(fields, editable)
        return row, {
            "task": task.description,
            "label": task.labels[source],
            "target": task.labels[target],
            "rules": row.escape(self._rules(fields)),
        }

    @cached_property
    def _task(self) -> Task:
        # Not known sooner: a plain function shows its classes only when it is first called.
        model = self._goal.model
        return describe_task(model.name, model.config, model.label_names, self._options)

    def _rules(self, fields: Fields) -> str:
        """The constraints enforce these anyway. Saying them saves answers from being wasted."""
        rules = ""
        if self._options.max_edit_rate is not None:
            cap = edit_cap(fields, self._options.max_edit_rate)
            rules += f" Replace, add or remove at most {cap} word{'s' * (cap != 1)} in all."
        spans = self._protection.spans(fields)
        if kept := dict.fromkeys(f'"{fields[name][start:end]}"' for name, start, end in spans):
            rules += f" Do not change {', '.join(kept)}."
        return rules
