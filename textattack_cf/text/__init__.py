"""Edits, words, English grammar and typography: plain functions, with no model."""
