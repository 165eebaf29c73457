"""Changes that keep the meaning of an English text."""
