"""Constraints: they say what a counterfactual may change. Each is a TextAttack constraint."""

from textattack_cf.constraints.limits import MaxEditRate
from textattack_cf.constraints.protected import (
    EditableFields,
    ProtectedText,
    SkipProtected,
    WholeUnits,
)

__all__ = ["EditableFields", "MaxEditRate", "ProtectedText", "SkipProtected", "WholeUnits"]
