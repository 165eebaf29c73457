"""The language models that suggest edits and say how well they read."""
