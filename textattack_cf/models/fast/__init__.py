"""The approximation that searches use. It is optional: every model also runs without it."""
