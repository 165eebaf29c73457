"""Plain functions on text: words, edits, labels, English grammar and paraphrases. No models."""
