"""What the page asks of the server. A tab's own state stays in the browser, in page.js."""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cachetools import LRUCache
from more_itertools import map_reduce

from textattack_cf.app import views
from textattack_cf.app.decisions import Decision, Decisions, training_rows
from textattack_cf.app.rows import InputRows, RowFilter
from textattack_cf.app.search import Search
from textattack_cf.app.workbench import KINDS, Workbench
from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.records import Explanation
from textattack_cf.text.cells import Cells, cells_of, with_cells
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import refusal, word_count

_PROGRESS_SECONDS = 0.5
_KEPT_SEARCHES = 256
# Word effects cost a query a word, so for a longer text they wait to be asked for.
_MEASURED_WORDS = 80

Answer = dict[str, Any]


@dataclass
class Text:
    """What is in the page's text boxes."""

    texts: list[str]
    row: int | None = None
    """The row that was last picked."""


@dataclass
class Request(Text):
    """A search to start."""

    id: str = ""
    kind: str = ""
    target: str = ""
    count: int = 1
    locked: str = ""


@dataclass
class Watch:
    """A search to ask about, or to stop."""

    id: str
    stop: bool = False


@dataclass
class Listing:
    """Whether a list is wanted at its whole length."""

    everything: bool = False


@dataclass
class RowListing(RowFilter, Listing):
    """Rows to list, and whether to predict more of them first."""

    predict: bool = False


@dataclass
class Draft:
    """A result as it stands in a card."""

    origin: str
    texts: list[str]


@dataclass
class Submission(Draft):
    """A decision as the page sends it: see `Decision` and `Decisions.add`."""

    id: str
    revision: str
    accepted: bool
    label: str
    label_chosen: bool
    offered: list[str]
    replaces: list[str] = field(default_factory=list)


class Origin(NamedTuple):
    """What a result was made from. The browser holds it as a string, which it cannot reorder or
    round, so that a card outlasts the server."""

    model: str
    fields: dict[str, str]
    row: int | None

    def encode(self) -> str:
        return json.dumps([*self, cells_of(self.fields).to_json()])

    @classmethod
    def decode(cls, text: str) -> Origin:
        model, fields, row, cells = json.loads(text)
        return cls(model, with_cells(fields, Cells.from_json(cells)), row)

    def edited_to(self, texts: list[str]) -> dict[str, str]:
        return with_cells(dict(zip(self.fields, texts, strict=True)), cells_of(self.fields))


