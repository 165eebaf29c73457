"""Models that propose replacement words or rewritten sentences for a search to try."""
