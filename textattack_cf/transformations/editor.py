"""The transformation of contrast-flip: a chat model, the *editor*, revises a text to a new label.

A row goes through *rounds*, and each gives the editor more freedom than the last. A short text is
revised whole, and a long one sentence by sentence. The *reader* is the goal's second model, which
says which label a text should have.
"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from textattack.shared import AttackedText
from tqdm import tqdm

from textattack_cf.constraints.protected import ProtectedText, overlaps
from textattack_cf.errors import UsageError
from textattack_cf.goal_functions.meaning import EditDirection, StrictContrast
from textattack_cf.models.chat import Answers, ChatError, ChatQuery
from textattack_cf.models.readers.base import SURE
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.options.rewrite import ContrastFlipOptions
from textattack_cf.text.edited_text import fields_of, rewritten
from textattack_cf.text.edits import Edit, apply, diff
from textattack_cf.text.words import (
    CORPUS_ROWS,
    LONGEST_PASSAGE,
    Fields,
    Passage,
    fits_cap,
    passages,
)
from textattack_cf.transformations.chat_rewrite import ChatRewrite
from textattack_cf.transformations.prompts import editing
from textattack_cf.transformations.prompts.editing import EditMode, EditPrompter

logger = logging.getLogger(__name__)

# How many sentences a round revises if the reader is sure of the old label for none.
_SENTENCES_PER_ROUND = 2
# How many of the user's rows with the new label a prompt shows.
_EXAMPLES_SHOWN = 2
# How much text is worked on ahead. More would fill no batch better, and hold up the results.
_CHARACTERS_AHEAD = 10_000
# What a row costs the editor in all, as measured on sentences and reviews. It is for a forecast.
_TOKENS_PER_ROW, _TOKENS_PER_CHARACTER = 50, 0.7


class _Request(NamedTuple):
    """One question to the editor: a passage, the class to give it, and how freely to edit."""

    passage: Passage
    target: int
    mode: EditMode


@dataclass
class _RowState:
    """How far one row has come."""

    text: AttackedText
    direction: EditDirection
    rounds: list[list[Fields]] = field(default_factory=list)
    """The candidates of each round so far."""
    attempts: Counter[Passage] = field(default_factory=Counter)
    """How often the editor has been asked about each passage."""
    revised: dict[Passage, str] = field(default_factory=dict)
    """The sentences of a long text whose revision has the new label for the reader."""
    failure: str | None = None
    """Why the editor's latest unusable answer was of no use."""
    error: ChatError | None = None
    """From the round after the last. It is raised if the row's search comes that far."""


