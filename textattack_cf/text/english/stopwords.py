"""English function words, for machines that have no NLTK data."""

_WORDS = """
a about above across after again against all along although am among an and another any are aren't
around as at be because been before behind being below beneath beside between beyond both but by can
cannot could couldn't despite did didn't do does doesn't doing don't down during each either else
every few for from further had hadn't has hasn't have haven't having he her here hers herself him
himself his how i if in inside into is isn't it it's its itself just may me might more most must my
myself neither no nor not now of off on once only onto or other our ours ourselves out over own same
shall she she's should shouldn't since so some such than that the their theirs them themselves then
there these they this those though through to too toward under unless until up upon us very was
wasn't we were weren't what when where whether which while who whom whose why will with within
without won't would wouldn't yet you you'd you'll you're you've your yours yourself yourselves
"""
ENGLISH_STOPWORDS = frozenset(_WORDS.split())
