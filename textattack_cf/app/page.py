"""`Page`: the server's answer to each request from the browser.

The state of a tab stays in the browser, in static/page.js. The dataclasses here are the JSON bodies
of its requests.
"""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cachetools import LRUCache
from more_itertools import map_reduce

from textattack_cf.app import views
from textattack_cf.app.decisions import Decision, Decisions, training_rows
from textattack_cf.app.rows import InputRows, RowFilter, input_key
from textattack_cf.app.search import Search
from textattack_cf.app.workbench import KINDS, Workbench
from textattack_cf.cache import json_lines
from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.records import Explanation
from textattack_cf.text.cells import Cells, cells_of, with_cells
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields, refusal, word_count

# A request for slow work is answered after this long with the progress so far, and is sent again.
_POLL_SECONDS = 0.5
# How many recent searches the browser can still ask about.
_KEPT_SEARCHES = 256
# How many of the input's rows are shown before "Show all" is pressed.
_SHOWN_ROWS = 100
# Word effects cost a query for each word, so a longer text gets them only at a button's press.
_MAX_WORDS_FOR_EFFECTS = 80
# With no rows to go by, a text may be alone or one of a pair. These are the boxes and their titles.
_OWN_COLUMNS = {"text": "Text", "text_pair": "Second text, for a pair"}

Reply = dict[str, Any]


@dataclass
class TypedText:
    """What is in the page's text boxes, and the index of the input row that was last picked."""

    texts: list[str]
    row: int | None = None


@dataclass
class SearchRequest(TypedText):
    """A search to start. The browser makes up its `id`."""

    id: str = ""
    kind: str = ""
    """The recipe, one of `KINDS`."""
    target: str = ""
    count: int = 1
    locked: str = ""
    """The words that must not change, with commas between."""


@dataclass
class SearchPoll:
    """A search to ask about, or to stop."""

    id: str
    stop: bool = False


@dataclass
class ListRequest:
    """Whether a list is wanted at its whole length."""

    everything: bool = False


@dataclass
class RowsRequest(RowFilter, ListRequest):
    """Which of the input's rows to list, and whether to predict more of them first."""

    predict: bool = False


@dataclass
class Draft:
    """A search's result as the user may have edited it. `origin` is an encoded `Origin`."""

    origin: str
    texts: list[str]


@dataclass
class Submission(Draft):
    """A decision as the browser holds it. `Decision` and `Decisions.add` explain the fields."""

    id: str
    revision: str
    accepted: bool
    label: str
    label_chosen: bool
    offered: list[str]
    replaces: list[str] = field(default_factory=list)


class Origin(NamedTuple):
    """The model, the original text and the input row that a result came from.

    The browser holds it, so a result outlasts a restart of the server. It travels as a string,
    because JavaScript would reorder the fields and round large numbers among the row's cells.
    """

    model: str
    fields: dict[str, str]
    row: int | None

    def encode(self) -> str:
        """Return the string for the browser."""
        return json.dumps([*self, cells_of(self.fields).to_json()])

    @classmethod
    def decode(cls, text: str) -> Origin:
        """Read a string from `encode`."""
        model, fields, row, cells = json.loads(text)
        return cls(model, with_cells(fields, Cells.from_json(cells)), row)

    def with_texts(self, texts: list[str]) -> dict[str, str]:
        """Return the original's fields and other cells, with `texts` in place of its own."""
        return with_cells(dict(zip(self.fields, texts, strict=True)), cells_of(self.fields))


