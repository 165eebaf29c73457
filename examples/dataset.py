"""For `textattack attack --dataset-from-file examples/dataset.py`, run from the clone."""

from textattack_cf import read_dataset

dataset = read_dataset("examples/reviews.csv", label_names=["negative", "positive"])
