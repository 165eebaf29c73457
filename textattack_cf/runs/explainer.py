"""A built attack that turns input rows into result records."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from typing import Any

from more_itertools import spy
from textattack.attack_results import AttackResult, FailedAttackResult, SkippedAttackResult
from textattack.shared.utils import set_seed

from textattack_cf.errors import UsageError, first_line
from textattack_cf.goal_functions import LabelFlipResult
from textattack_cf.inputs.rows import Row
from textattack_cf.models.occlusion import measure_effects
from textattack_cf.models.store import MODELS
from textattack_cf.records import Alternative, Explanation
from textattack_cf.runs.job import Job
from textattack_cf.runs.settings import settings_of
from textattack_cf.text.cells import EXAMPLE_ROWS
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import diff
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields, refusal


class Explainer:
    """`corpus` is the run's texts, for recipes that learn from them."""

    @MODELS.exclusive
    def __init__(self, job: Job, corpus: Iterable[Fields] = ()) -> None:
        corpus = _introduced(corpus, job)
        self.attack = job.build()
        self._stock_seed = job.checked.seed if job.is_stock else None
        self._wants_effects = job.checked.word_effects
        self.start(job, corpus)

    @MODELS.exclusive
    def start(self, job: Job, corpus: Iterable[Fields]) -> None:
        """Begin another run with the same recipe and options, without building them again."""
        corpus = _introduced(corpus, job)
        self._classifier = job.classifier()
        self.attack.goal_function.use_classifier(self._classifier)
        self._used_before = self._classifier.usage()  # Recipes may share a classifier.
        self.settings = settings_of(job, self._classifier, self.attack.prepare(corpus))
        if self.attack.reader:
            self.settings["reader"] = self.attack.reader.fingerprint

    def label_names(self) -> list[str]:
        return self._classifier.label_names

    @MODELS.exclusive
    def probabilities(self, rows: Sequence[Fields]) -> list[list[float]]:
        return list(self._classifier.probabilities(rows).tolist())

    def usage(self) -> dict[str, int]:
        return self.attack.usage() | {
            f"classifier_{name}": count - self._used_before.get(name, 0)
            for name, count in self._classifier.usage().items()
        }

    def is_remote(self) -> bool:
        return self._classifier.remote

    def budgets(self, rows: Sequence[Fields]) -> list[float]:
        return list(map(self.attack.goal_function.budget_for, rows))

    def explain_all(self, rows: Iterable[Row]) -> Iterator[Explanation]:
        """In order. Rows are announced early, so that chat requests overlap."""
        rows, coming = tee(rows)
        coming, labelled = tee(row for row in coming if not row.problem and not refusal(row.fields))
        MODELS.exclusive(self.attack.expect_in_turn)(
            (row.fields for row in coming), map(self._gold_class, labelled)
        )
        del coming, labelled  # They would hold every row, for a recipe that does not look ahead.
        for row in rows:
            yield MODELS.exclusive(self.explain)(row)

    def explain(self, row: Row) -> Explanation:
        """The caller keeps other threads away from the models."""
        started = time.perf_counter()
        if row.problem:
            found = Explanation(status="error", reason=row.problem, original=row.fields)
        elif reason := refusal(row.fields):
            found = Explanation(status="skipped", reason=reason, original=row.fields)
        else:
            if self._stock_seed is not None:
                set_seed(self._stock_seed)  # TextAttack's recipes draw from the global generators.
            found = _record(self.attack.attack(row.fields, self._gold_class(row)))
        found = replace(
            found,
            row=row.index,
            original=self._classifier.as_read(row.fields),
            gold_label=row.label and gold_label(row.label, self.label_names()),
            seconds=round(time.perf_counter() - started, 4),
            settings=self.settings,
        )
        return self._with_effects(found) if self._wants_effects and found.original_label else found

    def _with_effects(self, found: Explanation) -> Explanation:
        """A model that fails on a shortened text costs the row its effects, and a note says so."""
        try:
            return replace(found, word_effects=measure_effects(self._classifier, found.original))
        except UsageError:
            raise
        except Exception as error:
            note = f"The word effects could not be measured ({first_line(error)})."
            return replace(found, notes=[*found.notes, note])

    def _gold_class(self, row: Row) -> int | None:
        names = self.label_names() if row.label else []
        gold = gold_label(row.label, names) if row.label else None
        return names.index(gold) if gold in names else None


def _introduced(corpus: Iterable[Fields], job: Job) -> Iterable[Fields]:
    """The corpus, once the classifier has met its first rows."""
    first, corpus = spy(corpus, EXAMPLE_ROWS)
    for row in first:
        job.classifier().set_input_format(row)
    return corpus


def _record(result: AttackResult) -> Explanation:
    first, final = result.original_result, result.perturbed_result
    original = fields_of(first.attacked_text)

    def outcome(found: LabelFlipResult) -> Alternative:
        fields, names = fields_of(found.attacked_text), found.label_names
        probabilities = dict(zip(names, found.raw_output.round(6).tolist(), strict=True))
        return Alternative(
            fields,
            names[found.output],
            probabilities,
            list(diff(original, fields)),
            found.meaning,
            found.change,
        )

    if first.output is None:
        status: Any = "error" if first.is_error else "skipped"
        return Explanation(status=status, reason=first.reason, original=original)
    statuses = {SkippedAttackResult: "skipped", FailedAttackResult: "not_flipped"}
    status = statuses.get(type(result), "flipped")
    before, after = outcome(first), outcome(final)
    return Explanation(
        status=status,
        reason=final.reason,
        original=original,
        original_label=before.counterfactual_label,
        original_probabilities=before.counterfactual_probabilities,
        alternatives=[outcome(found) for found in final.alternatives],
        notes=final.notes,
        queries=result.num_queries,
        **(vars(after) if after.edits else {}),
    )
