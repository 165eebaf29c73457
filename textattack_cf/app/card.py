"""One result on the page: its diff, the boxes that edit it, and the decision on it."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import gradio as gr

from textattack_cf.app import views
from textattack_cf.app.decisions import Decision, Decisions
from textattack_cf.app.workbench import Workbench
from textattack_cf.errors import UsageError, first_line, with_flags
from textattack_cf.text.words import refusal

Updates = dict[Any, Any]
QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


def problem(error: Exception) -> str:
    is_ours = isinstance(error, UsageError)
    text = with_flags(str(error)) if is_ours else f"The model failed ({first_line(error)})."
    return views.message(text, is_error=True)


class Card:
    """Its components are shared by all tabs, and what they hold is each tab's own."""

    def __init__(self, number: int, bench: Workbench, decisions: Decisions) -> None:
        self._bench, self._decisions = bench, decisions
        self._draft = gr.State()
        with gr.Column(elem_classes="card", elem_id=f"result-{number}"):
            # The style sheet shows and hides by this, as Gradio's own `visible` misses updates.
            self._shape = gr.HTML(elem_classes="shape")
            self._view = gr.HTML(elem_classes="view")
            self._verdict = gr.HTML(elem_classes="verdict")
            self._boxes = [
                gr.Textbox(label=f"Edit result {number}", max_lines=8),
                gr.Textbox(
                    label=f"Edit result {number}, second text", max_lines=8, elem_classes="second"
                ),
            ]
            with gr.Row(equal_height=True):
                names = bench.classifier.label_names
                self._label = gr.Dropdown(
                    names, label=f"True label of result {number}", container=False, scale=2
                )
                self._accept = gr.Button("Accept", min_width=90)
                self._reject = gr.Button("Reject", min_width=90)
            self._standing = gr.HTML(elem_classes="standing")
        self.outputs = [self._draft, self._shape, self._view, self._verdict, *self._boxes]
        self.outputs += [self._label, self._standing]

    def listen(self, listing: Callable[[], Updates], listed: Sequence[Any]) -> None:
        """`listing` refreshes the components `listed` after a decision."""
        typed = [self._draft, *self._boxes]
        # Outside the queue, which would add its polling to every keystroke.
        # Not on `input`, which misses the first change after a result is shown.
        gr.on(
            [box.change for box in self._boxes],
            self._rescore,
            typed,
            [self._view, self._verdict, self._standing],
            queue=False,
            trigger_mode="always_last",
            **QUIET,
        )
        finished = [event for box in self._boxes for event in (box.blur, box.submit)]
        gr.on(finished, self._reread, typed, self._verdict, **QUIET)
        for event, accepted in (
            (self._accept.click, True),
            (self._reject.click, False),
            (self._label.input, None),
        ):

            def decide(*values: Any, accepted: bool | None = accepted) -> Updates:
                return {self._standing: self._decide(accepted, *values)} | listing()

            event(decide, [self._label, *typed], [self._standing, *listed], **QUIET)

    def show(
        self,
        draft: Decision,
        scores: Mapping[str, float],
        meaning: str | None,
        change: str | None = None,
    ) -> Updates:
        decided = self._decisions.read().get(draft.key)
        first, *second = draft.edited.values()
        return {
            self._draft: draft,
            self._shape: f'<i class="{"pair" if second else "lone"}"></i>',
            self._view: views.result(draft, scores),
            self._verdict: views.verdict(meaning, change),
            self._boxes[0]: first,
            self._boxes[1]: "".join(second),
            self._label: (decided or draft).label,
            self._standing: views.standing(decided),
        }

    def hide(self) -> Updates:
        return {self._shape: ""}

    def _rescore(self, draft: Decision | None, *texts: str) -> tuple[str, Any, str]:
        try:
            typed = _as_typed(draft, texts)
            view = views.result(typed, self._bench.predict(typed.edited))
            verdict = gr.skip() if typed == draft else ""
            return view, verdict, views.standing(self._decisions.read().get(typed.key))
        except Exception as error:
            return problem(error), "", ""

    def _reread(self, draft: Decision | None, *texts: str) -> str:
        try:
            draft = _as_typed(draft, texts)
            before, after = map(self._bench.predict, (draft.original, draft.edited))
            old, new = (max(scores, key=scores.__getitem__) for scores in (before, after))
            return views.verdict(self._bench.meaning(draft.original, draft.edited, old, new))
        except Exception:  # `_rescore` has said what is wrong with this text.
            return ""

    def _decide(
        self, accepted: bool | None, label: str, draft: Decision | None, *texts: str
    ) -> str:
        """With `accepted=None` only the label changes, and only of an edit already decided."""
        try:
            draft = _as_typed(draft, texts)
            if accepted is None:
                earlier = self._decisions.read().get(draft.key)
                if earlier is None:
                    return views.standing(None)
                accepted = earlier.accepted
            if accepted and (reason := refusal(draft.edited)):
                raise UsageError(reason)
            decision = replace(draft, label=label, accepted=accepted, time=time.time())
            self._decisions.add(decision)
            return views.standing(decision)
        except (UsageError, OSError) as error:
            return problem(UsageError(f"Not saved. {error}"))


def _as_typed(draft: Decision | None, texts: Sequence[str]) -> Decision:
    if draft is None:
        raise UsageError("The server has restarted since this search. Search again.")
    return replace(draft, edited=dict(zip(draft.original, texts, strict=False)))
