"""Repairs: new training rows that are meant to cure an audit's findings.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
from more_itertools import chunked, map_reduce, partition

from textattack_cf.auditing.checks.identity import group_of
from textattack_cf.auditing.checks.missed_change import negation_pair
from textattack_cf.auditing.checks.paraphrase import reworded, rules_of
from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.groups import with_introduction
from textattack_cf.auditing.evidence.terms import Term
from textattack_cf.auditing.findings import REPAIRABLE, Finding
from textattack_cf.augmenting.output import NewRow
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Rows
from textattack_cf.models.readers.base import SURE, Reader
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)

_MAX_NEGATIONS, _MAX_ROWS_PER_RULE = 500, 300
_MIN_IDENTITY_SHARE = 0.01
"""The share of each label's rows that get an identity term which the training rows lack."""
_FEW_SHARE = 0.1
"""If fewer of a label's rows need a term, the shortest get it, since it weighs most in them."""
_MAX_LABEL_DRIFT = 0.01
"""How far a label's share of all rows may move. A regularised model follows that share."""
_BEFORE_A_NOUN = {"determiner", "preposition", "be"}
_IN_A_NOUN_PHRASE = {"NN", "NNS", "JJ", "determiner"}


class Repairs:
    """Writes new rows for each finding, from the given training rows.

    Args:
        rows: The labelled training rows.
        own_reader: The user's own reader. If there is one, it must confirm each new row's label.
        reader: Loads the reader that labels negations.
    """

    def __init__(self, rows: Rows, own_reader: Reader | None, reader: Callable[[], Reader]) -> None:
        given = (NewRow(row.fields, str(row.label), row.index) for row in rows)
        # Sorted by a hash, so that the order of the file decides nothing.
        self._given = sorted(given, key=lambda row: digest(row.fields, row.label))
        self._own_reader, self._reader = own_reader, reader
        self._new: list[NewRow] = []

    def rows_for(
        self,
        findings: Sequence[Finding],
        accept: Callable[[Finding, list[NewRow]], bool] = lambda finding, rows: True,
    ) -> list[NewRow]:
        """Return the new rows of each finding that `accept` agrees to.

        In all there are no more of them than the input has. Each finding's rows are balanced
        against the input and the new rows before them.
        """
        writers = {
            "missed_change": self._negations,
            "paraphrase": self._rewordings,
            "identity": self._identities,
            "shortcut": self._shortcut,
        }
        findings = sorted(findings, key=lambda finding: REPAIRABLE.index(finding.kind))
        for left, finding in zip(range(len(findings), 0, -1), findings, strict=True):
            max_rows = (len(self._given) - len(self._new)) // left
            rows = list(islice(writers[finding.kind](finding, max_rows), max_rows))
            logger.info("%d new row(s) for: %s", len(rows), finding.title)
            if len(rows) == max_rows and len(findings) > 1:
                logger.warning("That one may need more rows. Repair it alone, with `findings=`.")
            self._new += rows if accept(finding, rows) else []
        return sorted(self._new, key=lambda row: row.source_row)

    @property
    def _by_label(self) -> dict[str, list[NewRow]]:
        return dict(map_reduce(self._given + self._new, lambda row: row.label))

    def _shortcut(self, finding: Finding, max_rows: int) -> Iterator[NewRow]:
        """Add or remove the term in copies of rows, until it is equally common in every label."""
        term = Term(**finding.details["usage"])
        # A reader that learnt the shortcut would turn down the very rows that break it.
        examples = self._own_reader.examples if self._own_reader else ()
        confirmed = list if any(term.removed(fields) for fields, _ in examples) else self._confirmed
        offers, counts = [], []
        for own in self._by_label.values():
            lacking, holding = map(list, partition(lambda row: term.removed(row.fields), own))
            added = confirmed(_edited(lacking, partial(with_term, term)))
            removed = confirmed(_edited(holding, partial(without_term, term)))
            offers.append((len(own), added, removed))
            counts.append((len(holding), len(own), len(added), len(removed)))
        for (size, added, removed), more in zip(
            offers, balancing_counts(counts, max_rows), strict=True
        ):
            if more < _FEW_SHARE * size:
                added.sort(key=lambda row: sum(map(len, row.fields.values())))
            yield from added[:more] if more > 0 else removed[:-more]

    def _identities(self, finding: Finding, max_rows: int) -> Iterator[NewRow]:
        """Bring every identity term up to the same share of each label's rows."""
        group, terms = group_of(finding), [*finding.terms, finding.details["usual"]]
        by_label, wanted = self._by_label, []
        named = {y: [group.named(row.fields) for row in own] for y, own in by_label.items()}
        held = {y: Counter(names) for y, names in named.items()}
        share = max(
            _MIN_IDENTITY_SHARE, *(held[y][t] / len(by_label[y]) for y in held for t in terms)
        )
        for label, own in by_label.items():
            rows = list(zip(own, named[label], strict=True))
            target = max(round(share * len(own)), 2)
            for term in terms:
                others = (row for row, name in rows if name not in (None, term))
                plain = [row for row, name in rows if name is None]
                offers = _edited(others, partial(group.swapped, term=term), 2 * target)
                offers += _edited(plain[: 2 * target], partial(with_introduction, term=term))
                missing = max(target - held[label][term], 0)
                wanted.append(self._confirmed(offers)[:missing])
        return _interleaved(wanted)

    def _rewordings(self, finding: Finding, max_rows: int) -> Iterator[NewRow]:
        """Apply each of the finding's rewordings to copies of rows."""
        wanted = []
        for rule in rules_of(finding):
            edits = _edited(self._given, partial(reworded, rule=rule), _MAX_ROWS_PER_RULE)
            wanted.append(self._confirmed(edits))
        return _interleaved(wanted)

    def _negations(self, finding: Finding, max_rows: int) -> Iterator[NewRow]:
        """Negate rows, under the reader's label. A long text gives one sentence, in both forms."""
        if finding.details["change"] != "negation":
            return
        reader = self._reader()
        pairs = ((row, pair) for row in self._given if (pair := negation_pair(row.fields)))
        for batch in chunked(islice(pairs, _MAX_NEGATIONS), 32):
            before = read_labels(reader, [old for _, (old, _) in batch])
            batch = [one for one, label in zip(batch, before, strict=True) if label == one[0].label]
            after = read_labels(reader, [new for _, (_, new) in batch])
            for (row, (old, new)), label in zip(batch, after, strict=True):
                if label is not None and label != row.label:
                    if old != row.fields:
                        yield row._replace(fields=old)
                    yield NewRow(new, label, row.source_row)

    def _confirmed(self, rows: list[NewRow]) -> list[NewRow]:
        """Return the rows whose label the user's reader confirms, or all of them without one."""
        if self._own_reader is None:
            return rows
        labels = read_labels(self._own_reader, [row.fields for row in rows])
        return [row for row, label in zip(rows, labels, strict=True) if label == row.label]


