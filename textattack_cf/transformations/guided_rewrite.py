"""Rewrites by a chat model that is told what the search has learned about the classifier."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable

from textattack.shared import AttackedText

from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.models.chat import ChatError, ChatQuery
from textattack_cf.text.edited_text import editable_words, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields
from textattack_cf.transformations.chat_rewrite import ChatRewrite
from textattack_cf.transformations.prompts import wording

logger = logging.getLogger(__name__)

_WORDS_TOLD = 8
_FAILURES_TOLD = 6
_CONTEXT = 20  # characters that show where an insertion went


class GuidedRewrite(ChatRewrite):
    """Names the words that the classifier relies on, and the edits that failed.

    Asked again about a row, it lists its own failed answers first. It supplements other proposals,
    so a request that fails leaves a warning and no rewrites, not an error.
    """

    _offered_for: AttackedText | None = None
    _offered: list[dict[str, str]]

    def rewrite(self, text: AttackedText) -> Iterable[Fields]:
        return self.rewrite_within(text, range(text.num_words))

    def rewrite_within(self, text: AttackedText, indices: Collection[int]) -> Iterable[Fields]:
        if self._offered_for is not self._goal.initial_attacked_text:
            self._offered_for, self._offered = self._goal.initial_attacked_text, []
        row, values = self._briefing(text)
        # Before the ranking, whose occlusions would count as attempts.
        failures = self._failures(fields_of(text), values["target"])
        ranked = ranked_words(self._goal, text, editable_words(text, indices))
        words = list(dict.fromkeys(word.text for word in ranked))[:_WORDS_TOLD]
        question = row.rewrite_question(
            wording.INFORMED, values | {"words": ", ".join(words), "failures": row.escape(failures)}
        )
        asking = ChatQuery(question, row.read_rewrite, self._options.answers)
        try:
            ((rewrites, self.failure, _),) = self.chat.ask_all([asking], self._goal.session)
        except TimeoutError:
            rewrites = []
        except ChatError as error:
            logger.warning("A row goes on without the chat model: %s", error)
            rewrites, self.failure = [], str(error)
        self._offered += rewrites
        return rewrites

    def _failures(self, original: Fields, target: str) -> str:
        attempts = [attempt for attempt in self._goal.failed_edits() if attempt[0] != original]
        attempts.reverse()  # Among equals the latest come first: the earliest were occlusions.
        attempts.sort(key=lambda attempt: (attempt[0] not in self._offered, -attempt[1]))
        lines = [
            f"- {'; '.join(_in_words(edit, original) for edit in diff(original, fields))} "
            f"({probability:.0%})"
            for fields, probability in attempts[:_FAILURES_TOLD]
        ]
        values = {"target": target, "attempts": "\n".join(lines)}
        return wording.fill(wording.FAILURES, values) if lines else ""


def _in_words(edit: Edit, original: Fields) -> str:
    text = original[edit.field]
    old, new = text[edit.start : edit.end].strip(), edit.text.strip()
    if old:
        return f'replace "{old}" with "{new}"' if new else f'remove "{old}"'
    following = text[edit.end : edit.end + _CONTEXT].split()
    return f'add "{new}" before "{following[0]}"' if following else f'add "{new}" at the end'
