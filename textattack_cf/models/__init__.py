"""Everything that touches torch or a server."""

DEFAULT_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
