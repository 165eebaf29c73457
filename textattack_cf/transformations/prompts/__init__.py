"""The prompts that ask a chat model to edit a text, and the reading of its answers."""
