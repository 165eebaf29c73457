"""What the user has settled with `--allow` and `--forbid`. It overrules the audit's guesses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from textattack_cf.auditing.evidence.corpus import tokens
from textattack_cf.auditing.findings import Finding
from textattack_cf.errors import UsageError
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS

_MOST_RULINGS = 1000


@dataclass(frozen=True)
class Rulings:
    allowed: tuple[str, ...] = ()
    """Terms, and the ids of findings."""
    forbidden: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, allow: str | Iterable[str], forbid: str | Iterable[str], stored: Mapping[str, Any]
    ) -> Rulings:
        """Check the two keywords, and add them to a stored summary's. The newer ruling wins."""
        allowed, forbidden = _terms("allow", allow), _terms("forbid", forbid)
        if both := allowed.keys() & forbidden.keys():
            raise UsageError(f"“{allowed[min(both)]}” is given to both `allow=` and `forbid=`.")
        old_allowed = _terms("allow", stored.get("allow", ()))
        old_forbidden = _terms("forbid", stored.get("forbid", ()))
        allowed = {k: v for k, v in old_allowed.items() if k not in forbidden} | allowed
        forbidden = {k: v for k, v in old_forbidden.items() if k not in allowed} | forbidden
        return cls(tuple(allowed.values()), tuple(forbidden.values()))

    def allows(self, term: str) -> bool:
        return not self.forbids(term) and any(_overlap(term, each) for each in self.allowed)

    def forbids(self, term: str) -> bool:
        return any(_overlap(term, each) for each in self.forbidden)

    def accepts(self, finding: Finding) -> bool:
        """Whether the finding's id is allowed, or every one of its terms."""
        if finding.id in map(_spaced, self.allowed):
            return True
        has_own_terms = finding.kind in ("shortcut", "identity", "slice") and finding.terms
        return bool(has_own_terms) and all(map(self.allows, finding.terms))

    def to_dict(self) -> dict[str, list[str]]:
        return {"allow": list(self.allowed), "forbid": list(self.forbidden)}


def _terms(keyword: str, given: str | Iterable[str]) -> dict[str, str]:
    terms = [str(term).strip() for term in ([given] if isinstance(given, str) else given or ())]
    if len(terms) > _MOST_RULINGS:
        raise UsageError(f"`{keyword}=` takes at most {_MOST_RULINGS:,} terms.")
    if empty := [term for term in terms if not _spaced(term)]:
        raise UsageError(f"`{keyword}=` takes a word, a phrase or an emoji, and not {empty[0]!r}.")
    return {_spaced(term): term for term in terms}


def _spaced(term: str) -> str:
    return " ".join(tokens({"": term}))


def _overlap(first: str, second: str) -> bool:
    """Whether one phrase is part of the other: audits differ in how much of it they name."""
    short, long = sorted((_spaced(first), _spaced(second)), key=len)
    is_telling = short == long or not ENGLISH_STOPWORDS.issuperset(short.split())
    return is_telling and f" {short} " in f" {long} "
