"""Predicting every row and running the checks. An audit and a replay both do it this way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textattack_cf.auditing.account import Account
from textattack_cf.auditing.checking import run_checks
from textattack_cf.auditing.evidence.asking import predictions
from textattack_cf.auditing.evidence.grading import graded_for
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.findings import Checked, Finding, Kind, worst_outcome
from textattack_cf.auditing.gates import Requirements
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Rows
from textattack_cf.models.classifiers.base import Classifier

# These look at all labels at once, or at none.
_OF_THE_WHOLE_MODEL = ("identity", "leak", "drift")


class Examination:
    """A classifier's answers on some rows, with a `Subject` for each label that is watched.

    Args:
        classifier: The model, loaded.
        rows: The rows with their gold labels. For a multi-label model they are given once for
            each label to watch, the followed one first. Otherwise the one key is None.
        train: The model's training rows.
        settings: Further fields of each `Subject`.
    """

    def __init__(
        self,
        classifier: Classifier,
        rows: Mapping[str | None, Rows],
        train: Input | None,
        **settings: Any,
    ) -> None:
        predicted = predictions(classifier, next(iter(rows.values())))
        self.subjects = [
            Subject(classifier, own, followed=label, predicted=predicted, **settings)
            for label, own in rows.items()
        ]
        self.subject, *others = self.subjects
        for subject in self.subjects if train else ():
            is_first, own = subject is self.subject, train
            if own and classifier.multi_label:
                own = graded_for(str(subject.followed), classifier.all_labels, own, is_first)
            if own and (is_first or any(row.label for row in own)):
                subject.training = TrainingRows(own, subject.label_names)
        self.other_labels = [str(subject.followed) for subject in others]

    @property
    def accounts(self) -> list[Account]:
        return [subject.account for subject in self.subjects]

    def subject_of(self, finding: Finding) -> Subject:
        """Return the subject whose label a finding is about."""
        label = finding.details.get("followed")
        return next((own for own in self.subjects if own.followed == label), self.subject)

    def check_labelled(self, gates: Sequence[str]) -> None:
        """Refuse `gates` that need gold labels, unless every watched label has some."""
        unlabelled = [subject for subject in self.subjects if not subject.account.labelled]
        if gates and len(unlabelled) == len(self.subjects):
            raise UsageError(f"{gates[0]} needs gold labels. Name them with `label_column=`.")
        if gates and unlabelled:
            raise UsageError(
                f"{gates[0]} covers every label, and “{unlabelled[0].followed}” has no gold "
                "labels. Add them, or name the one label to gate with `target=`."
            )

    def run_checks(
        self, kinds: Sequence[Kind], required: Requirements, store: Path | None = None
    ) -> dict[Kind, Checked]:
        """Run `kinds` on the followed label. Gated ones and `weak_class` run on the rest too."""
        done = run_checks(kinds, self.subject, store)
        wanted = {*required.kinds, "weak_class"}.difference(_OF_THE_WHOLE_MODEL)
        on_others = [kind for kind in kinds if kind in wanted]
        for subject in self.subjects[1:]:
            more = run_checks(on_others, subject)
            for kind in on_others:
                done[kind] = _merged(done[kind], more[kind], str(subject.followed))
        return done

    def to_dict(self) -> dict[str, Any]:
        """Return the summary's figures on gold labels."""
        figures: dict[str, Any] = self.subject.account.to_dict() | self.subject.rulings.to_dict()
        if not self.other_labels:
            return figures
        joint = Account.joint(self.accounts).to_dict()
        for account in self.accounts[1:]:
            figures["classes"] |= account.to_dict()["classes"] if account.labelled else {}
        return figures | {"ungraded": joint["ungraded"], "all_labels_accuracy": joint["accuracy"]}


def _merged(first: Checked, other: Checked, label: str) -> Checked:
    is_news = other.outcome == "not_run" and first.outcome != "not_run"
    return replace(
        first,
        findings=first.findings + other.findings,
        outcome=worst_outcome([first.outcome, other.outcome]),
        note=f"{first.note} For “{label}”: {other.note}" if is_news else first.note,
    )
