"""How the editor is asked about one passage, and how its answer is read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import lemminflect

from textattack_cf.models.chat import ChatQuery, Question, Unusable
from textattack_cf.models.readers.zero_shot import denies, spoken
from textattack_cf.text.edits import apply
from textattack_cf.text.language import is_english, may_be_foreign
from textattack_cf.text.revisions import revisions
from textattack_cf.text.words import Fields, whole_words
from textattack_cf.transformations.prompts import few_shot
from textattack_cf.transformations.prompts.markup import TaggedRow

# An answer that is this much longer than a text, or keeps so few of its words, is a remark.
_GROWTH, _SPARE_WORDS, _KEPT_SHARE = 1.5, 6, 0.2


class Rung(NamedTuple):
    """How much freedom one request gives the editor. A server gets the advice, and no bonus."""

    copy_bonus: float
    advice: str = ""
    draw: int = 0
    """0 for the likeliest answer, and from 1 on for samples."""

    @staticmethod
    def at(attempt: int) -> Rung:
        """The rung for a passage's attempt, counted from 0. Past the ladder's end it is sampled."""
        if attempt < len(LADDER):
            return LADDER[attempt]
        return LADDER[-1]._replace(draw=attempt - len(LADDER) + 2)


LADDER = (Rung(2.5), Rung(0.0, few_shot.PLAINLY), Rung(0.0, few_shot.FREELY, draw=1))
TIGHTER = Rung(4.0, few_shot.CLOSELY)
"""For a text whose closest edit was over the cap."""


class EditPrompter(NamedTuple):
    """Writes the editor's questions about one classifier's texts."""

    labels: Sequence[str]
    description: str | None
    """The user's, of the classifier's task."""
    samples: int

    def asking(
        self,
        text: str,
        source: int,
        target: int,
        rung: Rung,
        *,
        other_fields: Fields,
        examples: Sequence[str],
        rules: str,
    ) -> ChatQuery[str]:
        """Ask for `text` with the label `target` in place of `source`.

        Args:
            text: The passage to edit.
            source: The index of its old label.
            target: The index of its new one.
            rung: How much may change.
            other_fields: The other half of a pair.
            examples: Texts of the new label.
            rules: Sentences to add to the instruction.

        Returns:
            A question whose answers are `text` with the editor's words, and otherwise as it was.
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
        advice = filter(None, [rules, rung.advice, few_shot.UNTRANSLATED * is_foreign])
        task = few_shot.EditTask(old, new, text, tuple(context), tuple(advice))
        row = TaggedRow({"text": text}, ["text"])
        question = Question(
            row.escape(prompt.user_turn(task)),
            len(text.encode()),
            ("<new>",),
            "</new>",
            prompt.turns(self.description),
            rung.draw,
            originals=(row.escape(text),),
            copy_bonus=rung.copy_bonus,
        )
        # A text about an exchange rate may say "exchange rate". No other label may be named.
        are_topics = len(self.labels) > 2 and not other_fields
        names = [one for one in (old, new) if not are_topics or _is_adjective(one)]
        names += [self.labels[at] for at in (source, target) if "_" in self.labels[at]]

        def read(answer: str) -> str:
            return _checked(text, row.read_rewrite(answer)["text"], new, names)

        return ChatQuery(question, read, self.samples if rung.draw else 1)


def _checked(text: str, answer: str, label: str, forbidden: Sequence[str]) -> str:
    """`text` with the words of an answer. Raises `Unusable` if that is no edit toward `label`."""
    if _is_a_remark(text, answer):
        raise Unusable("not an edit")
    if _is_translated(text, answer):
        raise Unusable("translated")
    is_bare_label = spoken(answer).strip(".?!") == label
    if is_bare_label or any(_count(name, answer) > _count(name, text) for name in forbidden):
        raise Unusable("naming the label")
    if edits := revisions(text, answer):
        return apply({"": text}, edits)[""]
    raise Unusable("unchanged")


def _count(phrase: str, text: str) -> int:
    return len(re.findall(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE))


def _is_adjective(label: str) -> bool:
    return "ADJ" in lemminflect.getAllLemmas(label)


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
