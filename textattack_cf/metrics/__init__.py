"""Measures of counterfactuals. Only the ones that need a model import torch, and only when used."""

DEFAULT_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
