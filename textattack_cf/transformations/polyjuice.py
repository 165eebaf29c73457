"""Polyjuice (Wu et al. 2021): a fine-tuned GPT-2 changes a sentence, with no label in mind."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from textattack.shared import AttackedText

from textattack_cf.cache import digest
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models.proposers.polyjuice import PolyjuiceModel, sentence_spans
from textattack_cf.models.proposers.polyjuice_package import PolyjuicePackage
from textattack_cf.options.rewrite import PolyjuiceOptions
from textattack_cf.text.edited_text import WordIndex, fields_of
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.words import Fields
from textattack_cf.transformations.base import RewriteTransformation


class PolyjuiceRewrite(RewriteTransformation):
    """Samples rewrites that each change one sentence of one field.

    Args:
        goal: The attack's goal. It is used only for the row's time limit.
        options: The generator, its control codes and the sampling.
    """

    def __init__(self, goal: LabelFlip, options: PolyjuiceOptions) -> None:
        self.generator, self.codes = options.generator, options.codes
        self._goal, self._options = goal, options
        backend = PolyjuicePackage if options.backend == "polyjuice_nlp" else PolyjuiceModel
        self._model = backend(options)

    def rewrite(self, text: AttackedText, indices: Collection[int]) -> Iterable[Fields]:
        """Return rewrites of the sentences that hold a word that may change."""
        fields, index, allowed = fields_of(text), WordIndex(text), set(indices)
        sentences = [
            Edit(field, start, end, value[start:end])
            for field, value in fields.items()
            for start, end in sentence_spans(value)
            if allowed.intersection(index.within(field, start, end))
        ]
        edits = self._edits(sentences) if sentences else ()
        rewrites = [apply(fields, [edit]) for edit in islice(edits, self._options.answers)]
        self.failure = None if rewrites else "Polyjuice wrote no well-formed perturbation."
        return rewrites

    def _edits(self, sentences: list[Edit]) -> Iterator[Edit]:
        """Yield distinct new sentences. Each of `sentences` is a span with its present text."""
        texts = [sentence.text for sentence in sentences]
        # Seeded by the texts, so that a row's result does not depend on the rows before it.
        seed = int(digest(self._options.seed, texts), 16) % 2**31
        deadline = time.monotonic() + self._goal.session.seconds_left
        seen = set(sentences)
        for at, text in self._model.perturb(texts, seed, deadline):
            if (edit := sentences[at]._replace(text=text)) not in seen:
                seen.add(edit)
                yield edit

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["generator", "codes"]
