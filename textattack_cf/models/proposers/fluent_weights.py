"""The weights of fluent-flip, as benchmarks/fit_fluent.py wrote them."""

# For each feature: its weight in the log-odds that an edit reads well, and that it helps.
EDITS: dict[str, dict[str, tuple[float, float]]] = {
    "swap": {
        "bias": (2.06, -1.72),
        "fit": (0.46, 0),
        "in_other_field": (-1.94, 0),
        "is_opposite": (1.16, 0),
        "kinship": (-1.62, 0),
        "looks_alike": (-0.68, 0),
        "old_describes": (0.61, 0),
        "old_fit": (-0.05, 0),
        "old_has_opposite": (0.41, 0.3),
        "old_leaning": (-0.25, -0.38),
        "same_lemma": (1.12, 0),
        "strength": (0.67, 0),
        "wrong_form": (-0.92, 0),
        "gain": (0, 0.28),
        "is_function_word": (0, -0.8),
        "leaning": (0, 1.44),
        "old_is_function_word": (0, 0.49),
        "reliance": (0, 0.7),
    },
    "negate": {
        "bias": (-0.07, -2.49),
        "fit": (0.25, 0),
        "is_never": (0.53, 0),
        "is_no": (-1.28, 0),
        "old_has_opposite": (0.61, 0),
        "old_leaning": (-0.52, -1.8),
        "reliance": (-0.15, 0.5),
        "is_less": (0, -0.58),
    },
    "insert": {
        "bias": (2.28, -5.15),
        "fit": (0.45, 0),
        "old_describes": (-0.34, 0),
        "old_is_function_word": (-1.03, 0.48),
        "reliance": (0.19, 0),
        "has_opposite": (0, 0.59),
        "is_function_word": (0, -0.5),
        "leaning": (0, 2.18),
        "strength": (0, 1.49),
    },
    "delete": {
        "bias": (-3.12, -1.65),
        "is_modifier": (0.93, -0.2),
        "is_negation": (1.08, 0.83),
        "old_describes": (1.47, 0),
        "old_has_opposite": (0.61, 0.32),
        "old_leaning": (-0.55, 0),
        "reliance": (-0.4, 0.7),
        "old_is_name": (0, -0.5),
    },
}
# In the log-odds that a flip reads well and changes the meaning.
MERIT = {
    "probability": 1.03,
    "certainty": 2.51,
    "added_loss": -0.73,
    "jolt": -0.13,
    "oddness": -0.41,
}
