"""What training on `augment`'s contrasts does, beside the crowd's revisions of the same rows.

python benchmarks/contrast_gain.py DATA reviews|pairs FOLDER [--rows N]

FOLDER keeps the contrasts, so that the same command resumes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import plants
import tasks
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, set_seed

from textattack_cf import augment

PAIR = ["premise", "hypothesis"]
ENCODER, SEEDS, STEPS, BATCH = "distilbert/distilbert-base-uncased", 3, 60, 16


def reviews(data):
    """Originals and revisions. An original's index is that of each of its revisions."""
    table = pd.DataFrame(tasks.records(data, "imdb-revised"))
    table = pd.concat([table[600:], table[:600]], ignore_index=True)  # The held-out ones first.
    revised = table[["revised_text", "revised_label"]].set_axis(["text", "label"], axis=1)
    return table[["text", "label"]], revised


def pairs(data):
    table = pd.DataFrame(tasks.records(data, "snli-revised"))
    groups = table.groupby(PAIR, sort=False)
    # The file is sorted by label.
    table.index = np.random.default_rng(0).permutation(groups.ngroups)[groups.ngroup()]
    revised = table[PAIR].assign(label=table.revised_label)
    for field in PAIR:
        revised[field] = np.where(table.revised_field == field, table.revised_text, table[field])
    return table[[*PAIR, "label"]].drop_duplicates(), revised


def bag_of_words(training, tests):
    """On few rows, one more of a class would otherwise decide most predictions."""
    weights = {"logisticregression__class_weight": "balanced"}
    model = plants.trained("reviews", training.to_dict("records"), **weights)
    return [model.score(test.text, test.label) for test in tests]


def fine_tuned(training, tests):
    """The mean over seeds. The number of steps is the same whatever the number of rows."""
    return np.mean([_fine_tuned(training, tests, seed) for seed in range(SEEDS)], axis=0)


def _fine_tuned(training, tests, seed):
    set_seed(seed)
    names, tokenizer = sorted(set(training.label)), AutoTokenizer.from_pretrained(ENCODER)
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=len(names))
    model.distilbert.embeddings.requires_grad_(False)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=5e-5)

    def answer(rows):
        inputs = tokenizer(*(list(rows[f]) for f in PAIR), padding=True, return_tensors="pt")
        labels = torch.tensor([names.index(label) for label in rows.label])
        return model(**inputs, labels=labels), labels

    for _ in range(STEPS):
        answer(training.sample(BATCH))[0].loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.eval()
    with torch.inference_mode():
        answers = map(answer, tests)
        return [(out.logits.argmax(1) == labels).float().mean().item() for out, labels in answers]


def main():
    parts = {"reviews": (reviews, bag_of_words, 244), "pairs": (pairs, fine_tuned, 100)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=100, help="how many to train on")
    args = parser.parse_args()
    read, score, tested_from = parts[args.part]
    tables = read(args.data)
    training, crowd = (table[table.index < min(args.rows, tested_from)] for table in tables)
    tests = [table[table.index >= tested_from] for table in tables]
    columns = list(training.columns)
    output = args.folder / f"{args.part}.csv"
    ours = augment(training, output, text_column=columns[:-1], label_column="label")[columns]
    one_each = crowd.groupby(level=0).sample(random_state=0)
    additions = {"nothing": None, "augment's contrasts": ours, "a revision of each row": one_each}
    for title, more in additions.items():
        rows = pd.concat([training, more])
        original, revised = score(rows, tests)
        print(f"{len(rows)} rows, with {title}: {original:.3f} original, {revised:.3f} revised")


if __name__ == "__main__":
    main()
