"""`Explainer`: runs a job's attack on input rows, and turns each outcome into an `Explanation`.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee

from more_itertools import spy
from textattack.attack_results import AttackResult, FailedAttackResult, SkippedAttackResult
from textattack.shared.utils import set_seed

from textattack_cf.errors import UsageError, first_line
from textattack_cf.goal_functions import LabelFlipResult
from textattack_cf.inputs.rows import Row
from textattack_cf.models.occlusion import measure_effects
from textattack_cf.models.store import MODELS
from textattack_cf.records import Alternative, Explanation, Status
from textattack_cf.runs.job import Job
from textattack_cf.text.cells import EXAMPLE_ROWS
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import diff
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields, refusal


class Explainer:
    """Builds a job's attack once, and explains rows with it in this process.

    Args:
        job: The classifier, the recipe and its options.
        corpus: The run's texts, for recipes that learn from them.
    """

    @MODELS.exclusive
    def __init__(self, job: Job, corpus: Iterable[Fields] = ()) -> None:
        corpus = _set_input_format(job, corpus)
        self.attack = job.build()
        self._stock_seed = job.checked.seed if job.is_stock else None
        self._wants_effects = job.checked.word_effects
        self.start(job, corpus)

    @MODELS.exclusive
    def start(self, job: Job, corpus: Iterable[Fields]) -> None:
        """Begin a new run with the same recipe and options, without building the attack again."""
        corpus = _set_input_format(job, corpus)
        self._classifier = job.classifier()
        self.attack.goal_function.use_classifier(self._classifier)
        self._usage_at_start = self._classifier.usage()  # Other runs may share the classifier.
        self.settings = job.settings(self.attack.prepare(corpus))
        if self.attack.reader:
            self.settings["reader"] = self.attack.reader.fingerprint

    def label_names(self) -> list[str]:
        """Return the classifier's labels, in order."""
        return self._classifier.label_names

    @MODELS.exclusive
    def probabilities(self, rows: Sequence[Fields]) -> list[list[float]]:
        """Return the classifier's probabilities for each row."""
        return list(self._classifier.confirmed_probabilities(rows).tolist())

    def usage(self) -> dict[str, int]:
        """Return this run's counts of chat calls and tokens, the classifier's included."""
        return self.attack.usage() | {
            f"classifier_{name}": count - self._usage_at_start.get(name, 0)
            for name, count in self._classifier.usage().items()
        }

    def is_remote(self) -> bool:
        """Test whether the classifier runs on a server, where calls may cost money."""
        return self._classifier.remote

    def budgets(self, rows: Sequence[Fields]) -> list[float]:
        """Return each row's query budget."""
        return list(map(self.attack.goal_function.budget_for, rows))

    def explain_all(self, rows: Iterable[Row]) -> Iterator[Explanation]:
        """Explain the rows in order. Other threads may use the models between two rows."""
        rows, upcoming = tee(rows)
        self._announce(upcoming)
        del upcoming  # If the recipe does not read it, this copy would buffer every row.
        for row in rows:
            yield MODELS.exclusive(self.explain)(row)

    def explain(self, row: Row) -> Explanation:
        """Explain one row. The caller must keep other threads from using the models meanwhile."""
        started = time.perf_counter()
        if row.problem:
            result = Explanation(status="error", reason=row.problem, original=row.fields)
        elif reason := refusal(row.fields):
            result = Explanation(status="skipped", reason=reason, original=row.fields)
        else:
            if self._stock_seed is not None:
                set_seed(self._stock_seed)  # TextAttack's recipes draw from the global generators.
            result = _to_explanation(self.attack.attack(row.fields, self._gold_class(row)))
        result = replace(
            result,
            row=row.index,
            original=self._classifier.as_model_input(row.fields),
            gold_label=row.label and gold_label(row.label, self.label_names()),
            seconds=round(time.perf_counter() - started, 4),
            settings=self.settings,
        )
        if self._wants_effects and result.original_label:
            return self._with_word_effects(result)
        return result

    @MODELS.exclusive
    def _announce(self, rows: Iterable[Row]) -> None:
        """Let the attack see the rows before their turn, so that it can overlap chat requests."""
        texts, labels = tee(row for row in rows if not row.problem and not refusal(row.fields))
        self.attack.expect_in_turn((row.fields for row in texts), map(self._gold_class, labels))

    def _with_word_effects(self, result: Explanation) -> Explanation:
        """Add the word effects to a result, or a note if the model fails on a shortened text."""
        try:
            return replace(result, word_effects=measure_effects(self._classifier, result.original))
        except UsageError:
            raise
        except Exception as error:
            note = f"The word effects could not be measured ({first_line(error)})."
            return replace(result, notes=[*result.notes, note])

    def _gold_class(self, row: Row) -> int | None:
        """Return the index of the row's gold label, or None if it has none that the model knows."""
        if not row.label:
            return None
        names = self.label_names()
        gold = gold_label(row.label, names)
        return names.index(gold) if gold in names else None


def _set_input_format(job: Job, corpus: Iterable[Fields]) -> Iterable[Fields]:
    """Tell the classifier the columns of the first rows. Returns the whole corpus again."""
    first_rows, corpus = spy(corpus, EXAMPLE_ROWS)
    for row in first_rows:
        job.classifier().set_input_format(row)
    return corpus


def _to_explanation(result: AttackResult) -> Explanation:
    first, final = result.original_result, result.perturbed_result
    original = fields_of(first.attacked_text)
    status: Status = "flipped"
    if first.output is None:  # The text was refused, or the classifier failed on it.
        status = "error" if first.is_error else "skipped"
        return Explanation(status=status, reason=first.reason, original=original)
    if isinstance(result, SkippedAttackResult):
        status = "skipped"
    elif isinstance(result, FailedAttackResult):
        status = "not_flipped"
    before, after = _to_alternative(original, first), _to_alternative(original, final)
    return Explanation(
        status=status,
        reason=final.reason,
        original=original,
        original_label=before.counterfactual_label,
        original_probabilities=before.counterfactual_probabilities,
        alternatives=[_to_alternative(original, other) for other in final.alternatives],
        notes=final.notes,
        queries=result.num_queries,
        **(vars(after) if after.edits else {}),  # An explanation has an alternative's fields too.
    )


def _to_alternative(original: Fields, result: LabelFlipResult) -> Alternative:
    """Return a scored text with its label, its probabilities and its edits from `original`."""
    fields, names = fields_of(result.attacked_text), result.label_names
    probabilities = dict(zip(names, result.raw_output.round(6).tolist(), strict=True))
    label, edits = names[result.output], list(diff(original, fields))
    return Alternative(fields, label, probabilities, edits, result.meaning, result.change)
