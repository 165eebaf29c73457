"""Runs a local chat model in batches, on CUDA, MPS or a CPU, with transformers' `generate`.

`loading` puts the model on a device, with `int8` layers on an x86 CPU. `engine` groups waiting
requests into batches, `decoding` generates one batch, and `packing` is its forward pass.
"""
