"""A flip that keeps the meaning, and so shows a fault of the classifier."""

from __future__ import annotations

import logging
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.paraphrase import SameMeaningFlip
from textattack_cf.models.readers.equivalence import Equivalence
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.options.paraphrase import ParaphraseFlipOptions
from textattack_cf.recipes.base import CounterfactualRecipe, classifier_for, goal_for
from textattack_cf.search_methods.fewest_changes import FewestChanges
from textattack_cf.transformations.paraphrase import Paraphrase

logger = logging.getLogger(__name__)


class ParaphraseFlip(CounterfactualRecipe):
    """Rules propose, as in CheckList: most synonyms from a language model change the meaning."""

    options_class = ParaphraseFlipOptions

    @classmethod
    def goal(cls, model: Any, options: ParaphraseFlipOptions) -> LabelFlip:
        equivalence = Equivalence(name) if (name := options.equivalence_model) else None
        classifier, reader = classifier_for(model, options), None
        try:
            if options.check_labels:
                reader = load_reader(options.reader, classifier.label_names, options.task)
        except UsageError as error:
            if options.reader is not None:
                raise
            logger.info("Paraphrases are checked without a reader. %s", error)
        return goal_for(
            classifier, options, SameMeaningFlip, equivalence=equivalence, reader=reader
        )

    @staticmethod
    def compose(
        goal: LabelFlip, options: ParaphraseFlipOptions
    ) -> tuple[Paraphrase, FewestChanges]:
        kinds = (*options.changes, "typo") if options.typos else options.changes
        return Paraphrase(kinds), FewestChanges(options.max_changes)
