"""Telling a chat model about a row, and reading what it answers."""
