"""What the fluent transformations know: which words fit a place, and which sway the classifier."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import torch
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from textattack.shared import AttackedText
from torch import Tensor
from torch.nn.functional import normalize

from textattack_cf.errors import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import gradient_at, importance
from textattack_cf.goal_functions.label_flip import label_flip_only
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.proposers.masked_lm import MaskedLM, load_masked_lm
from textattack_cf.models.proposers.word_table import WordTable, word_embeddings
from textattack_cf.text.edited_text import fields_of, new_text
from textattack_cf.text.language import is_english
from textattack_cf.text.words import Fields, Word, is_emoji, is_ideograph
from textattack_cf.transformations.probing import group_tested

logger = logging.getLogger(__name__)

# Without gradients, a table spares the queries that would rank all but this many words.
_SUSPECTS = 24
_STRONGEST = 12


class Guide:
    """Each tensor has a column for each of `vocabulary.words`.

    `gains` need gradients. `leanings` and `strengths` need a `word_table`, which is for lone texts,
    and for a classifier that has gradients or, with `asks`, is cheap to ask. What is not known is
    zero, and the search learns it by asking. `multilingual_lm` serves texts that are not English.
    Nothing here takes the fast path, so the same edits are proposed on any machine.
    """

    text_features: Any = None
    """What its transformations have worked out about the latest text, for them to share."""

    def __init__(
        self,
        goal: LabelFlip,
        masked_lm: str,
        word_table: bool = True,
        asks: bool = False,
        multilingual_lm: str | None = None,
    ) -> None:
        self.goal = label_flip_only(goal, "Guide")
        self.masked_lm = load_masked_lm(masked_lm, exact=True)
        self.vocabulary = self.masked_lm.vocabulary
        self._spellings = [word.lower() for word in self.vocabulary.words]
        self._centre, self._meanings = _word_meanings(self.masked_lm)
        self._word_table, self._asks, self._multilingual_lm = word_table, asks, multilingual_lm
        self._table: WordTable | None = None
        self._probing = Fallback("probes of many words")
        self._probed: tuple[AttackedText | None, list[str]] = None, []

    def warm_up(self, corpus: Sequence[Fields]) -> None:
        """Load and score now, so that no row's time limit has to cover it."""
        texts = {reads_as_english(text): text for text in map(new_text, corpus)}
        for text in texts.values():
            self.suited_to(text)._table_for(text)

    def suited_to(self, text: AttackedText) -> Guide:
        """This guide, or its twin for other languages."""
        return self if reads_as_english(text) else self._multilingual

    def reliance(self, text: AttackedText, words: Sequence[Word]) -> dict[Word, float]:
        """The log of each word's importance over the greatest, with the greatest first."""
        if not self.goal.model.has_gradients and self._table_for(text):
            leaning = dict(zip(words, self.own(self.leanings(text), words), strict=True))
            suspects = sorted(words, key=lambda word: (not is_emoji(word.text), leaning[word]))
            words = sorted(suspects[:_SUSPECTS])
        scores = importance(self.goal, text, words, exact=True)
        top = max(scores.values(), default=0.0)
        return {
            word: math.log(max(scores[word] / top, 1e-2)) if top > 0 else 0.0
            for word in sorted(scores, key=lambda word: -scores[word])
        }

    def own(self, values: Tensor, words: Sequence[Word]) -> list[float]:
        """The values of a text's words, or 0 for those that the vocabulary lacks."""
        found = (self.vocabulary.index.get(word.text.lower()) for word in words)
        return [0.0 if at is None else float(values[at]) for at in found]

    def fits(self, places: Sequence[tuple[str, int, int]], opposing: Sequence[str] = ()) -> Tensor:
        """For each (text, start, end), the masked LM's log-probability of every word there.

        Then, for each of `opposing`, that of every word as its opposite in an English phrase.
        """
        contrasts = [(f"neither {word.lower()} nor", " .") for word in opposing]
        return self.masked_lm.fill([_sides(*place) for place in places] + contrasts)

    def leanings(self, text: AttackedText) -> Tensor:
        """How far each word alone leans to the class aimed at, from -1 to 1."""
        if table := self._table_for(text):
            return table.leanings(*self.goal.labels_for(text))
        return torch.zeros(len(self._spellings))

    def strengths(self, text: AttackedText) -> Tensor:
        """How much each word means to the classifier, for any class, from 0 to 1."""
        table = self._table_for(text)
        return table.strengths if table else torch.zeros(len(self._spellings))

    def strongest(self, text: AttackedText, place: Word) -> list[str]:
        """The words that go furthest toward the class aimed at, however they would read.

        Without a table, a local black box is probed at `place`, once a row.
        """
        if table := self._table_for(text):
            return table.strongest(*self.goal.labels_for(text), _STRONGEST)
        model, row = self.goal.model, self.goal.initial_attacked_text
        if model.has_gradients or model.remote:
            return []
        if self._probed[0] is not row:
            (fits,) = self.fits([(fields_of(text)[place.field], place.start, place.end)])
            words = [self._spellings[at] for at in fits.argsort(descending=True).tolist()]
            probe = partial(group_tested, self.goal, text, place, words)
            self._probed = row, self._probing.run(probe, list)
        return self._probed[1]

    def gains(self, text: AttackedText, words: Sequence[Word]) -> Tensor:
        """For each of the text's words, every swap's first-order gain, in standard deviations.

        They add nothing to a table's `leanings`, and so are worked out only where there is none.
        """
        model = self.goal.model
        wanted = model.has_gradients and not self._table_for(text)
        if not (wanted and (gradient := gradient_at(self.goal, text, exact=True))):
            return torch.zeros(len(words), len(self._spellings))
        gains = gradient.swap_gains(words, _embeddings(model.white_box(), self.masked_lm))
        return (gains - gains.mean(1, keepdim=True)) / gains.std(1, keepdim=True).clamp(min=1e-12)

    def kinship(self, words: Sequence[Word]) -> Tensor:
        """For each of the text's words, how close every word is in meaning, opposites included."""
        tokenizer, embeddings = self.masked_lm.tokenizer, self.masked_lm.embeddings
        ids = tokenizer([f" {word.text}" for word in words], add_special_tokens=False)["input_ids"]
        own = torch.stack([embeddings[row or [0]].mean(0).cpu() for row in ids])
        return (self._meanings @ normalize(own - self._centre).T).T

    def distances(self, words: Sequence[str]) -> Tensor:
        """For each of `words`, how many characters must change to make it every other word."""
        lowered = [word.lower() for word in words]
        found = process.cdist(lowered, self._spellings, scorer=Levenshtein.distance)
        return torch.from_numpy(found.astype("float32"))

    def _table_for(self, text: AttackedText) -> WordTable | None:
        model = self.goal.model
        can_score = model.has_gradients or (self._asks and model.cheap)
        if not (self._word_table and can_score and len(text.column_labels) == 1):
            return None
        if self._table is None or not self._table.serves(model):
            self._table = WordTable(model, self.vocabulary.words)
        return self._table

    @cached_property
    def _multilingual(self) -> Guide:
        if self._multilingual_lm is None:
            return self
        try:
            return Guide(self.goal, self._multilingual_lm, self._word_table, self._asks)
        except UsageError as error:
            logger.warning("Texts that are not English will get English words. %s", error)
            return self


def reads_as_english(text: AttackedText) -> bool:
    """By the row's original, so that no edit changes the answer."""
    while "previous_attacked_text" in text.attack_attrs:
        text = text.attack_attrs["previous_attacked_text"]
    return is_english(text.text)


# Kept, since recipes with other options need the same.
@lru_cache(maxsize=2)
def _word_meanings(masked_lm: MaskedLM) -> tuple[Tensor, Tensor]:
    """The words' mean embedding, and each word's direction from it."""
    embeddings = masked_lm.embeddings[masked_lm.vocabulary.ids].cpu()
    centre = embeddings.mean(0)
    return centre, normalize(embeddings - centre)


@lru_cache(maxsize=2)
def _embeddings(network: Network, masked_lm: MaskedLM) -> Tensor:
    return word_embeddings(network, masked_lm.vocabulary.words)


def _sides(text: str, start: int, end: int) -> tuple[str, str]:
    before, after = text[:start], text[end:]
    if start == end and not is_ideograph(after):
        after = f" {after}"
    # Without a full stop, the masked LM would spend the last place on one.
    return before, f"{after}." if after.rstrip()[-1:].isalnum() or not after.strip() else after