class Page:
    """Each method that takes a question answers with values, and HTML from views.html."""

    def __init__(self, bench: Workbench, decisions: Decisions, rows: Input | None) -> None:
        self._bench, self._decisions, self._rows = bench, decisions, InputRows(bench, rows)
        self._searches: LRUCache[str, tuple[Search, Row | None]] = LRUCache(_KEPT_SEARCHES)
        self._lock = threading.Lock()
        example = dict.fromkeys(self._rows.columns if rows else ["text"], "A text.")
        bench.warm_up(bench.classifier.with_borrowed_cells(example))

    def html(self) -> str:
        bench, rows = self._bench, self._rows
        return views.page(
            bench=bench,
            classifier=bench.classifier,
            golds=sorted({each.gold for each in rows.listed.values() if each.gold}),
            has_rows=bool(rows.listed),
            titles=rows.columns if rows.listed else ["Text", "Second text, for a pair"],
            kinds=KINDS,
            target=gold_label(bench.target, bench.classifier.label_names),
        )

    def rows(self, asked: RowListing) -> Answer:
        """The rows that pass a filter. The page asks again while some are not predicted."""
        if asked.predict:
            self._rows.predict_for(_PROGRESS_SECONDS)
        unpredicted = len(self._rows.unpredicted)
        listed = list(self._rows.listed.values())
        matching = [each for each in listed if each.matches(asked)]
        return {
            "html": views.rows(matching, asked.everything),
            "status": views.row_counts(listed, len(matching), unpredicted, self._rows.count),
            "unpredicted": unpredicted,
        }

    def row(self, asked: Text) -> Answer:
        return {"texts": list(self._rows[asked.row].fields.values())}

    def predict(self, asked: Text) -> Answer:
        fields, row = self._typed(asked)
        if row and row.problem:
            raise UsageError(row.problem)
        found, gold = self._bench.predict(fields), self._rows.gold(row)
        training, labels = self._bench.training, [found.label]
        labels += [label for label in found.scores if label == gold]
        nearest = {label: training.nearest(fields, label) for label in labels if training}
        is_long = word_count(fields.values()) > _MEASURED_WORDS
        html = views.prediction(found, cells_of(fields).values, gold, nearest, is_long)
        return {"html": html, "is_long": is_long}

    def effects(self, asked: Text) -> Answer:
        return {"html": views.effects(self._bench.word_effects(self._typed(asked)[0]))}

    def search(self, asked: Request) -> Answer:
        """Asking again with the same `id` starts nothing, so a lost answer does no harm."""
        if asked.kind not in KINDS:
            raise unknown("kind", asked.kind, KINDS)
        fields, row = self._typed(asked)
        locked = list(filter(None, map(str.strip, asked.locked.split(","))))
        how = asked.target or None, locked, min(asked.count, self._bench.most_results)
        with self._lock:
            if asked.id not in self._searches:
                typed = Row(0, fields, row.label if row else None)
                self._searches[asked.id] = self._bench.search(asked.kind, typed, *how), row
        return self.watch(Watch(asked.id))

    def watch(self, asked: Watch) -> Answer:
        """The results, or else after a moment how far the search has come."""
        with self._lock:
            search, row = self._searches.get(asked.id) or (None, None)
        if search is None:
            raise UsageError("The server has restarted since this search began. Search again.")
        if asked.stop:
            search.stop()
        if search.stopped and not search.goal:
            return {"status": "Stopped before it began.", "results": []}
        if search.ends_within(_PROGRESS_SECONDS):
            return self._results(search.result.result(), row, search.stopped)
        return {"status": search.progress}

    def score(self, draft: Draft) -> Answer:
        original, edited = self._texts_of(draft)
        return {"view": views.result(original, edited, *self._bench.predict(edited))}

    def read(self, draft: Draft) -> Answer:
        meaning, label = self._bench.read(*self._texts_of(draft))
        return {"verdict": views.verdict(meaning), "label": label}

    def decide(self, sent: Submission) -> Answer:
        """Store a decision, even one that waited while another model came to be served."""
        origin, label = Origin.decode(sent.origin), sent.label
        edited = origin.edited_to(sent.texts)
        if sent.accepted and (reason := refusal(edited)):
            raise UsageError(reason)
        if sent.accepted and not (label := label or self.read(sent)["label"]):
            raise UsageError("Choose its true label first.")
        decision = Decision(
            sent.id,
            origin.fields,
            edited,
            label,
            origin.row,
            sent.accepted,
            offered=origin.edited_to(sent.offered),
            label_chosen=sent.label_chosen,
            model=origin.model,
            revision=sent.revision,
        )
        self._decisions.add(decision, sent.replaces)
        return {}

    def decisions(self, asked: Listing) -> Answer:
        model, by_model = self._bench.model_id, self._by_model()
        own = by_model.pop(model, [])
        warnings = self._contradictions(own)
        saved = {each.id: vars(self._submission(each)) for each in own}
        html = views.decisions(own, warnings, by_model, asked.everything)
        return {"html": html, "saved": saved, "warnings": warnings, "model": model}

    def download(self, model: str | None) -> str:
        """A model's accepted rows as JSONL, by default those of the one that is served."""
        rows, own = self._rows, self._bench.model_id
        naming = (rows.columns, rows.label_column, rows.spellings) if model in (None, own) else ()
        accepted = training_rows(self._by_model().get(model or own, []), *naming)
        return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in accepted)

    def _by_model(self) -> dict[str, list[Decision]]:
        """A decision that names no model is this one's, unless its label says otherwise."""
        own, labels = self._bench.model_id, ["", *self._bench.classifier.label_names]
        return map_reduce(
            self._decisions.read().values(),
            lambda each: each.model or (own if each.label in labels else "an earlier model"),
        )

    def _submission(self, decision: Decision) -> Submission:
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

    def _texts_of(self, draft: Draft) -> tuple[dict[str, str], dict[str, str]]:
        origin = Origin.decode(draft.origin)
        if origin.model != self._bench.model_id:
            raise UsageError("The server has another model now. Reload the page.")
        return origin.fields, origin.edited_to(draft.texts)

    def _typed(self, asked: Text) -> tuple[dict[str, str], Row | None]:
        """The texts in the boxes, and the input's row if they are one's.

        The other cells are that row's, or else the last picked row's, or else an early row's.
        """
        rows, classifier = self._rows, self._bench.classifier
        is_pair = rows.listed or "".join(asked.texts[1:]).strip()
        fields = dict(zip(rows.columns, asked.texts[: 2 if is_pair else 1], strict=False))
        row = max(rows.with_text(fields), key=lambda row: row.index == asked.row, default=None)
        lender = row.index if row and row.index in rows.listed else asked.row
        if lender in rows.listed:
            return classifier.as_read(with_cells(fields, cells_of(rows[lender].fields))), row
        return classifier.as_read(classifier.with_borrowed_cells(fields)), row

    def _results(self, found: Explanation, row: Row | None, stopped: bool) -> Answer:
        if found.status == "error":
            raise UsageError(f"The search failed ({found.reason}).")
        if not found.flipped:
            text = "Stopped before a flip was found." if stopped else f"No result. {found.reason}"
            return {"status": text, "results": []}
        gold = self._rows.gold(row)
        old = gold if gold in self._bench.classifier.label_names else found.original_label
        origin = Origin(self._bench.model_id, found.original, row.index if row else None)
        flips: list[Any] = [found, *found.alternatives]
        results = [
            {
                "origin": origin.encode(),
                "offered": list(flip.counterfactual.values()),
                "label": old if flip.meaning == "kept" else flip.counterfactual_label,
                "view": views.result(
                    found.original, flip.counterfactual, flip.counterfactual_probabilities
                ),
                "verdict": views.verdict(flip.meaning, flip.change),
            }
            for flip in flips
        ]
        cost = f"{found.queries} queries, {found.seconds:.1f} s"
        summary = f"{'Stopped. ' * stopped}Found {len(flips)} from {found.original_label}: {cost}."
        return {"status": " ".join([summary, *found.notes]), "results": results}

    def _contradictions(self, decisions: list[Decision]) -> dict[str, str]:
        """A warning for each accepted text that has another label in the input or the list."""
        accepted, warnings = [each for each in decisions if each.accepted], {}
        for alike in map_reduce(accepted, lambda each: tuple(each.edited.values())).values():
            for each in alike:
                for other in {other.label for other in alike} - {each.label}:
                    warnings[each.id] = f"The same text is also accepted as {other}."
                for row in self._rows.with_text(each.edited):
                    if (gold := self._rows.gold(row)) not in (None, each.label):
                        warnings[each.id] = (
                            f"This contradicts row {row.index} of the input: the same text is "
                            f"{gold}."
                        )
        return warnings
