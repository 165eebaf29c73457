"""What the page asks of the server. A tab's own state stays in the browser, in page.js."""

from __future__ import annotations

import io
import logging
import threading
import time
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from cachetools import LRUCache
from more_itertools import map_reduce

from textattack_cf.app import views
from textattack_cf.app.decisions import Decision, Decisions
from textattack_cf.app.search import Search
from textattack_cf.app.workbench import KINDS, Workbench
from textattack_cf.augmenting.output import spellings
from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.records import Explanation
from textattack_cf.text.labels import check_numbering, gold_label
from textattack_cf.text.words import Fields, refusal

logger = logging.getLogger(__name__)

LISTED_ROWS, MOST_RESULTS = 2000, 5
_PROGRESS_SECONDS = 0.5
_KEPT_SEARCHES = 256

Answer = dict[str, Any]


@dataclass
class Text:
    texts: list[str]
    row: int | None = None
    """The row that was last picked."""


@dataclass
class Request(Text):
    id: str = ""
    kind: str = ""
    target: str = ""
    count: int = 1
    locked: str = ""


@dataclass
class Watch:
    id: str
    stop: bool = False


@dataclass
class Listing:
    everything: bool = False


class Page:
    """Each method that takes a question answers with values, and HTML from views.html."""

    def __init__(self, bench: Workbench, decisions: Decisions, rows: Input | None) -> None:
        self._bench, self._decisions = bench, decisions
        names = bench.classifier.label_names
        self._spelt = spellings((row.label for row in rows or ()), names)
        rows = bench.graded(rows)
        self._rows = {row.index: row for row in islice(rows or (), LISTED_ROWS)}
        # Every row can be known by its text, which is not kept.
        self._by_text = map_reduce(
            rows or (), lambda row: _key(row.fields), lambda r: Row(r.index, {}, r.label, r.problem)
        )
        labels = [row.label for alike in self._by_text.values() for row in alike]
        check_numbering(labels, names)
        first = next(iter(self._rows.values()), None)
        # With no input to go by, a text may be alone or one of a pair.
        self._columns = list(first.fields) if first else ["text", "text_pair"]
        self._label_column = (rows and rows.label_column) or "label"
        self._searches: LRUCache[str, tuple[Search, Row | None]] = LRUCache(_KEPT_SEARCHES)
        self._lock = threading.Lock()
        if len(labels) > LISTED_ROWS:
            logger.warning("The page lists the first %d rows of %d.", LISTED_ROWS, len(labels))
        bench.warm_up(dict.fromkeys(self._columns if first else ["text"], "A text."))

    def html(self) -> str:
        classifier, target = self._bench.classifier, self._bench.target
        return views.page(
            classifier=classifier,
            rows=self._rows.values(),
            titles=self._columns if self._rows else ["Text", "Second text, for a pair"],
            kinds=KINDS,
            target=gold_label(target, classifier.label_names),
            most_results=MOST_RESULTS,
        )

    def row(self, asked: Text) -> Answer:
        if asked.row not in self._rows:
            raise UsageError("The server has another input now. Reload the page.")
        return {"texts": list(self._rows[asked.row].fields.values())}

    def predict(self, asked: Text) -> Answer:
        fields, row = self._typed(asked)
        if row and row.problem:
            raise UsageError(row.problem)
        found, gold = self._bench.predict(fields, with_reliance=True), self._gold(row)
        training, labels = self._bench.training, [found.label]
        labels += [label for label in found.scores if label == gold]
        nearest = {label: training.nearest(fields, label) for label in labels if training}
        return {"html": views.prediction(fields, found, gold, nearest)}

    def search(self, asked: Request) -> Answer:
        """Asking again with the same `id` starts nothing, so a lost answer does no harm."""
        if asked.kind not in KINDS:
            raise unknown("kind", asked.kind, KINDS)
        fields, row = self._typed(asked)
        locked = list(filter(None, map(str.strip, asked.locked.split(","))))
        how = asked.target or None, locked, min(asked.count, MOST_RESULTS)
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
            return {"status": "Stopped before it began.", "cards": []}
        if search.ends_within(_PROGRESS_SECONDS):
            return self._results(search.result.result(), row, search.stopped)
        return {"status": search.progress}

    def score(self, draft: Decision) -> Answer:
        draft = self._in_order(draft)
        scores, window, _ = self._bench.predict(draft.edited)
        return {"view": views.result(draft, scores, window)}

    def read(self, draft: Decision) -> Answer:
        draft = self._in_order(draft)
        meaning, label = self._bench.read(draft.original, draft.edited)
        return {"verdict": views.verdict(meaning), "label": label}

    def decide(self, decision: Decision) -> Answer:
        if decision.accepted and decision.label not in self._bench.classifier.label_names:
            raise UsageError("Choose its true label first.")
        if decision.accepted and (reason := refusal(decision.edited)):
            raise UsageError(reason)
        self._decisions.add(replace(self._in_order(decision), time=time.time()))
        return {}

    def decisions(self, asked: Listing) -> Answer:
        decided = self._decisions.read()
        warnings = {key: self._contradiction(each) for key, each in decided.items()}
        return {
            "html": views.decisions(decided, warnings, asked.everything),
            "decided": {key: vars(d) | {"warning": warnings[key]} for key, d in decided.items()},
        }

    def download(self) -> str:
        file = io.StringIO(newline="")
        self._decisions.export(file, self._columns, self._label_column, self._spelt)
        return file.getvalue()

    def _typed(self, asked: Text) -> tuple[dict[str, str], Row | None]:
        """The fields in the boxes, and the input's row if they are one's."""
        texts = asked.texts if self._rows or "".join(asked.texts[1:]).strip() else asked.texts[:1]
        fields = dict(zip(self._columns, texts, strict=False))
        alike = self._by_text.get(_key(fields), [])
        return fields, max(alike, key=lambda row: row.index == asked.row, default=None)

    def _in_order(self, draft: Decision) -> Decision:
        """JavaScript sorts the fields of a pair if their names are numbers."""
        names = self._columns if draft.original.keys() == set(self._columns) else draft.original
        texts = draft.original, draft.edited, draft.offered or draft.edited
        original, edited, offered = ({name: each[name] for name in names} for each in texts)
        return replace(draft, original=original, edited=edited, offered=offered)

    def _gold(self, row: Row | None) -> str | None:
        return gold_label(row.label or None, self._bench.classifier.label_names) if row else None

    def _results(self, found: Explanation, row: Row | None, stopped: bool) -> Answer:
        if found.status == "error":
            raise UsageError(f"The search failed ({found.reason}).")
        if not found.flipped:
            text = "Stopped before a flip was found." if stopped else f"No result. {found.reason}"
            return {"status": text, "cards": []}
        gold = self._gold(row)
        old = gold if gold in self._bench.classifier.label_names else found.original_label
        flips: list[Any] = [found, *found.alternatives]
        cards = []
        for flip in flips:
            label = str(old) if flip.meaning == "kept" else flip.counterfactual_label
            draft = Decision(found.original, flip.counterfactual, label, row.index if row else None)
            view = views.result(draft, flip.counterfactual_probabilities)
            verdict = views.verdict(flip.meaning, flip.change)
            cards.append({"key": draft.key, "draft": vars(draft), "view": view, "verdict": verdict})
        cost = f"{found.queries} queries, {found.seconds:.1f} s"
        summary = f"{'Stopped. ' * stopped}Found {len(flips)} from {found.original_label}: {cost}."
        return {"status": " ".join([summary, *found.notes]), "cards": cards}

    def _contradiction(self, decision: Decision) -> str:
        for row in self._by_text.get(_key(decision.edited), []) if decision.accepted else []:
            if (gold := self._gold(row)) not in (None, decision.label):
                return f"This contradicts row {row.index} of the input: the same text is {gold}."
        return ""


def _key(fields: Fields) -> int:
    """A browser turns every line break into LF, so spacing must not count."""
    return hash(tuple(" ".join(text.split()) for text in fields.values()))