class EditorRewrite(ChatRewrite):
    """Asks for the closest edit first, and for a freer one each time it is called again for a row.

    The editor is told the labels and shown the user's examples, but nothing of what sways the
    classifier. Rows that `expect` has announced go through their rounds together, so that their
    retries share batches too.
    """

    looks_ahead = True
    _goal: StrictContrast
    _options: ContrastFlipOptions

    def __init__(self, goal: StrictContrast, options: ContrastFlipOptions) -> None:
        super().__init__(goal, options)
        self._coming: list[_RowState] = []
        self._current: _RowState | None = None
        self._rounds_returned = 0
        self._rows_to_forecast: Sequence[Fields] = ()

    @property
    def deterministic(self) -> bool:
        """False, or TextAttack would answer a row's second call from its cache."""
        return False

    def prepare(self, corpus: Sequence[Fields]) -> None:
        """Start a run. Its first texts are kept to forecast how long it will take."""
        self._coming = []
        self._rows_to_forecast = corpus if len(corpus) > 1 else ()

    def expect(self, text: AttackedText, gold: int | None) -> None:
        """Queue a coming row, unless work on it ahead could break its budget or a time limit."""
        options = self._options
        has_queries = self._goal.query_budget > options.attempts * options.answers + 1
        if has_queries and (direction := self._goal.direction_for(text, gold)).targets:
            row = _RowState(text, direction)
            if options.time_limit is None:
                self._coming.append(row)
            elif self.chat.looks_ahead:  # A server's first round can wait in the background.
                for request in self._next_requests(row):
                    query = self._query(row, request)
                    self.chat.start(query.question, partial(self._answer, query))

    def rewrite(self, text: AttackedText, indices: Collection[int]) -> Iterable[Fields]:
        """Return the candidates of the row's next round, which may have been run ahead."""
        if self._current is None or self._current.text is not self._goal.initial_attacked_text:
            self._current, self._rounds_returned = self._take_current_row(), 0
        row, self.failure = self._current, None
        try:
            if not row.rounds and self._coming and not row.error:
                self._work_ahead(row)
            if self._rounds_returned == len(row.rounds) and not row.error:
                self._run_round([row])
        except TimeoutError:
            return []
        if row.error and self._rounds_returned == len(row.rounds):
            raise row.error
        self._rounds_returned += 1
        if not any(row.rounds[: self._rounds_returned]):
            self.failure = row.failure
        return row.rounds[self._rounds_returned - 1]

    def _take_current_row(self) -> _RowState:
        """Return the state of the goal's row: from the queue if it is there, or else a new one."""
        text, direction = self._goal.initial_attacked_text, self._goal.direction
        for at, row in enumerate(self._coming):
            if fields_of(row.text) == fields_of(text):
                del self._coming[: at + 1]
                if row.direction == direction:
                    row.text = text
                    return row
                break
        return _RowState(text, direction)

    def _work_ahead(self, current: _RowState) -> None:
        """Take this row and the next ones through their rounds, until each has a success."""
        unfinished, characters_left = [current], _CHARACTERS_AHEAD
        for row in self._coming:
            characters_left -= len(row.text.text)
            if characters_left > 0 and not row.rounds:
                unfinished.append(row)
        for _ in range(self._options.attempts):
            self._run_round(unfinished)
            unfinished = [row for row in unfinished if not row.error and self._needs_more(row)]

    def _needs_more(self, row: _RowState) -> bool:
        """Test whether the goal will refuse every candidate of a row's last round."""
        try:
            return not any(
                self._goal.would_accept(row.text, rewritten(row.text, candidate), row.direction)
                for candidate in row.rounds[-1]
                if self._fits_cap(row, candidate)
            )
        except UsageError:
            raise
        except Exception:  # It will happen again in the row's own turn, and be that row's error.
            logger.debug("Looking ahead failed", exc_info=True)
            return False

    def _run_round(self, rows: Sequence[_RowState]) -> None:
        """Ask all the rows' next questions at once, and add a round of candidates to each."""
        queries_by_row = [
            {request: self._query(row, request) for request in self._next_requests(row)}
            for row in rows
        ]
        every_query = (query for queries in queries_by_row for query in queries.values())
        jobs = {query.question: partial(self._answer, query) for query in every_query}
        outcomes = self.chat.wait_for(jobs, self._goal.session)
        for row, queries in zip(rows, queries_by_row, strict=True):
            answers: list[tuple[_Request, str]] = []
            for request, query in queries.items():
                row.attempts[request.passage] += 1
                if isinstance(outcome := outcomes[query.question], ChatError):
                    row.error = outcome
                else:
                    answers += [(request, answer) for answer in outcome.values]
                    row.failure = outcome.failure or row.failure
            if not row.error:
                row.rounds.append(self._candidates(row, answers))
        self._log_forecast()

    def _answer(self, query: ChatQuery[str], **limits: Any) -> Answers[str] | ChatError:
        """Ask the editor. An error is returned, as it must fail its own row and no other."""
        try:
            return self.chat.ask(*query, **limits)
        except ChatError as error:
            return error

    def _next_requests(self, row: _RowState) -> list[_Request]:
        """Return a row's next questions. The fields of a pair take turns, the shorter first."""
        fields, (target, *other_targets) = fields_of(row.text), row.direction.targets
        names = [name for name in self._editable(fields) if fields[name].strip()] or list(fields)
        names.sort(key=lambda name: len(fields[name]))
        attempt, turn = divmod(len(row.rounds), len(names))
        parts = passages(fields[names[turn]], names[turn])
        if len(parts) != 1:
            chosen = self._sentences_to_revise(row, parts)
            return [_Request(part, target, editing.mode_for(row.attempts[part])) for part in chosen]
        if attempt == 0:
            return [_Request(parts[0], target, editing.CLOSEST)]
        last = row.rounds[-1]
        was_over_cap = last and not any(self._fits_cap(row, candidate) for candidate in last)
        mode = editing.TIGHTER if was_over_cap and attempt == 1 else editing.mode_for(attempt)
        # The closest edit toward a label not yet tried does better than a sample for the first.
        count = self._options.answers - 1
        untried = other_targets[(attempt - 1) * count : attempt * count]
        others = [_Request(parts[0], other, editing.CLOSEST) for other in untried]
        return [_Request(parts[0], target, mode), *others]

    def _sentences_to_revise(self, row: _RowState, parts: list[Passage]) -> list[Passage]:
        """Return the sentences that surely have the old label, or else the few likeliest to."""
        left = [part for part in parts if part not in row.revised]
        chances = self._goal.read_passages(fields_of(row.text), left, row.direction.source)
        ranked = sorted(zip(chances, left, strict=True), reverse=True)
        sure = [part for chance, part in ranked if chance >= SURE]
        if sure and not row.direction.misclassified_by:
            return sure
        return [part for _, part in ranked[:_SENTENCES_PER_ROUND]]

    def _candidates(self, row: _RowState, answers: list[tuple[_Request, str]]) -> list[Fields]:
        """Return each version of a short text, or a long one with all its revisions so far."""
        fields, reader, candidates = fields_of(row.text), self._goal.reader, []
        for (passage, target, _), answer in answers:
            if passage.text == fields[passage.field].strip():
                candidates.append(self._with_revisions(fields, {passage: answer}))
            elif reader.probabilities([{**fields, passage.field: answer}]).argmax() == target:
                row.revised.setdefault(passage, answer)
        if row.revised:
            candidates.append(self._with_revisions(fields, row.revised))
        return candidates

    def _with_revisions(self, fields: Fields, revised: dict[Passage, str]) -> Fields:
        """Return the row with the passages revised, except where that changes protected text."""
        edited = apply(fields, [Edit(*passage[:3], text) for passage, text in revised.items()])
        protected = ProtectedText(self._options.protect).spans(fields)
        return apply(fields, [e for e in diff(fields, edited) if not overlaps(e, protected)])

    def _fits_cap(self, row: _RowState, candidate: Fields) -> bool:
        rate = self._options.max_edit_rate
        return rate is None or fits_cap(fields_of(row.text), candidate, rate)

    def _query(self, row: _RowState, request: _Request) -> ChatQuery[str]:
        fields, (passage, target, mode) = fields_of(row.text), request
        prompter = EditPrompter(self._task.labels, self._options.task, self._options.answers)
        return prompter.query(
            passage.text,
            row.direction.source,
            target,
            mode,
            other_fields={name: text for name, text in fields.items() if name != passage.field},
            examples=self._examples(fields, target),
            rules=self._protection_rule({"": passage.text}).strip(),
        )

    def _examples(self, fields: Fields, target: int) -> list[str]:
        """Return the rows of the new label nearest to this one, if the reader learnt from rows."""
        reader, wanted = self._goal.reader, self._goal.model.label_names[target]
        if not isinstance(reader, ExampleReader):
            return []
        nearest = (row for row, label in reader.nearest_examples(fields) if label == wanted)
        texts = (" / ".join(row.values()) for row in nearest if row != fields)
        short = (" ".join(text.split()) for text in texts if len(text) <= LONGEST_PASSAGE)
        return list(islice(short, _EXAMPLES_SHOWN))

    def _log_forecast(self) -> None:
        """Say once how long the run will take, as soon as a local editor's speed is known."""
        if self._rows_to_forecast and (speed := self.chat.backend.tokens_a_second):
            rows, self._rows_to_forecast = self._rows_to_forecast, ()
            characters = sum(len(text) for row in rows for text in row.values())
            tokens = _TOKENS_PER_ROW * len(rows) + _TOKENS_PER_CHARACTER * characters
            logger.warning(
                "The editor takes %.0f tokens a second here. Expect about %s for %s %s rows, "
                "which finish in groups.",
                speed,
                tqdm.format_interval(tokens / speed),
                "each" if len(rows) == CORPUS_ROWS else "all",
                f"{len(rows):,}",
            )
