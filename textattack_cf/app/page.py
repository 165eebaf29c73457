"""The page: a text and its prediction, a search, its results, and the decisions so far."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from itertools import zip_longest
from typing import Any

import gradio as gr

from textattack_cf.app import views
from textattack_cf.app.card import QUIET, Card, Updates, problem
from textattack_cf.app.decisions import Decision, Decisions
from textattack_cf.app.workbench import KINDS, Search, Workbench
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import Alternative, Explanation
from textattack_cf.text.labels import gold_label

DOWNLOAD = "accepted.csv"
MOST_RESULTS = 5
_ANY_LABEL = -1
_PROGRESS_SECONDS = 0.5


class Page:
    """`rows` are those that can be picked. `columns` names one text, or the two of a pair."""

    def __init__(
        self, bench: Workbench, decisions: Decisions, rows: Sequence[Row], columns: Sequence[str]
    ) -> None:
        self._bench, self._decisions, self._columns = bench, decisions, columns
        self._rows = {row.index: row for row in rows}
        self._searches: dict[str | None, Search] = {}  # by tab
        with gr.Blocks(title="textattack-cf", analytics_enabled=False) as self.blocks:
            gr.HTML(f"<h1>textattack-cf</h1>{views.message(bench.classifier.name)}")
            with gr.Row():
                with gr.Column():
                    self._lay_out_text()
                    self._lay_out_search()
                with gr.Column():
                    gr.HTML("<h2>Counterfactuals</h2>")
                    self._status = gr.HTML(views.message("None yet."), elem_id="status")
                    self._cards = [Card(n + 1, bench, decisions) for n in range(MOST_RESULTS)]
            self._lay_out_decisions()
            self._listen()
        # Searches take turns by themselves, so that no tab waits for another's to end.
        self.blocks.queue(default_concurrency_limit=None)

    def _lay_out_text(self) -> None:
        choices = [(f"{row.index}: {_preview(row.fields)}", n) for n, row in self._rows.items()]
        self._row = gr.Dropdown(
            choices, value=None, label="Row of the input", visible=bool(choices)
        )
        is_open = not self._rows  # With no input to go by, a text may be alone or one of a pair.
        titles = ["Text", "Second text, for a pair"] if is_open else [*self._columns, ""]
        self._boxes = [
            gr.Textbox(label=titles[0], max_lines=12, autofocus=True),
            gr.Textbox(label=titles[1], max_lines=12, visible=len(self._columns) > 1),
        ]
        self._predict_button = gr.Button("Predict")
        self._prediction = gr.HTML(elem_id="prediction")

    def _lay_out_search(self) -> None:
        classifier = self._bench.classifier
        kinds = [(title, recipe) for recipe, title in KINDS.items()]
        self._kind = gr.Radio(kinds, value=DEFAULT_RECIPE, label="Kind of counterfactual")
        names = [] if classifier.multi_label else classifier.label_names
        targets = [("any other label", _ANY_LABEL), *((name, n) for n, name in enumerate(names))]
        with gr.Row():
            self._target = gr.Dropdown(targets, value=_ANY_LABEL, label="Toward")
            self._count = gr.Dropdown(range(1, MOST_RESULTS + 1), value=3, label="How many")
        # Not a list of choices, which Gradio leaves without a name for screen readers.
        self._locked = gr.Textbox(label="Locked words", placeholder="plot, the cast", max_lines=1)
        with gr.Row():
            self._search_button = gr.Button("Search", variant="primary")
            self._stop_button = gr.Button("Stop")

    def _lay_out_decisions(self) -> None:
        gr.HTML("<h2>Decisions</h2>")
        self._listing = gr.HTML(elem_id="decisions")
        with gr.Row(equal_height=True):
            self._earlier = gr.Dropdown(
                [], value=None, label="Reopen a decision", allow_custom_value=True, scale=3
            )
            gr.Button("Download the accepted", link=DOWNLOAD)

    def _listen(self) -> None:
        text, listed = [self._row, *self._boxes], [self._listing, self._earlier]
        predicted = [self._prediction]
        shown = [self._status, *(part for card in self._cards for part in card.outputs)]
        asked = [self._predict_button.click, *(box.submit for box in self._boxes)]
        gr.on(asked, self._predict, text, predicted, **QUIET)
        self._row.input(self._pick, self._row, [*self._boxes, *predicted], **QUIET)
        settings = [self._kind, self._target, self._count, self._locked]
        self._search_button.click(self._search, [*settings, *text], predicted + shown, **QUIET)
        self._stop_button.click(self._stop, queue=False, **QUIET)
        self._earlier.input(self._reopen, self._earlier, shown, **QUIET)
        for card in self._cards:
            card.listen(self._list, listed)
        self.blocks.load(self._list, outputs=listed, **QUIET)
        self.blocks.unload(self._stop)

    def _typed(self, number: int | None, first: str, second: str) -> tuple[dict[str, str], Any]:
        """The fields in the boxes, and the picked row if they are still its own."""
        texts = [first, second] if second or self._rows else [first]
        fields = dict(zip(self._columns, texts, strict=False))
        row = None if number is None else self._rows[number]
        # A browser turns every line break into LF.
        is_same = row and all(row.fields[n].split() == text.split() for n, text in fields.items())
        return fields, row if is_same else None

    def _pick(self, number: int | None) -> Updates:
        if number is None:
            return {self._prediction: gr.skip()}
        row = self._rows[number]
        texts = [*row.fields.values(), ""][:2]
        updates = dict(zip(self._boxes, texts, strict=True)) | self._predict(number, *texts)
        if row.problem:
            updates[self._prediction] = views.message(row.problem, is_error=True)
        return updates

    def _predict(self, number: int | None, first: str, second: str) -> Updates:
        fields, row = self._typed(number, first, second)
        try:
            scores = self._bench.predict(fields)
            view = views.prediction(fields, scores, self._bench.reliance(fields))
        except Exception as error:
            return {self._prediction: problem(error)}
        if row and row.label:
            view += views.message(f"The input's label: {self._gold(row)}")
        return {self._prediction: view}

    def _search(
        self,
        kind: str,
        target: int,
        count: int,
        locked: str | None,
        number: int | None,
        first: str,
        second: str,
        request: gr.Request,
    ) -> Iterator[Updates]:
        fields, row = self._typed(number, first, second)
        label = None if target == _ANY_LABEL else self._bench.classifier.label_names[target]
        kept = list(filter(None, map(str.strip, (locked or "").split(","))))
        search = self._bench.search(kind, fields, label, kept, count)
        self._searches[request.session_hash], started = search, time.monotonic()
        try:
            while not wait([search.result], _PROGRESS_SECONDS).done:
                progress = f"{search.queries} queries, {time.monotonic() - started:.0f} s"
                yield {self._status: views.message(f"Searching: {progress}.")}
            yield self._results(search.result.result(), row, search.stopped)
        except Exception as error:
            yield self._only([]) | {self._status: problem(error)}
        finally:
            search.stopped = True
            del self._searches[request.session_hash]
        yield self._predict(number, first, second)

    def _stop(self, request: gr.Request) -> None:
        if search := self._searches.get(request.session_hash):
            search.stopped = True

    def _results(self, found: Explanation, row: Row | None, stopped: bool) -> Updates:
        if not found.flipped:
            text = "Stopped before a flip was found." if stopped else f"No result. {found.reason}"
            status = views.message(text, is_error=found.status != "not_flipped")
            return self._only([]) | {self._status: status}
        flips: list[Any] = [found, *found.alternatives]
        cards = [
            card.show(
                self._draft(found, flip, row),
                flip.counterfactual_probabilities,
                flip.meaning,
                flip.change,
            )
            for card, flip in zip(self._cards, flips, strict=False)
        ]
        cost = f"{found.queries} queries, {found.seconds:.1f} s"
        summary = f"{'Stopped. ' * stopped}Found {len(flips)} from {found.original_label}: {cost}."
        return self._only(cards) | {self._status: views.message(" ".join([summary, *found.notes]))}

    def _draft(self, found: Explanation, flip: Alternative, row: Row | None) -> Decision:
        """An edit that keeps the meaning is offered under the old label."""
        old = self._gold(row) if row else None
        old = old if old in self._bench.classifier.label_names else found.original_label
        label = str(old) if flip.meaning == "kept" else flip.counterfactual_label
        return Decision(found.original, flip.counterfactual, label, row.index if row else None)

    def _gold(self, row: Row) -> str | None:
        return gold_label(row.label, self._bench.classifier.label_names)

    def _only(self, shown: Sequence[Updates]) -> Updates:
        """Those cards' updates, and the other cards hidden."""
        each = (updates or card.hide() for card, updates in zip_longest(self._cards, shown))
        return {part: value for updates in each for part, value in updates.items()}

    def _list(self) -> Updates:
        decided = self._decisions.read()
        choices = [(_preview(each.edited), key) for key, each in reversed(decided.items())]
        return {
            self._listing: views.decisions(decided.values()),
            self._earlier: gr.update(choices=choices, value=None),
        }

    def _reopen(self, key: str | None) -> Updates:
        decision = self._decisions.read().get(key or "")
        if decision is None:
            return {self._status: gr.skip()}
        try:
            if decision.label not in self._bench.classifier.label_names:
                raise UsageError(f"This model has no label {decision.label!r}.")
            card = self._cards[0].show(decision, self._bench.predict(decision.edited), None)
        except Exception as error:
            return {self._status: problem(error)}
        return self._only([card]) | {self._status: views.message("An earlier decision.")}


def _preview(fields: dict[str, str]) -> str:
    text = " ".join(" | ".join(fields.values()).split())
    return text if len(text) <= 90 else f"{text[:89]}…"
