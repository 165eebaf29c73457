"""What a counterfactual may change."""

from textattack_cf.constraints.max_edit_rate import MaxEditRate
from textattack_cf.constraints.protected import EditableFields, ProtectedText, SkipProtected

__all__ = ["EditableFields", "MaxEditRate", "ProtectedText", "SkipProtected"]
