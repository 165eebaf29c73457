"""Word effects for the report's misclassified rows, within what the classifier can afford."""

from __future__ import annotations

from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.errors import first_line
from textattack_cf.models.occlusion import measure_effects
from textattack_cf.text.effects import WordEffects

_CHARACTERS, _CHARACTERS_OF_A_SLOW_MODEL = 8000, 1000


def effects_on_mistakes(subject: Subject) -> dict[int, WordEffects | str]:
    """Measure each word's effect on the wrong label, for the surest mistakes.

    Returns the effects by row, or why they could not be measured.
    """
    classifier, found = subject.classifier, dict[int, WordEffects | str]()
    budget = _CHARACTERS if classifier.cheap else _CHARACTERS_OF_A_SLOW_MODEL
    wrong = (row for row in subject.rows if row.is_wrong)
    for row in sorted(wrong, key=lambda row: -row.scores.max()):
        if row.length > budget:
            continue
        budget -= row.length
        try:
            found[row.row] = measure_effects(classifier, row.fields, row.label)
        except Exception as error:  # The user's own model may raise anything.
            found[row.row] = f"Word effects could not be measured ({first_line(error)})."
    return found
