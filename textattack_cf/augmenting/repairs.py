"""The fewest new rows that take away what a classifier wrongly goes by."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from more_itertools import chunked, map_reduce

from textattack_cf.auditing.checks.identity import group_of
from textattack_cf.auditing.checks.missed_change import negation_pair
from textattack_cf.auditing.checks.paraphrase import reworded, rules_of
from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.groups import introduced
from textattack_cf.auditing.evidence.usage import Usage
from textattack_cf.auditing.findings import REPAIRABLE, Finding
from textattack_cf.augmenting.balance import evening_out
from textattack_cf.augmenting.output import NewRow
from textattack_cf.augmenting.wording import with_term, without_term
from textattack_cf.cache import digest
from textattack_cf.inputs.rows import Rows
from textattack_cf.models.readers.base import SURE, Reader
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)

_MOST_NEGATIONS, _MOST_A_RULE = 500, 300
_LEAST_SHARE = 0.01
"""Of each label's rows, for an identity term that the training rows lack."""
_FEW = 0.1
"""Where fewer of a label's rows need a term, the shortest get it, in which it weighs most."""

Offers = dict[str, list[NewRow]]


class Repairs:
    """The user's `own_reader` must see each row's label. `reader` loads one for negations."""

    def __init__(self, rows: Rows, own_reader: Reader | None, reader: Callable[[], Reader]) -> None:
        given = (NewRow(row.fields, str(row.label), row.index) for row in rows)
        # By their text, so that the order of the file decides nothing.
        self._given = sorted(given, key=lambda row: digest(row.fields, row.label))
        self._own_reader, self._reader = own_reader, reader
        self._new: list[NewRow] = []

    def of(
        self,
        findings: Sequence[Finding],
        keeps: Callable[[Finding, list[NewRow]], bool] = lambda finding, rows: True,
    ) -> list[NewRow]:
        """Return the rows of each finding that `keeps` accepts: no more than the input has.

        Each finding's balance counts the rows before it.
        """
        writers = {
            "missed_change": self._negations,
            "paraphrase": self._rewordings,
            "identity": self._identities,
            "shortcut": self._shortcut,
        }
        findings = sorted(findings, key=lambda finding: REPAIRABLE.index(finding.kind))
        for left, finding in zip(range(len(findings), 0, -1), findings, strict=True):
            room = (len(self._given) - len(self._new)) // left
            rows = list(islice(writers[finding.kind](finding, room), room))
            logger.info("%d new row(s) for: %s", len(rows), finding.title)
            if len(rows) == room and len(findings) > 1:
                logger.warning("That one may need more rows. Repair it alone, with `findings=`.")
            self._new += rows if keeps(finding, rows) else []
        return sorted(self._new, key=lambda row: row.source_row)

    @property
    def _by_label(self) -> Offers:
        return dict(map_reduce(self._given + self._new, lambda row: row.label))

    def _shortcut(self, finding: Finding, room: int) -> Iterator[NewRow]:
        usage, by_label = Usage(**finding.details["usage"]), self._by_label
        holds = {
            y: [usage.removed(r.fields) is not None for r in own] for y, own in by_label.items()
        }
        added: Offers = {}
        cut: Offers = {}
        # A reader that learnt the shortcut would turn down the very rows that break it.
        examples = self._own_reader.examples if self._own_reader else ()
        vouched = list if any(usage.removed(fields) for fields, _ in examples) else self._vouched
        for label, own in by_label.items():
            held = list(zip(own, holds[label], strict=True))
            added[label] = vouched(
                _edited((r for r, h in held if not h), lambda f: with_term(usage, f))
            )
            cut[label] = vouched(
                _edited((r for r, h in held if h), lambda f: without_term(usage, f))
            )
        counts = [(sum(holds[y]), len(holds[y]), len(added[y]), len(cut[y])) for y in by_label]
        for label, more in zip(by_label, evening_out(counts, room), strict=True):
            if more < _FEW * len(by_label[label]):
                added[label].sort(key=lambda row: sum(map(len, row.fields.values())))
            yield from added[label][:more] if more > 0 else cut[label][:-more]

    def _identities(self, finding: Finding, room: int) -> Iterator[NewRow]:
        """Within each label, every term is brought up to the same share."""
        group, terms = group_of(finding), [*finding.terms, finding.details["usual"]]
        by_label, wanted = self._by_label, []
        named = {y: [group.named(row.fields) for row in own] for y, own in by_label.items()}
        held = {y: Counter(names) for y, names in named.items()}
        share = max(_LEAST_SHARE, *(held[y][t] / len(by_label[y]) for y in held for t in terms))
        for label, own in by_label.items():
            rows = list(zip(own, named[label], strict=True))
            target = max(round(share * len(own)), 2)
            for term in terms:
                others = (row for row, name in rows if name not in (None, term))
                plain = [row for row, name in rows if name is None]
                offers = _edited(others, partial(group.swapped, term=term))[: 2 * target]
                offers += _edited(plain[: 2 * target], partial(introduced, term=term))
                missing = max(target - held[label][term], 0)
                wanted.append(self._vouched(offers)[:missing])
        return _evenly(wanted)

    def _rewordings(self, finding: Finding, room: int) -> Iterator[NewRow]:
        wanted = []
        for rule in rules_of(finding):
            edits = (
                new for row in self._given for new in _edited([row], partial(reworded, rule=rule))
            )
            wanted.append(self._vouched(list(islice(edits, _MOST_A_RULE))))
        return _evenly(wanted)

    def _negations(self, finding: Finding, room: int) -> Iterator[NewRow]:
        """Under the reader's label. Of a long text one sentence is taken, and written both ways."""
        if finding.details["change"] != "negation":
            return
        reader = self._reader()
        pairs = ((row, pair) for row in self._given if (pair := negation_pair(row.fields)))
        for batch in chunked(islice(pairs, _MOST_NEGATIONS), 32):
            before = _sure_labels(reader, [old for _, (old, _) in batch])
            batch = [one for one, label in zip(batch, before, strict=True) if label == one[0].label]
            after = _sure_labels(reader, [new for _, (_, new) in batch])
            for (row, (old, new)), label in zip(batch, after, strict=True):
                if label is not None and label != row.label:
                    yield from [row._replace(fields=old)] * (old != row.fields)
                    yield NewRow(new, label, row.source_row)

    def _vouched(self, rows: list[NewRow]) -> list[NewRow]:
        if self._own_reader is None:
            return rows
        labels = _sure_labels(self._own_reader, [row.fields for row in rows])
        return [row for row, label in zip(rows, labels, strict=True) if label == row.label]


def _edited(
    rows: Iterable[NewRow], edit: Callable[[Fields], dict[str, str] | None]
) -> list[NewRow]:
    return [row._replace(fields=fields) for row in rows if (fields := edit(row.fields))]


def _evenly(parts: Sequence[Sequence[NewRow]]) -> Iterator[NewRow]:
    """In an order that gives each part its share, wherever it is cut."""
    places = [((at + 0.5) / len(part), row) for part in parts for at, row in enumerate(part)]
    return (row for _, row in sorted(places, key=lambda place: place[0]))


def _sure_labels(reader: Reader, texts: Sequence[Fields]) -> list[str | None]:
    """A text that the reader fails on has none."""
    read = list(answers(reader.read, texts, "Reading", 32))
    if failures := [answer for answer in read if isinstance(answer, str)]:
        logger.warning(
            "Skipping %d text(s) that the reader fails on (%s).", len(failures), failures[0]
        )
    return [
        None if isinstance(one, str) or one.max() < SURE else reader.label_names[one.argmax()]
        for one in read
    ]
