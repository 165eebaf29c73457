import pytest

from textattack_cf import UsageError
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.inputs.objects import as_rows

TEXTS = ["Someone took my card", "My card was stolen", "Someone took my money", "Hello", "盗まれた"]
LABELS = ["lost", "LOST", "fraud", "lost", "lost"]


def test_the_nearest_rows_under_a_label():
    training = TrainingRows(as_rows(TEXTS, labels=LABELS), ["fraud", "lost"])
    found = training.nearest({"text": "someone TOOK my card!"}, "lost")
    assert [each.row for each in found] == [0, 1] and found[0].similarity == 1
    assert [each.row for each in training.nearest({"text": "my card"}, "fraud")] == [2]
    assert [each.row for each in training.nearest({"text": "カードが盗"}, "lost")] == [4]


def test_rows_without_the_models_labels_are_refused():
    with pytest.raises(UsageError, match="No row of `train=`"):
        TrainingRows(as_rows(TEXTS), ["fraud", "lost"])
