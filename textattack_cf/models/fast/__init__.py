"""The fast path: an optional, approximate copy of a BERT-style encoder, used by searches."""
