"""The recipes in which a language model rewrites the text: FIZLE and Polyjuice.

McAleese & Keane 2024 take one answer on trust. Here there are several, and the classifier chooses.
"""

from __future__ import annotations

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.options.rewrite import FizleOptions, PolyjuiceOptions
from textattack_cf.recipes.base import Components, CounterfactualRecipe
from textattack_cf.search_methods import BestRewrite
from textattack_cf.transformations.chat_rewrite import FizleRewrite
from textattack_cf.transformations.polyjuice import PolyjuiceRewrite


class FizleNaive(CounterfactualRecipe):
    """FIZLE (Bhattacharjee et al. 2024) with one prompt: `fizle-naive`.

    A chat model is told the prediction, and asked for the smallest edit that gives the other label.
    The result is the closest of its answers that flips the classifier. It works with any
    classifier, and best with a strong chat model. `build` lists the options.

    Example:
        >>> print(FizleNaive.build(model, answers=5).attack("A dull film."))
    """

    options_class = FizleOptions

    @staticmethod
    def compose(goal: LabelFlip, options: FizleOptions) -> Components:
        """Return the chat model's rewrites, and a search that keeps the closest flip."""
        return FizleRewrite(goal, options), BestRewrite()


class FizleGuided(CounterfactualRecipe):
    """FIZLE (Bhattacharjee et al. 2024) with two prompts: `fizle-guided`.

    A chat model is asked which words caused the prediction, and then to change as few of them as it
    can. Those words are its own guess: it never looks inside the classifier. The result is the
    closest of its answers that flips the classifier. `build` lists the options.

    Example:
        >>> print(FizleGuided.build(model).attack("A dull film."))
    """

    options_class = FizleOptions

    @staticmethod
    def compose(goal: LabelFlip, options: FizleOptions) -> Components:
        """Return the chat model's guided rewrites, and a search that keeps the closest flip."""
        return FizleRewrite(goal, options, guided=True), BestRewrite()


class Polyjuice(CounterfactualRecipe):
    """Polyjuice (Wu et al. 2021): `polyjuice`.

    A fine-tuned GPT-2 fills a blank in a sentence, steered by a control code such as `negation`. It
    aims at no label, so many samples are drawn. The result is the closest that flips the
    classifier. It works with any classifier. `build` lists the options.

    Example:
        >>> print(Polyjuice.build(model, codes="negation").attack("The film is dull."))
    """

    options_class = PolyjuiceOptions

    @staticmethod
    def compose(goal: LabelFlip, options: PolyjuiceOptions) -> Components:
        """Return the generator's samples, and a search that keeps the closest flip."""
        return PolyjuiceRewrite(goal, options), BestRewrite()