class Page:
    """Answers the browser. Each method that returns a `Reply` is served at its own name.

    Any request may be sent twice without harm, since the browser repeats one that got no answer.
    """

    def __init__(self, bench: Workbench, decisions: Decisions, rows: Input | None) -> None:
        self._bench, self._decisions, self._rows = bench, decisions, InputRows(bench, rows)
        self._searches: LRUCache[str, tuple[Search, Row | None]] = LRUCache(_KEPT_SEARCHES)
        self._searches_lock = threading.Lock()
        example = dict.fromkeys(self._rows.columns or ["text"], "A text.")
        bench.warm_up(bench.classifier.with_borrowed_cells(example))

    def html(self) -> str:
        """Return the page itself."""
        bench, rows = self._bench, self._rows
        return views.template("page.html").render(
            bench=bench,
            classifier=bench.classifier,
            golds=sorted({each.gold for each in rows.listed.values() if each.gold}),
            has_rows=bool(rows.listed),
            titles=rows.columns or _OWN_COLUMNS.values(),
            kinds=KINDS,
            target=gold_label(bench.default_target, bench.classifier.label_names),
        )

    def rows(self, request: RowsRequest) -> Reply:
        """List the rows that pass a filter. The browser asks again while some are unpredicted."""
        if request.predict:
            self._rows.predict_for(_POLL_SECONDS)
        unpredicted = len(self._rows.unpredicted)
        listed = list(self._rows.listed.values())  # Another thread may be adding predictions.
        matching = [each for each in listed if each.matches(request)]
        shown = matching if request.everything else matching[:_SHOWN_ROWS]
        return {
            "html": views.render("rows", shown, len(matching)),
            "status": self._rows.status_line(listed, len(matching), unpredicted),
            "unpredicted": unpredicted,
        }

    def row(self, request: TypedText) -> Reply:
        """Return the whole texts of the picked row."""
        return {"texts": list(self._rows[request.row].fields.values())}

    def predict(self, request: TypedText) -> Reply:
        """Show a text's prediction, with the nearest training rows of that and its gold label."""
        fields, row = self._fields_and_row(request)
        if row and row.problem:
            raise UsageError(row.problem)
        prediction, gold = self._bench.predict(fields), self._rows.gold(row)
        nearest = {}
        for label in (prediction.label, gold):
            if self._bench.training and label in prediction.scores:
                nearest[label] = self._bench.training.nearest(fields, label)
        is_long = word_count(fields.values()) > _MAX_WORDS_FOR_EFFECTS
        scores, cells = views.top_scores(prediction.scores), cells_of(fields).values
        html = views.render("prediction", scores, prediction.window, cells, gold, nearest, is_long)
        return {"html": html, "is_long": is_long}

    def effects(self, request: TypedText) -> Reply:
        """Show each word's effect on a text's prediction."""
        fields, _ = self._fields_and_row(request)
        return {"html": views.effects(self._bench.word_effects(fields))}

    def search(self, request: SearchRequest) -> Reply:
        """Start a search, unless one with this id has been started, and reply as `watch` does."""
        if request.kind not in KINDS:
            raise unknown("kind", request.kind, KINDS)
        fields, row = self._fields_and_row(request)
        typed = Row(0, fields, row.label if row else None)
        locked = [item.strip() for item in request.locked.split(",") if item.strip()]
        target, count = request.target or None, min(request.count, self._bench.max_count)
        with self._searches_lock:
            if request.id not in self._searches:
                search = self._bench.start_search(request.kind, typed, target, locked, count)
                self._searches[request.id] = search, row
        return self.watch(SearchPoll(request.id))

    def watch(self, request: SearchPoll) -> Reply:
        """Return a search's results, or only its progress if it does not end within a moment."""
        with self._searches_lock:
            search, row = self._searches.get(request.id) or (None, None)
        if search is None:
            raise UsageError("The server has restarted since this search began. Search again.")
        if request.stop:
            search.stop()
        if search.stopped and not search.goal:
            return {"status": "Stopped before it began.", "results": []}
        if search.ends_within(_POLL_SECONDS):
            return self._results_reply(search.future.result(), row, search.stopped)
        return {"status": search.progress}

    def score(self, draft: Draft) -> Reply:
        """Show the user's edit as a diff, with the classifier's prediction for it."""
        original, edited = self._original_and_edited(draft)
        return {"view": views.result(original, edited, *self._bench.predict(edited))}

    def read(self, draft: Draft) -> Reply:
        """Return the reader's verdict on the user's edit, and a label to suggest for it, if any."""
        meaning, label = self._bench.ask_reader(*self._original_and_edited(draft))
        return {"verdict": views.verdict(meaning), "label": label}

    def decide(self, submission: Submission) -> Reply:
        """Store a decision under its own model, which may no longer be the one that is served."""
        origin, label = Origin.decode(submission.origin), submission.label
        edited = origin.with_texts(submission.texts)
        if submission.accepted:
            if reason := refusal(edited):
                raise UsageError(reason)
            label = label or self.read(submission)["label"]
            if not label:
                raise UsageError("Choose its true label first.")
        decision = Decision(
            submission.id,
            origin.fields,
            edited,
            label,
            origin.row,
            submission.accepted,
            offered=origin.with_texts(submission.offered),
            label_chosen=submission.label_chosen,
            model=origin.model,
            revision=submission.revision,
        )
        self._decisions.add(decision, submission.replaces)
        return {}

    def decisions(self, request: ListRequest) -> Reply:
        """List the stored decisions, both as HTML and as data for the browser."""
        model, by_model = self._bench.model_id, self._decisions_by_model()
        own = by_model.pop(model, [])
        warnings = self._contradictions(own)
        saved = {each.id: vars(self._as_submission(each)) for each in own}
        html = views.decisions(own, warnings, by_model, request.everything)
        return {"html": html, "saved": saved, "warnings": warnings, "model": model}

    def download(self, model: str | None) -> str:
        """Return the rows that were accepted for a model, by default the served one, as JSONL."""
        rows, served = self._rows, self._bench.model_id
        decisions = self._decisions_by_model().get(model or served, [])
        if model in (None, served):
            columns = rows.columns or list(_OWN_COLUMNS)
            accepted = training_rows(decisions, columns, rows.label_column, rows.spellings)
        else:  # The input's columns and labels say nothing about another model.
            accepted = training_rows(decisions)
        return json_lines(accepted, ensure_ascii=False)

    def _decisions_by_model(self) -> dict[str, list[Decision]]:
        """Group the decisions. One without a model is the served model's, if its label fits."""
        served, labels = self._bench.model_id, ["", *self._bench.classifier.label_names]
        return map_reduce(
            self._decisions.read().values(),
            lambda each: each.model or (served if each.label in labels else "an earlier model"),
        )

    def _as_submission(self, decision: Decision) -> Submission:
        return Submission(
            Origin(self._bench.model_id, decision.original, decision.source_row).encode(),
            list(decision.edited.values()),
            decision.id,
            decision.revision,
            decision.accepted,
            decision.label,
            decision.label_chosen,
            list((decision.offered or decision.edited).values()),
        )

    def _original_and_edited(self, draft: Draft) -> tuple[dict[str, str], dict[str, str]]:
        origin = Origin.decode(draft.origin)
        if origin.model != self._bench.model_id:
            raise UsageError("The server has another model now. Reload the page.")
        return origin.fields, origin.with_texts(draft.texts)

    def _fields_and_row(self, typed: TypedText) -> tuple[dict[str, str], Row | None]:
        """Return the typed texts as the classifier's input, and the input row that is the same.

        A classifier that reads other columns gets the cells of the row that was last picked, or
        else of one of the first rows.
        """
        rows, classifier = self._rows, self._bench.classifier
        is_pair = "".join(typed.texts[1:]).strip()
        columns = rows.columns or list(_OWN_COLUMNS)[: 2 if is_pair else 1]
        texts: Fields = dict(zip(columns, typed.texts, strict=False))
        if typed.row in rows.listed:
            texts = with_cells(texts, cells_of(rows[typed.row].fields))
        else:
            texts = classifier.with_borrowed_cells(texts)
        fields = classifier.as_model_input(texts)
        # Among equal rows, the picked one is preferred.
        return fields, max(rows.same_as(fields), key=lambda r: r.index == typed.row, default=None)

    def _results_reply(self, found: Explanation, row: Row | None, stopped: bool) -> Reply:
        """Return a finished search's status line, and a result for each counterfactual."""
        if found.status == "error":
            raise UsageError(f"The search failed ({found.reason}).")
        if not found.flipped:
            text = "Stopped before a flip was found." if stopped else f"No result. {found.reason}"
            return {"status": text, "results": []}
        gold = self._rows.gold(row)
        old_label = gold if gold in self._bench.classifier.label_names else found.original_label
        origin = Origin(self._bench.model_id, found.original, row.index if row else None)
        flips: list[Any] = [found, *found.alternatives]
        results = [
            {
                "origin": origin.encode(),
                "offered": list(flip.counterfactual.values()),
                "label": old_label if flip.meaning == "kept" else flip.counterfactual_label,
                "view": views.result(
                    found.original, flip.counterfactual, flip.counterfactual_probabilities
                ),
                "verdict": views.verdict(flip.meaning, flip.change),
            }
            for flip in flips
        ]
        cost = f"{found.queries} queries, {found.seconds:.1f} s"
        status = " ".join(
            [f"Found {len(flips)} from {found.original_label}: {cost}.", *found.notes]
        )
        return {"status": f"Stopped. {status}" if stopped else status, "results": results}

    def _contradictions(self, decisions: list[Decision]) -> dict[str, str]:
        """Return a warning, by id, for each accepted input that has another label elsewhere."""
        accepted, warnings = [each for each in decisions if each.accepted], {}
        by_key = map_reduce(accepted, lambda each: input_key(each.edited))
        for decision in accepted:
            for other in by_key[input_key(decision.edited)]:
                if other.label != decision.label:
                    warnings[decision.id] = f"The same text is also accepted as {other.label}."
            for row in self._rows.same_as(decision.edited):
                if (gold := self._rows.gold(row)) not in (None, decision.label):
                    warnings[decision.id] = (
                        f"This contradicts row {row.index} of the input: the same text is {gold}."
                    )
        return warnings