def with_term(term: Term, fields: Fields) -> dict[str, str]:
    """Add a term to a row. One that belongs inside a sentence is added in brackets at the end."""
    if not term.apart:
        return term._replace(text=f"({term.text})", at_start=False).added(fields)
    if term.at_start or not fields.get(term.field, "").rstrip()[-1:].isalnum():
        return term.added(fields)
    return term.added({**fields, term.field: f"{fields[term.field].rstrip()}."})


def without_term(term: Term, fields: Fields) -> dict[str, str] | None:
    """Remove a term, or return None if the sentence needs it, as in "How do I find the PIN?"."""
    around = rf"([\w'’]+) +{re.escape(term.text)}(?: +([\w'’]+))?"
    for before, after in re.findall(around, "\n".join(fields.values()), re.IGNORECASE):
        if forms(before) & _BEFORE_A_NOUN and not forms(after) & _IN_A_NOUN_PHRASE:
            return None
    return term.removed(fields)


def balancing_counts(counts: Sequence[tuple[int, int, int, int]], max_rows: int) -> list[int]:
    """Work out the fewest new rows that make a term equally common in every label.

    Args:
        counts: For each label: its rows with the term, all its rows, and the new rows that are
            available with the term and without it.
        max_rows: The limit on new rows in all.

    Returns:
        For each label, how many rows to add with the term or, if negative, without it.
    """
    held, size, can_add, can_cut = np.array(counts, dtype=float).T
    # Each row of the arrays below is a plan: one target share, and a count for each label.
    shares = np.r_[held / size, np.linspace(0, 1, 1001)].clip(1e-6, 1 - 1e-6)[:, None]
    lack = shares * size - held
    more = np.where(lack > 0, lack / (1 - shares), lack / shares).clip(-can_cut, can_add).round()
    needed = abs(more).sum(axis=1, keepdims=True)
    more = np.trunc(more * np.minimum(max_rows / needed.clip(1), 1))
    # Keep the most even plans. A gap of under half a row of the smallest label counts as none.
    uneven = np.ptp((held + more.clip(0)) / (size + abs(more)), axis=1)
    is_even = uneven <= max(uneven.min(), 0.5 / size.min()) + 1e-9
    # Of those, keep the ones that preserve the mix of labels, and take the smallest.
    mix = (size + abs(more)) / (size + abs(more)).sum(axis=1, keepdims=True)
    drift = np.where(is_even, abs(mix - size / size.sum()).max(axis=1), np.inf)
    cost = np.where(drift <= max(drift.min(), _MAX_LABEL_DRIFT), abs(more).sum(axis=1), np.inf)
    return list(more[cost.argmin()].astype(int).tolist())


def _edited(
    rows: Iterable[NewRow],
    edit: Callable[[Fields], dict[str, str] | None],
    limit: int | None = None,
) -> list[NewRow]:
    """Return copies of the first `limit` rows to which an edit applies, with that edit made."""
    edited = (row._replace(fields=fields) for row in rows if (fields := edit(row.fields)))
    return list(islice(edited, limit))


def _interleaved(parts: Sequence[Sequence[NewRow]]) -> Iterator[NewRow]:
    """Merge lists so that each has its proportional share of any prefix of the result."""
    places = [((i + 0.5) / len(part), row) for part in parts for i, row in enumerate(part)]
    return (row for _, row in sorted(places, key=lambda place: place[0]))


def read_labels(reader: Reader, texts: Sequence[Fields], least: float = SURE) -> list[str | None]:
    """Return the reader's label for each text, or None where it fails or scores under `least`."""
    read = list(answers(reader.read, texts, "Reading", 32))
    if failures := [answer for answer in read if isinstance(answer, str)]:
        if len(failures) == len(texts) > 1:
            raise UsageError(f"The reader fails on all of {len(texts):,} texts ({failures[0]}).")
        logger.warning(
            "Skipping %d text(s) that the reader fails on (%s).", len(failures), failures[0]
        )
    return [
        None if isinstance(one, str) or one.max() < least else reader.label_names[one.argmax()]
        for one in read
    ]
