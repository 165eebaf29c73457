"""A finished audit as a replay reads it: its rows, its model's answers and its findings."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

from textattack_cf.auditing.account import Account
from textattack_cf.auditing.evidence.asking import introduce
from textattack_cf.auditing.evidence.grading import by_label
from textattack_cf.auditing.evidence.groups import BUILT_IN, Group
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.findings import Finding
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.search.cases import Case
from textattack_cf.auditing.search.judging import stored_labels
from textattack_cf.errors import UsageError, names_of, unknown
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.records import Explanation, read_records
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.labels import absent_present, check_numbering, gold_label
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)


class StoredAudit:
    """`target` narrows the audit of a multi-label model to one of its labels."""

    def __init__(self, folder: AuditFolder, target: str | None) -> None:
        self.folder, self.summary = folder, folder.audit_summary()
        first, others = self.summary["flip_label"], self.summary.get("other_labels") or []
        is_multi_label = first and self.summary["labels"][0] == f"not {self.summary['labels'][1]}"
        first = self.summary["labels"][1] if is_multi_label else None
        files = {first: folder.results} | {n: folder.other_label(at) for at, n in enumerate(others)}
        if target is not None:
            if first is None:
                raise UsageError("In a replay, `target=` names one label of a multi-label model.")
            if (label := gold_label(str(target), [first, *others])) not in files:
                raise unknown("label", target, [first, *others])
            files = {label: files[label]}
        self._results = {label: list(read_records(file)) for label, file in files.items()}
        self.watched = list(files)
        self.followed = self.watched[0]
        self.classes = absent_present(self.followed) if self.followed else self.summary["labels"]
        self.judge = self.summary["judge"] if self.followed == first else None
        self.text_names = list(self._results[self.followed][0].original)
        self.findings = [
            finding
            for finding in map(Finding.from_dict, self.summary.get("findings", []))
            if finding.details.get("followed", first) in self.watched
        ]
        # An earlier release stored one label, and not whether the user had chosen it.
        self._may_lack_labels = target is None and "other_labels" not in self.summary

    @property
    def groups(self) -> Sequence[Group]:
        """The identity terms that the audit was given."""
        if stored := self.summary.get("groups"):
            return [Group(group["name"], tuple(group["terms"])) for group in stored]
        # An earlier release kept them only in the check's table of scores.
        scored = self.summary.get("checks", {}).get("identity", {}).get("groups", {})
        if scored.keys() in (set(), {group.name for group in BUILT_IN}):
            return BUILT_IN
        return [Group(n, tuple(one["term"] for one in g["scores"])) for n, g in scored.items()]

    def cases(self) -> list[Case]:
        judged = stored_labels(self.folder.judge_labels) if self.judge else {}
        return [Case(r, judge_label=judged.get(r.row)) for r in self._results[self.followed]]

    def rows_for(self, classifier: Classifier, corrected: Input | None) -> dict[str | None, Rows]:
        """Return every stored row, for each watched label, with the gold labels of `corrected`."""
        rows = {label: list(map(_as_row, results)) for label, results in self._results.items()}
        introduce(classifier, corrected or rows[self.followed])
        if self.followed is None and classifier.multi_label:
            raise UsageError("The new model is multi-label, and the stored one was not.")
        if self.watched[1:] and not classifier.multi_label:
            raise UsageError("The stored model was multi-label. Say so with `multi_label=True`.")
        if corrected is None:
            return dict(rows)
        labels = list(dict.fromkeys([*classifier.all_labels, *filter(None, self.watched)]))
        given = by_label(list(filter(None, self.watched)), labels, corrected)
        check_numbering((row.label for row in given[self.followed]), self.classes)
        known = {_words(row.fields) for row in rows[self.followed]}
        texts = {_words(row.fields) for row in corrected if not row.problem}
        if known.isdisjoint(texts):
            raise UsageError("No row of `input=` is in the stored audit. Give the audited file.")
        if texts - known:
            logger.warning(
                "Leaving out %d row(s) of `input=` that the stored audit lacks.", len(texts - known)
            )
        return {label: _corrected(own, given[label]) for label, own in rows.items()}

    def check_classes(self, subject: Subject) -> None:
        """Refuse a model that shares no class. One that lacks some is graded, and misses them."""
        if set(self.classes).isdisjoint(subject.label_names):
            raise UsageError(
                f"The stored run has the labels {names_of(self.classes)}, and this model has "
                f"{names_of(subject.account.classes)}. Match them with `label_names=`."
            )

    def accounts(self, now: Sequence[Account]) -> list[Account]:
        """Grade the stored model on the gold labels that the new one is graded on."""
        return [
            Account.of(
                (replace(r, gold_label=g.gold) for r, g in zip(results, new.grades, strict=True)),
                absent_present(label) if label else self.classes,
            )
            for (label, results), new in zip(self._results.items(), now, strict=True)
        ]

    def unwatched_labels(self, classifier: Classifier) -> str | None:
        """Say why a gate cannot cover every label of a multi-label model, if it cannot."""
        if not (self._may_lack_labels and classifier.multi_label):
            return None
        return (
            f"The stored audit holds only the label “{self.followed}”, and gates cover all. Name "
            "that one with `target=`, or audit the old model again"
        )


def _as_row(result: Explanation) -> Row:
    is_unreadable = result.status == "error" and not any(result.original.values())
    problem = result.reason if is_unreadable else None
    return Row(result.row, result.original, result.gold_label, problem)


def _corrected(stored: Sequence[Row], corrected: Rows) -> list[Row]:
    """Rows are matched by their text, so the file may be sorted anew or hold only some of them."""
    by_place = {(row.index, _words(row.fields)): row for row in corrected if not row.problem}
    by_text = {
        text: row for (_, text), row in sorted(by_place.items(), key=lambda i: bool(i[1].label))
    }

    def updated(row: Row) -> Row:
        text = _words(row.fields)
        if row.problem or (new := by_place.get((row.index, text), by_text.get(text))) is None:
            return row
        cells = cells_of(new.fields if cells_of(new.fields).values else row.fields)
        return Row(
            row.index, with_cells(row.fields, cells), new.label or row.label, None, new.others
        )

    return list(map(updated, stored))


def _words(fields: Fields) -> str:
    return " ".join(" ".join(fields.values()).split())
