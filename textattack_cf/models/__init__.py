"""Loading and running models: classifiers, readers, word proposers and chat models."""

# Defined here so that the command line can show it without importing torch.
DEFAULT_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
