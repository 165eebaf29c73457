"""A chat model revises the passages that carry a label, as a person would."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

from textattack.shared import AttackedText
from tqdm import tqdm

from textattack_cf.goal_functions.contrast import Course, Refusal, SoundContrast
from textattack_cf.models.chat import Asking
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.models.readers.zero_shot import denies, spoken
from textattack_cf.options.contrast import ContrastFlipOptions
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.language import may_be_foreign
from textattack_cf.text.sentences import LONGEST_PASSAGE, Passage, passages, sentences
from textattack_cf.text.words import CORPUS_ROWS, Fields, fits_cap
from textattack_cf.transformations.chat_rewrite import ChatRewrite
from textattack_cf.transformations.prompts import lessons
from textattack_cf.transformations.prompts.editing import asking
from textattack_cf.transformations.trimming import in_context, leaning, trimmed

logger = logging.getLogger(__name__)

# In log-odds. A sentence of a long text is revised if the reader surely gives it the old label, or
# leans that way and the editor does not deny it. So people choose: docs/editor-benchmarks.md.
_SURELY, _LEANS, _DENIED = 2.5, 0.5, -2.5
_TRIMMING_MAY_COST = 0.5
_MORE_A_ROUND = 2
_EXAMPLES_SHOWN = 2
_TOKENS_A_ROW, _TOKENS_A_CHARACTER = 250, 2.5
"""A row takes as long as reading so many tokens does, as measured on sentences and reviews."""


@dataclass
class _Draft:
    """One row's progress."""

    original: AttackedText
    round: int = 0
    revised: dict[tuple[str, int], dict[Passage, str]] = field(default_factory=dict)
    """The sentences of a long text, by its field and its new label."""
    offered: list[Fields] = field(default_factory=list)


