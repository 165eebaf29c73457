"""The public home of `open_input`."""

from textattack_cf.inputs import FORMATS, open_input

__all__ = ["FORMATS", "open_input"]
