"""Adapters that give every kind of classifier one interface. Start at `base` and `loading`."""
