"""What a counterfactual may change."""

from textattack_cf.constraints.max_edit_rate import MaxEditRate
from textattack_cf.constraints.protected import EditableFields, ProtectedText, SkipProtected
from textattack_cf.constraints.whole_units import WholeUnits

__all__ = ["EditableFields", "MaxEditRate", "ProtectedText", "SkipProtected", "WholeUnits"]
