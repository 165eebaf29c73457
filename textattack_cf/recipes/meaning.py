"""The recipes that care about the meaning: contrast-flip changes it, paraphrase-flip keeps it.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import logging
from typing import Any

from textattack_cf.constraints.limits import NoNewGroup
from textattack_cf.errors import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.meaning import SameMeaningFlip, StrictContrast
from textattack_cf.models.readers.loading import Equivalence, load_reader
from textattack_cf.options.rewrite import ContrastFlipOptions
from textattack_cf.options.word_edits import ParaphraseFlipOptions
from textattack_cf.recipes.base import Components, CounterfactualRecipe, classifier_for, goal_for
from textattack_cf.search_methods import BestRewrite, FewestChanges
from textattack_cf.transformations.editor import EditorRewrite
from textattack_cf.transformations.swaps import Paraphrase

logger = logging.getLogger(__name__)


class ContrastFlip(CounterfactualRecipe):
    """A counterfactual whose meaning changes with the prediction: `contrast-flip`.

    A chat model revises the text to have the new label, as the people in Kaushik et al. 2020 did.
    It is asked for the closest edit first, and then for freer ones. An edit counts only if the
    classifier gives it the new label, and a second model, the reader, is sure of that label too.
    It works with any classifier. `build` lists the options.

    Example:
        >>> print(ContrastFlip.build(model, task="Film reviews.").attack("A dull film."))
    """

    options_class = ContrastFlipOptions
    own_constraints = (NoNewGroup,)

    @classmethod
    def goal(cls, model: Any, options: ContrastFlipOptions) -> LabelFlip:
        """Return a goal that the classifier and the reader must both accept."""
        return goal_for(model, options, StrictContrast, reader=options.reader, task=options.task)

    @staticmethod
    def compose(goal: Any, options: ContrastFlipOptions) -> Components:
        """Return the chat model's revisions, and a search that asks for a few rounds of them."""
        # It gives up after those, as it is better to return nothing than nonsense.
        return EditorRewrite(goal, options), BestRewrite(rounds=options.attempts)


class ParaphraseFlip(CounterfactualRecipe):
    """A flip that keeps the meaning, and so shows a fault of the classifier: `paraphrase-flip`.

    English rules propose harmless changes, such as a synonym, a contraction or another name, as in
    CheckList. The search looks for the fewest that change the prediction, and an entailment model
    checks that the text still says the same. Most rows of a good classifier have no such flip. It
    works with any classifier. `build` lists the options.

    Example:
        >>> print(ParaphraseFlip.build(model, typos=True).attack("The film isn't bad."))
    """

    options_class = ParaphraseFlipOptions

    @classmethod
    def goal(cls, model: Any, options: ParaphraseFlipOptions) -> LabelFlip:
        """Return a goal that checks the meaning, with a reader if one can be had."""
        equivalence = Equivalence(options.equivalence_model) if options.equivalence_model else None
        classifier, reader = classifier_for(model, options), None
        try:
            if options.check_labels:
                reader = load_reader(options.reader, classifier.label_names, options.task)
        except UsageError as error:
            if options.reader is not None:  # Only the default reader may be done without.
                raise
            logger.info("Paraphrases are checked without a reader. %s", error)
        return goal_for(
            classifier, options, SameMeaningFlip, equivalence=equivalence, reader=reader
        )

    @staticmethod
    def compose(goal: LabelFlip, options: ParaphraseFlipOptions) -> Components:
        """Return paraphrases by rule, and a search for the fewest of them that flip."""
        # Rules, because most of the synonyms that a language model proposes change the meaning.
        kinds = (*options.changes, "typo") if options.typos else options.changes
        return Paraphrase(kinds), FewestChanges(options.max_changes)
