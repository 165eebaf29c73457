"""How the editor is asked about one passage, and its answer is read."""

from __future__ import annotations

from textattack_cf.models.chat import Asking, Question, Unusable
from textattack_cf.text.edits import apply
from textattack_cf.text.language import is_english, may_be_foreign
from textattack_cf.text.revisions import revisions
from textattack_cf.text.words import whole_words
from textattack_cf.transformations.prompts.lessons import Brief, Lesson
from textattack_cf.transformations.prompts.markup import TaggedRow

# An answer that is this much longer than a text, or keeps so few of its words, is a remark.
_GROWTH, _SPARE_WORDS, _KEPT_SHARE = 1.5, 6, 0.2


def asking(lesson: Lesson, brief: Brief, task: str | None, draw: int, answers: int) -> Asking[str]:
    """Its answers are the passage with the editor's words, and otherwise as it was."""
    row, size = TaggedRow({"text": brief.text}, ["text"]), len(brief.text.encode())

    def read(answer: str) -> str:
        revised = row.read_rewrite(answer)["text"]
        if _is_a_remark(brief.text, revised):
            raise Unusable("not an edit")
        if _is_translated(brief.text, revised):
            raise Unusable("translated")
        if edits := revisions(brief.text, revised):
            return apply({"": brief.text}, edits)[""]
        raise Unusable("unchanged")

    question = Question(
        row.escape(str(brief)), size, ("<new>",), "</new>", lesson.turns(task), draw
    )
    return Asking(question, read, answers)


def _is_translated(text: str, answer: str) -> bool:
    return not is_english(text) and not may_be_foreign(answer)


def _is_a_remark(text: str, answer: str) -> bool:
    old, new = ([word.text.casefold() for word in whole_words({"": one})] for one in (text, answer))
    kept = sum(word in old for word in new)
    is_unrelated = len(new) > _SPARE_WORDS and kept < _KEPT_SHARE * min(len(old), len(new))
    has_grown = len(new) > _GROWTH * len(old) + _SPARE_WORDS
    # What sets a heading or an aside off.
    is_framed = any(answer.count(mark) > text.count(mark) for mark in "\n<*(")
    return is_unrelated or has_grown or is_framed
