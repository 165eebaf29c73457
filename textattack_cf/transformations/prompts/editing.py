"""Asking contrast-flip's editor, a chat model, to revise one passage, and checking its answer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import lemminflect

from textattack_cf.models.chat import ChatQuery, Question, Unusable
from textattack_cf.models.readers.zero_shot import denies, spoken
from textattack_cf.text.edits import apply
from textattack_cf.text.english import is_english, may_be_foreign
from textattack_cf.text.revisions import revisions
from textattack_cf.text.words import Fields, whole_words
from textattack_cf.transformations.prompts import few_shot
from textattack_cf.transformations.prompts.markup import TaggedRow

# An answer is a remark, and no edit, if it has more than 1.5 times the text's words plus 6. So is
# one of more than 6 words that keeps under a fifth of the text's.
_MAX_GROWTH, _SPARE_WORDS, _MIN_KEPT_SHARE = 1.5, 6, 0.2
# Characters that set off a heading or an aside, and that an edit should not add.
_REMARK_MARKS = "\n<*("


class EditMode(NamedTuple):
    """How much freedom one request gives the editor."""

    copy_bonus: float
    """Added to a local model's logit for the token that copies the original. Servers get none."""
    advice: str = ""
    """A sentence that follows the instruction."""
    draw: int = 0
    """0 for the likeliest answer, and from 1 on for different samples."""


CLOSEST = EditMode(2.5)
LADDER = (CLOSEST, EditMode(0.0, few_shot.PLAINLY), EditMode(0.0, few_shot.FREELY))
"""The modes of a passage's attempts, from the closest edit to a free rewrite."""
TIGHTER = EditMode(4.0, few_shot.CLOSELY)
"""The second attempt's mode if the closest edit was over the cap."""


def mode_for(attempt: int) -> EditMode:
    """Return the mode of an attempt, counted from 0. Past the last mode, each is a new sample."""
    if attempt < len(LADDER):
        return LADDER[attempt]
    return LADDER[-1]._replace(draw=attempt - len(LADDER) + 1)


class EditPrompter(NamedTuple):
    """Writes the editor's questions about one classifier's texts."""

    labels: Sequence[str]
    description: str | None
    """The user's description of the classifier's task."""
    samples: int
    """How many answers to ask for in a mode that samples."""

    def query(
        self,
        text: str,
        source: int,
        target: int,
        mode: EditMode,
        *,
        other_fields: Fields,
        examples: Sequence[str],
        rules: str,
    ) -> ChatQuery[str]:
        """Return the query that asks for `text` with the label `target` in place of `source`.

        Args:
            text: The passage to edit.
            source: The index of its old label.
            target: The index of its new one.
            mode: How much may change.
            other_fields: The other half of a pair.
            examples: Texts of the new label.
            rules: Sentences to add to the instruction.

        Returns:
            A query whose answers are `text` with the editor's changes of words. Whatever the editor
            only tidied, such as spacing or letter case, is put back.
        """
        old, new = spoken(self.labels[source]), spoken(self.labels[target])
        is_foreign = may_be_foreign(text)
        if other_fields:
            prompt = few_shot.PAIR
        elif is_foreign:
            prompt = few_shot.FOREIGN
        elif denies(new, old):
            prompt = few_shot.REMOVAL
        else:
            prompt = few_shot.TOPIC if len(self.labels) > 2 else few_shot.GENERAL
        context = [f"{name}: {other}" for name, other in other_fields.items()]
        context += [f"Like: {example}" for example in examples]
        advice = filter(None, [rules, mode.advice, few_shot.UNTRANSLATED if is_foreign else ""])
        task = few_shot.EditTask(old, new, text, tuple(context), tuple(advice))
        row = TaggedRow({"text": text}, ["text"])
        question = Question(
            row.escape(prompt.user_turn(task)),
            len(text.encode()),
            ("<new>",),
            "</new>",
            prompt.turns(self.description),
            mode.draw,
            originals=(row.escape(text),),
            copy_bonus=mode.copy_bonus,
        )
        # An edit must not write a label's name into the text. Topics are the exception: a text
        # about an exchange rate may say "exchange rate", though not "exchange_rate".
        are_topics = len(self.labels) > 2 and not other_fields
        forbidden = [name for name in (old, new) if not are_topics or _is_adjective(name)]
        # The user's own rows show whether people say a topic's name. Nobody says "country support".
        if examples and not any(_count(new, example) for example in examples):
            forbidden.append(new)
        forbidden += [self.labels[at] for at in (source, target) if "_" in self.labels[at]]

        def read(answer: str) -> str:
            return _checked(text, row.read_rewrite(answer)["text"], new, forbidden)

        return ChatQuery(question, read, self.samples if mode.draw else 1)


def _checked(text: str, answer: str, label: str, forbidden: Sequence[str]) -> str:
    """Return `text` with an answer's words, or raise `Unusable` if that is no edit to `label`."""
    if _is_a_remark(text, answer):
        raise Unusable("not an edit")
    if not is_english(text) and not may_be_foreign(answer):
        raise Unusable("translated")
    is_bare_label = spoken(answer).strip(".?!") == label
    if is_bare_label or any(_count(name, answer) > _count(name, text) for name in forbidden):
        raise Unusable("naming the label")
    if edits := revisions(text, answer):
        return apply({"": text}, edits)[""]
    raise Unusable("unchanged")


def _count(phrase: str, text: str) -> int:
    """Return how often `phrase` stands whole in `text`, in any letter case."""
    return len(re.findall(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE))


def _is_adjective(label: str) -> bool:
    return "ADJ" in lemminflect.getAllLemmas(label)


def _is_a_remark(text: str, answer: str) -> bool:
    """Test whether an answer talks about the text, as a refusal does, instead of editing it."""
    old, new = ([word.text.casefold() for word in whole_words({"": one})] for one in (text, answer))
    kept = sum(word in old for word in new)
    is_unrelated = len(new) > _SPARE_WORDS and kept < _MIN_KEPT_SHARE * min(len(old), len(new))
    has_grown = len(new) > _MAX_GROWTH * len(old) + _SPARE_WORDS
    has_aside = any(answer.count(mark) > text.count(mark) for mark in _REMARK_MARKS)
    return is_unrelated or has_grown or has_aside
