"""Runs a local chat model in batches, on transformers' `generate`: on CUDA, MPS or a CPU."""
