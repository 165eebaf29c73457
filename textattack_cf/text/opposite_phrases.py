"""Common English turns of phrase whose opposite is not that of their words, model-written."""

from __future__ import annotations

import re
from collections.abc import Iterator

from textattack_cf.text.edits import Edit

# "a | b" goes both ways, and "a > b" one way. Commas part phrases with the same opposite.
_PHRASES = """
waste of time, waste of my time, waste of your time > good use of time
waste of > great use of
complete waste of, total waste of, utter waste of > great use of
don't waste your time, do not waste your time, don't bother, do not bother > take the time
don't waste your money, do not waste your money, save your money > spend the money
don't waste, do not waste > do spend
wasted > well spent
highly recommend, strongly recommend, definitely recommend, heartily recommend > do not recommend
highly recommended, strongly recommended, definitely recommended > not recommended
would recommend, would highly recommend, would definitely recommend > would not recommend
i recommend > I do not recommend
well worth, definitely worth, certainly worth, worth > not worth
must see, must-see, must watch, must-have, must have item > must-avoid
don't miss, do not miss, check out, look out for > avoid
check it out, give it a try, give it a chance, give it a shot, go see it, go for it > avoid it
skip it, avoid it, forget it > try it
skip this, avoid this > try this
avoid at all costs > try at all costs
stay away from, steer clear of, stay clear of, keep away from > seek out
stay away, steer clear, keep away > go for it
not to be missed > to be avoided
should be avoided > should not be missed
thumbs up | thumbs down
can't wait, cannot wait > don't want
look forward to > dread
looking forward to > dreading
can't stand, cannot stand > love
couldn't stand, could not stand > loved
couldn't care less, could care less > really cared
fails to | manages to
fail to | manage to
failed to | managed to
failing to | managing to
succeeds in > fails at
falls flat, falls apart, falls short, misses the mark, goes nowhere > works well
fell flat, fell apart, fell short, missed the mark, went nowhere > worked well
falling flat, falling apart, falling short, missing the mark, going nowhere > working well
fall flat, fall apart, fall short, miss the mark, go nowhere > work well
hits the mark > misses the mark
pays off, holds up > falls flat
stands out > falls short
lives up to | falls short of
live up to | fall short of
lived up to | fell short of
suffers from | benefits from
suffer from | benefit from
suffered from | benefited from
devoid of, short on, bereft of > full of
lack of > wealth of
lacks > has
lacked > had
let down, let-down, letdown, rip-off, rip off, ripoff > delight
top notch, top-notch, first rate, first-rate, first class, first-class > second-rate
second-rate, second rate, third-rate, third rate, sub-par, sub par, subpar > first-rate
spot on, spot-on > way off
over the top, over-the-top > well judged
run-of-the-mill, run of the mill, by-the-numbers, paint-by-numbers > original
well done | badly done
well made | badly made
well written | badly written
well acted | badly acted
very well, really well, so well, quite well, extremely well > very badly
fell asleep, fall asleep > stayed hooked
makes no sense > makes perfect sense
made no sense > made perfect sense
nothing special, nothing new > something special
leaves a lot to be desired, leaves much to be desired > leaves nothing to be desired
a breath of fresh air > a chore
tour de force, work of art > total mess
piece of crap, piece of junk, piece of garbage, piece of trash, piece of shit > work of art
too bad > luckily
at best | at worst
the greatest, the finest > the worst
my favorite, my favourite > my least favorite
my favorites, my favourites > my least favorites
least favorite, least favourite > favorite
all time favorite, all-time favorite > least favorite
way too long, far too long, too long > just long enough
the only good > one good
the only redeeming > one redeeming
sucks > rocks
sucked > rocked
stinks > shines
kudos to, hats off to > shame on
shame on > hats off to
blown away > let down
"""


def _table() -> dict[str, str]:
    table: dict[str, str] = {}
    for line in filter(None, _PHRASES.splitlines()):
        olds, way, new = re.split(" ([|>]) ", line)
        table |= dict.fromkeys(olds.split(", "), new) | ({new: olds} if way == "|" else {})
    return table


_OPPOSITES = _table()
_longest_first = sorted(_OPPOSITES, key=len, reverse=True)
_phrase = re.compile(
    r"(?<![\w-])(?:{})(?![\w-])".format("|".join(_longest_first).replace("n't", " ?n['’]t")),
    re.IGNORECASE,
)


def is_in_a_phrase(start: int, text: str) -> bool:
    """Whether the word there is part of a listed phrase, which turns as a whole or not at all."""
    found = (match for match in _phrase.finditer(text) if " " in match[0])
    return any(match.start() <= start < match.end() for match in found)


def opposite_phrases(field: str, text: str) -> Iterator[Edit]:
    for match in _phrase.finditer(text):
        new = _OPPOSITES[re.sub(" ?n['’]t", "n't", match[0].lower())]
        if match[0].isupper():
            new = new.upper()
        elif match[0][0].isupper():
            new = new[0].upper() + new[1:]
        yield Edit(field, *match.span(), new.lower() if match[0].islower() else new)
