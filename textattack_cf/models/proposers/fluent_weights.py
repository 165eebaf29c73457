"""The weights of fluent-flip, as benchmarks/fit_fluent.py wrote them."""

# For each feature: its weight in the log-odds that an edit reads well, and that it helps.
EDITS: dict[str, dict[str, tuple[float, float]]] = {
    "swap": {
        "bias": (2.64, -0.38),
        "fit": (0.49, -0.04),
        "gain": (0.07, 0),
        "in_other_field": (-1.34, 0),
        "is_opposite": (1.38, 0),
        "kinship": (-1.27, 0),
        "old_describes": (1.04, 0),
        "same_lemma": (1.14, 0),
        "old_leaning": (0, -0.53),
        "reliance": (0, 0.57),
    },
    "negate": {
        "bias": (0.13, -1.01),
        "fit": (0.22, 0),
        "is_hardly": (0.9, 0.54),
        "is_no": (-0.89, 0),
        "old_has_opposite": (0.55, 0),
        "is_not": (0, 0.35),
        "old_leaning": (0, -0.59),
        "reliance": (0, 0.51),
    },
    "insert": {
        "bias": (3.46, -2.62),
        "fit": (0.59, -0.14),
        "old_describes": (-0.39, 0),
        "old_has_opposite": (-0.65, 0),
        "old_is_function_word": (-0.87, 0.66),
        "old_is_name": (-0.73, 0),
        "reliance": (0.35, 0.06),
        "has_opposite": (0, 0.39),
        "strength": (0, 0.77),
    },
    "delete": {
        "bias": (-3.56, -0.94),
        "is_modifier": (1.2, 0),
        "is_negation": (1.77, 0),
        "old_describes": (2.18, 0),
        "old_has_opposite": (0.78, 0),
        "old_is_function_word": (0.86, 0),
        "old_leaning": (-0.47, -0.66),
        "reliance": (-0.26, 0.58),
    },
}
# In the log-odds that a flip reads well and changes the meaning.
MERIT = {"oddness": -1.5, "added_loss": -2.0, "jolt": -0.4, "probability": 2.0, "certainty": 3.0}
