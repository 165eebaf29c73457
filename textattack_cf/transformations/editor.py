"""A chat model revises the passages that carry a label, as little as will do."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from textattack.shared import AttackedText
from tqdm import tqdm

from textattack_cf.constraints.protected import ProtectedText
from textattack_cf.errors import UsageError
from textattack_cf.goal_functions.contrast import EditDirection, SoundContrast
from textattack_cf.models.chat import Answers, ChatError, ChatQuery
from textattack_cf.models.readers.base import SURE
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.options.contrast import ContrastFlipOptions
from textattack_cf.text.edited_text import fields_of, rewritten
from textattack_cf.text.edits import Edit, apply, diff
from textattack_cf.text.sentences import LONGEST_PASSAGE, Passage, passages
from textattack_cf.text.words import CORPUS_ROWS, Fields, fits_cap
from textattack_cf.transformations.chat_rewrite import ChatRewrite
from textattack_cf.transformations.prompts.editing import LADDER, TIGHTER, EditPrompter, Rung

logger = logging.getLogger(__name__)

_MORE_SENTENCES_A_ROUND = 2
_EXAMPLES_SHOWN = 2
_CHARACTERS_AT_ONCE = 10_000
"""How much text is worked on ahead. More would fill no batch better, and hold up the results."""
_TOKENS_A_ROW, _TOKENS_A_CHARACTER = 50, 0.7
"""What a row costs the editor in all, as measured on sentences and reviews."""


class _Request(NamedTuple):
    """One question to the editor."""

    passage: Passage
    target: int
    rung: Rung


@dataclass
class _Revision:
    """One row's progress."""

    text: AttackedText
    direction: EditDirection
    rounds: list[list[Fields]] = field(default_factory=list)
    """The candidates of each round so far."""
    tries: dict[Passage, int] = field(default_factory=dict)
    revised: dict[Passage, str] = field(default_factory=dict)
    """The sentences of a long text that have been turned."""
    failure: str | None = None
    error: ChatError | None = None
    """From the round after the last. It is raised if the row's search comes that far."""


