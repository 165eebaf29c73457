"""Measures of counterfactuals. Only the ones that need a model import torch, and only when used."""
