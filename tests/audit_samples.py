"""A small audit whose figures can be worked out on paper."""

from textattack_cf.auditing.figures import SearchCase
from textattack_cf.records import Explanation
from textattack_cf.text.edits import diff


def scores(label, probability, labels=("neg", "pos", "mixed")):
    return dict.fromkeys(labels, (1 - probability) / 2) | {label: probability}


def flip(row, before, after, labels=("neg", "pos"), gold=None, sure=0.8):
    before, after = ({"text": t} if isinstance(t, str) else t for t in (before, after))
    return Explanation(
        row=row,
        status="flipped",
        original=before,
        counterfactual=after,
        edits=list(diff(before, after)),
        original_label=labels[0],
        counterfactual_label=labels[1],
        original_probabilities=scores(labels[0], sure),
        counterfactual_probabilities=scores(labels[1], sure),
        gold_label=gold,
    )


def sample_cases():
    stuck = Explanation(
        row=4,
        status="not_flipped",
        reason="out of edits",
        original={"text": "dull dull dull"},
        counterfactual={"text": "dull dull attempt"},
        edits=list(diff({"text": "dull dull dull"}, {"text": "dull dull attempt"})),
        original_label="neg",
        original_probabilities=scores("neg", 0.9),
        gold_label="other",
    )
    aimed = SearchCase(flip(3, "Fine, I guess", "Poor, I guess", ("pos", "neg"))).flips[0]
    return [
        SearchCase(
            flip(0, "A dull and slow film", "A fun and brisk film", gold="neg"), judge_label="pos"
        ),
        SearchCase(flip(1, "Dull plot", "Fun plot", gold="pos", sure=0.99), judge_label="pos"),
        SearchCase(flip(2, "It is a dull one", "It is an arid one", gold="neg"), judge_label="neg"),
        SearchCase(
            flip(3, "Fine, I guess", "Odd, I guess", ("pos", "mixed"), "neg"), aimed, "mixed"
        ),
        SearchCase(stuck),
        SearchCase(Explanation(row=5, status="skipped", reason="empty", original={"text": ""})),
        SearchCase(
            Explanation(row=6, status="error", reason="model raised", original={"text": "boom"})
        ),
    ]