class EditorRewrite(ChatRewrite):
    """Asks for the closest edit first, and for a freer one each time it is called again for a row.

    The editor hears the labels and the user's examples, and nothing of what sways the classifier.
    Announced rows go through their rounds together, so that retries share batches too.
    """

    looks_ahead = True
    _goal: SoundContrast
    _options: ContrastFlipOptions

    def __init__(self, goal: SoundContrast, options: ContrastFlipOptions) -> None:
        super().__init__(goal, options)
        self._coming: list[_Revision] = []
        self._current: _Revision | None = None
        self._round = 0
        self._untimed: Sequence[Fields] = ()

    @property
    def deterministic(self) -> bool:
        """Or else TextAttack would answer a second call from its cache."""
        return False

    def prepare(self, texts: Sequence[Fields]) -> None:
        self._coming, self._untimed = [], texts if len(texts) > 1 else ()

    def expect(self, text: AttackedText, gold: int | None) -> None:
        """Note a coming row, unless work on it would count against another's limits."""
        options = self._options
        has_queries = self._goal.query_budget > options.attempts * options.answers + 1
        if has_queries and (direction := self._goal.direction_for(text, gold)).targets:
            revision = _Revision(text, direction)
            if options.time_limit is None:
                self._coming.append(revision)
            elif self.chat.looks_ahead:
                for request in self._requests(revision):
                    asking = self._asking(revision, request)
                    self.chat.start(asking.question, partial(self._answer, asking))

    def rewrite(self, text: AttackedText) -> Iterable[Fields]:
        if self._current is None or self._current.text is not self._goal.initial_attacked_text:
            self._current, self._round = self._revision_of_this_row(), 0
        revision, self.failure = self._current, None
        try:
            if not revision.rounds and self._coming and not revision.error:
                self._work_ahead(revision)
            if self._round == len(revision.rounds) and not revision.error:
                self._run_round([revision])
        except TimeoutError:
            return []
        if revision.error and self._round == len(revision.rounds):
            raise revision.error
        self._round += 1
        if not any(revision.rounds[: self._round]):
            self.failure = revision.failure
        return revision.rounds[self._round - 1]

    def _revision_of_this_row(self) -> _Revision:
        """With the work that was done ahead for it, if there is any."""
        text, direction = self._goal.initial_attacked_text, self._goal.direction
        for at, revision in enumerate(self._coming):
            if fields_of(revision.text) == fields_of(text):
                del self._coming[: at + 1]
                if revision.direction == direction:
                    revision.text = text
                    return revision
                break
        return _Revision(text, direction)

    def _work_ahead(self, current: _Revision) -> None:
        """Take this row and the next ones through their rounds, until each has a success."""
        unsettled, room = [current], _CHARACTERS_AT_ONCE
        for revision in self._coming:
            if (room := room - len(revision.text.text)) > 0 and not revision.rounds:
                unsettled.append(revision)
        for _ in range(self._options.attempts):
            self._run_round(unsettled)
            unsettled = [one for one in unsettled if not one.error and self._needs_more(one)]

    def _needs_more(self, revision: _Revision) -> bool:
        """Whether the goal will turn down all of a row's last round."""
        text, original = revision.text, fields_of(revision.text)
        try:
            return not any(
                self._goal.would_accept(text, rewritten(text, candidate), revision.direction)
                for candidate in revision.rounds[-1]
                if self._fits_cap(original, candidate)
            )
        except UsageError:
            raise
        except Exception:  # It will happen again in the row's own turn, and be its error.
            logger.debug("Looking ahead failed", exc_info=True)
            return False

    def _run_round(self, revisions: Sequence[_Revision]) -> None:
        """Ask all the rows' next questions at once, and add a round of candidates to each."""
        asked = [
            {request: self._asking(revision, request) for request in self._requests(revision)}
            for revision in revisions
        ]
        jobs = {one.question: partial(self._answer, one) for row in asked for one in row.values()}
        outcomes = dict(zip(jobs, self.chat.wait_for(jobs, self._goal.session), strict=True))  # type: ignore[arg-type]
        for revision, askings in zip(revisions, asked, strict=True):
            versions: list[tuple[_Request, str]] = []
            for request, asking in askings.items():
                revision.tries[request.passage] = revision.tries.get(request.passage, 0) + 1
                if isinstance(outcome := outcomes[asking.question], ChatError):
                    revision.error = outcome
                else:
                    versions += [(request, version) for version in outcome.values]
                    revision.failure = outcome.failure or revision.failure
            if not revision.error:
                revision.rounds.append(self._candidates(revision, versions))
        self._say_how_long()

    def _answer(self, asking: ChatQuery[str], **limits: Any) -> Answers[str] | ChatError:
        """A failed request is returned, as it must fail its own row and no other."""
        try:
            return self.chat.ask(*asking, **limits)
        except ChatError as error:
            return error

    def _requests(self, revision: _Revision) -> list[_Request]:
        """The questions of a row's next round. A pair's halves take turns, the shorter first."""
        fields, targets = fields_of(revision.text), revision.direction.targets
        names = [name for name in self._editable(fields) if fields[name].strip()] or list(fields)
        names.sort(key=lambda name: len(fields[name]))
        turn, name = len(revision.rounds) // len(names), names[len(revision.rounds) % len(names)]
        if len(parts := passages(fields[name], name)) != 1:
            chosen = self._sentences_to_turn(revision, parts)
            return [
                _Request(one, targets[0], Rung.at(revision.tries.get(one, 0))) for one in chosen
            ]
        last = revision.rounds[-1] if revision.rounds else []
        is_too_far = last and not any(self._fits_cap(fields, candidate) for candidate in last)
        rung = TIGHTER if is_too_far and turn == 1 else Rung.at(turn)
        # The closest edit toward a label not yet tried does better than a sample for the first.
        count = self._options.answers - 1
        untried = targets[1:][(turn - 1) * count : turn * count] if turn else []
        return [
            _Request(parts[0], targets[0], rung),
            *(_Request(parts[0], target, LADDER[0]) for target in untried),
        ]

    def _sentences_to_turn(self, revision: _Revision, parts: list[Passage]) -> list[Passage]:
        """Those that still speak for the old label, or else the next nearest to it."""
        left = [part for part in parts if part not in revision.revised]
        direction = revision.direction
        shares = self._goal.old_label_shares(fields_of(revision.text), left, direction.source)
        ranked = sorted(zip(shares, left, strict=True), reverse=True)
        sure = [part for share, part in ranked if share >= SURE and not direction.misclassified_by]
        return sure or [part for _, part in ranked[:_MORE_SENTENCES_A_ROUND]]

    def _candidates(
        self, revision: _Revision, versions: list[tuple[_Request, str]]
    ) -> list[Fields]:
        """Each version of a short text, or a long one with all of its sentences turned so far."""
        fields, found = fields_of(revision.text), []
        for (passage, target, _), version in versions:
            if passage.text == fields[passage.field].strip():
                found.append(self._with(fields, {passage: version}))
            elif self._goal.reader.probabilities([{**fields, passage.field: version}]).argmax() == (
                target
            ):
                revision.revised.setdefault(passage, version)
        return [*found, self._with(fields, revision.revised)] if revision.revised else found

    def _with(self, fields: Fields, revised: dict[Passage, str]) -> Fields:
        """The row with revised passages, less their changes to protected text."""
        edited = apply(fields, [Edit(*passage[:3], text) for passage, text in revised.items()])
        spans = ProtectedText(self._options.protect).spans(fields)

        def is_allowed(edit: Edit) -> bool:
            return not any(
                edit.field == name and edit.start < end and start < edit.end
                for name, start, end in spans
            )

        return apply(fields, filter(is_allowed, diff(fields, edited)))

    def _fits_cap(self, fields: Fields, edited: Fields) -> bool:
        rate = self._options.max_edit_rate
        return rate is None or fits_cap(fields, edited, rate)

    def _asking(self, revision: _Revision, request: _Request) -> ChatQuery[str]:
        fields, (passage, target, rung) = fields_of(revision.text), request
        prompter = EditPrompter(self._task.labels, self._options.task, self._options.answers)
        return prompter.asking(
            passage.text,
            revision.direction.source,
            target,
            rung,
            other_fields={name: text for name, text in fields.items() if name != passage.field},
            examples=self._examples(fields, target),
            rules=self._protection({"": passage.text}).strip(),
        )

    def _examples(self, fields: Fields, target: int) -> list[str]:
        """The user's own rows of the new label that are nearest to this one."""
        reader, label = self._goal.reader, self._goal.model.label_names[target]
        nearest = reader.nearest_examples(fields) if isinstance(reader, ExampleReader) else ()
        texts = (" / ".join(row.values()) for row, own in nearest if own == label and row != fields)
        short = (" ".join(text.split()) for text in texts if len(text) <= LONGEST_PASSAGE)
        return list(islice(short, _EXAMPLES_SHOWN))

    def _say_how_long(self) -> None:
        if self._untimed and (speed := self.chat.backend.tokens_a_second):
            rows, self._untimed = self._untimed, ()
            characters = sum(len(text) for row in rows for text in row.values())
            tokens = _TOKENS_A_ROW * len(rows) + _TOKENS_A_CHARACTER * characters
            logger.warning(
                "The editor takes %.0f tokens a second here. Expect about %s for %s %s rows, "
                "which finish in groups.",
                speed,
                tqdm.format_interval(tokens / speed),
                "each" if len(rows) == CORPUS_ROWS else "all",
                f"{len(rows):,}",
            )