class EditorRewrite(ChatRewrite):
    """The editor hears the labels and the user's examples, and nothing of what sways the model.

    Called again for a row, it says why the goal refused the last answers or, of a long text,
    revises more sentences.
    """

    _goal: SoundContrast
    _options: ContrastFlipOptions
    _draft: _Draft | None = None
    _untimed: Sequence[Fields] = ()

    def __init__(self, goal: SoundContrast, options: ContrastFlipOptions) -> None:
        super().__init__(goal, options, goal.proofreader)

    @property
    def deterministic(self) -> bool:
        """Or else TextAttack would answer a second call from its cache."""
        return False

    def prepare(self, texts: Sequence[Fields]) -> None:
        self._untimed = texts if len(texts) > 1 else ()

    def expect(self, text: AttackedText) -> None:
        """Start a coming row's first questions, so that they share the editor's batches."""
        if self.chat.looks_ahead:
            course, fields = self._goal.course_for(text), fields_of(text)
            if course.source not in course.targets:
                ranked = self._ranked(fields, course, self._field(fields, 0))
                for passage in _carriers(ranked, course):
                    one = self._asking(fields, passage, course)
                    self.chat.start(one.question, partial(self.chat.ask, *one))

    def rewrite(self, text: AttackedText) -> Iterable[Fields]:
        if self._draft is None or self._draft.original is not self._goal.initial_attacked_text:
            self._draft = _Draft(self._goal.initial_attacked_text)
        draft, fields = self._draft, fields_of(self._goal.initial_attacked_text)
        self.failure = None
        try:
            draft.offered = self._revised(draft, fields)
        except TimeoutError:
            return []
        self._say_how_long()
        draft.round += 1
        return draft.offered

    def _revised(self, draft: _Draft, fields: Fields) -> list[Fields]:
        course, name = self._goal.course, self._field(fields, draft.round)
        if len(parts := passages(fields[name], name)) == 1:
            return self._whole_versions(draft, fields, parts[0])
        course = course._replace(targets=course.targets[draft.round % len(course.targets) :])
        ranked = self._ranked(fields, course, name)
        if revised := draft.revised.setdefault((name, course.targets[0]), {}):
            chosen = [part for part, _ in ranked if part not in revised][:_MORE_A_ROUND]
        else:
            chosen = _carriers(ranked, course, self._undenied(ranked, course))
        revised |= self._sound_versions(fields, chosen, course)
        return [_with(fields, revised)]

    def _whole_versions(self, draft: _Draft, fields: Fields, whole: Passage) -> list[Fields]:
        """The likeliest answers for labels not yet tried do better than samples for the same."""
        course, step = self._goal.course, self._options.answers
        start = (draft.round - 1) * step + 1
        if draft.round and (untried := course.targets[start : start + step]):
            jobs = [(whole, course._replace(targets=[target])) for target in untried]
            found = self._versions(fields, jobs, 0, None)
        else:
            advice = self._advice(draft, fields)
            found = self._versions(fields, [(whole, course)], draft.round, advice)
        return [_with(fields, {whole: version}) for version in chain(*found)]

    def _sound_versions(
        self, fields: Fields, chosen: list[Passage], course: Course
    ) -> dict[Passage, str]:
        """A sentence gets two tries. A long text can do without one that has no sound version."""
        best = {passage: passage.text for passage in chosen}
        for draw, advice in enumerate((None, lessons.MORE_FREELY)):
            jobs, chosen = [(passage, course) for passage in chosen], []
            tried = self._versions(fields, jobs, draw, advice)
            for (passage, _), versions in zip(jobs, tried, strict=True):
                found = next((one for one in versions if self._is_sound(one, course)), "")
                if versions:
                    best[passage] = found
                if not found:
                    chosen.append(passage)
        return best

    def _is_sound(self, version: str, course: Course) -> bool:
        """By its sentences, as the goal will read it."""
        parts = [sentence.text for sentence in sentences(version)]
        if version in self._goal.doubtful:
            self._goal.doubtful.update(parts)
        return self._goal.are_sound(parts, course.targets[0])

    def _versions(
        self, fields: Fields, jobs: list[tuple[Passage, Course]], draw: int, advice: str | None
    ) -> list[list[str]]:
        askings = [self._asking(fields, *job, draw, advice) for job in jobs]
        found = []
        for job, answers in zip(jobs, self.chat.ask_all(askings, self._goal), strict=True):
            trims = [
                trim for one in answers.values for trim in self._trims(fields, *job, one, draw)
            ]
            found.append([*trims, *answers.values])
            if draw:
                self._goal.doubtful.update(answers.values)
            if len(jobs) == 1 and not (self._draft and self._draft.offered):
                self.failure = answers.failure
        return found

    def _trims(
        self, fields: Fields, passage: Passage, course: Course, answer: str, draw: int
    ) -> list[str]:
        """One at most. The reader is blind to words that are only there for grammar and sense."""
        is_needed = self._is_over_the_cap(fields, _with(fields, {passage: answer}))
        if not is_needed and (draw or course.doubt):  # In a rewording no change moves the reader.
            return []
        source, target = course.source, course.targets[0]
        short = trimmed(self._goal.reader, fields, passage, answer, source, target)
        if short == answer:
            return []
        self._goal.doubtful.add(short)
        if is_needed:
            return [short]
        with_trim, without = self._goal.soundness([short, answer], target)
        return [short] if with_trim >= without - _TRIMMING_MAY_COST else []

    def _undenied(self, ranked: list[tuple[Passage, float]], course: Course) -> list[Passage]:
        unsure = [part for part, odds in ranked if _LEANS <= odds < _SURELY and not course.doubt]
        opinions = self._goal.soundness([part.text for part in unsure], course.source)
        return [part for part, odds in zip(unsure, opinions, strict=True) if odds > _DENIED]

    def _ranked(self, fields: Fields, course: Course, name: str) -> list[tuple[Passage, float]]:
        if len(parts := passages(fields[name], name)) < 2:
            return [(part, 0.0) for part in parts]
        rows = [in_context(fields, part, part.text) for part in parts]
        odds = -leaning(self._goal.reader, rows, course.source, course.targets[0])
        return sorted(zip(parts, odds.tolist(), strict=True), key=lambda pair: -pair[1])

    def _field(self, fields: Fields, turn: int) -> str:
        """The halves of a pair take turns, the shorter first."""
        names = [name for name in self._editable(fields) if fields[name].strip()] or list(fields)
        return sorted(names, key=lambda name: len(fields[name]))[turn % len(names)]

    def _is_over_the_cap(self, fields: Fields, edited: Fields) -> bool:
        rate = self._options.max_edit_rate
        return rate is not None and not fits_cap(fields, edited, rate)

    def _advice(self, draft: _Draft, fields: Fields) -> str | None:
        if not draft.offered:
            return lessons.MORE_PLAINLY if draft.round else None
        if self._is_over_the_cap(fields, last := draft.offered[-1]):
            return lessons.MORE_CLOSELY
        is_unsound = self._goal.refusals.get(tuple(last.values())) is Refusal.UNSOUND
        return lessons.MORE_FREELY if is_unsound else lessons.MORE_PLAINLY

    def _asking(
        self,
        fields: Fields,
        passage: Passage,
        course: Course,
        draw: int = 0,
        advice: str | None = None,
    ) -> Asking[str]:
        old, new = (spoken(self._task.labels[at]) for at in (course.source, course.targets[0]))
        is_foreign = may_be_foreign(passage.text)
        hints = [
            *(f"{name}: {text}" for name, text in fields.items() if name != passage.field),
            *(f"Like: {text}" for text in self._examples(fields, course.targets[0])),
            self._protection({"": passage.text}).strip(),
            advice,
            lessons.UNTRANSLATED if is_foreign else None,
        ]
        if course.doubt:
            lesson = lessons.REWORDING
        elif len(fields) > 1:
            lesson = lessons.PAIR
        elif is_foreign:
            lesson = lessons.FOREIGN
        elif denies(new, old):
            lesson = lessons.REMOVAL
        else:
            lesson = lessons.SUBJECT if len(self._task.labels) > 2 else lessons.LONE
        brief = lessons.Brief(
            None if course.doubt else old, new, passage.text, tuple(filter(None, hints))
        )
        return asking(lesson, brief, self._options.task, draw, self._options.answers if draw else 1)

    def _examples(self, fields: Fields, target: int) -> Iterator[str]:
        """The user's own rows of the new label that are nearest to this one."""
        reader, label = self._goal.reader, self._goal.model.label_names[target]
        nearest = reader.nearest_examples(fields) if isinstance(reader, ExampleReader) else ()
        texts = (" / ".join(row.values()) for row, own in nearest if own == label and row != fields)
        short = (" ".join(text.split()) for text in texts if len(text) <= LONGEST_PASSAGE)
        return islice(short, _EXAMPLES_SHOWN)

    def _say_how_long(self) -> None:
        if self._untimed and (speed := self.chat.backend.tokens_a_second):
            rows, self._untimed = self._untimed, ()
            characters = sum(len(text) for row in rows for text in row.values())
            tokens = _TOKENS_A_ROW * len(rows) + _TOKENS_A_CHARACTER * characters
            logger.warning(
                "The editor takes %.0f tokens a second here. Expect about %s for %s %s rows.",
                speed,
                tqdm.format_interval(tokens / speed),
                "each" if len(rows) == CORPUS_ROWS else "all",
                f"{len(rows):,}",
            )


def _carriers(
    ranked: list[tuple[Passage, float]], course: Course, more: Sequence[Passage] = ()
) -> list[Passage]:
    """The passages that carry the old label, or else the one that comes nearest to it."""
    sure = [passage for passage, odds in ranked if odds >= _SURELY and not course.doubt]
    return [*sure, *more] or [passage for passage, _ in ranked[:1]]


def _with(fields: Fields, revised: dict[Passage, str]) -> Fields:
    """A sentence that is dropped takes the space after it along."""
    edits = []
    for (name, start, end, _), text in revised.items():
        has_space = fields[name][end:].startswith(" ")
        edits.append(Edit(name, start, end + (has_space and not text), text))
    return apply(fields, edits)
