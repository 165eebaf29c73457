"""Whether the audit's checks find what plants.py has planted, and nothing where it has not.

    python benchmarks/audit_flaws.py DATA shortcuts|names|labels [--tuning] [--search]

Shortcuts are ranked before any other kind, so each part runs only its own check. That follows the
audit's search only with --search, which adds suspects from the flips and takes far longer.
"""

import argparse
import tempfile
from pathlib import Path

import plants
import tasks

from textattack_cf import audit
from textattack_cf.auditing.checks import findings_without_search
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.readers.loading import load_reader

_DRAWS = 5  # One draw flips too few labels to tell a rate.


def findings(model, examples, kind, args):
    if args.search:
        with tempfile.TemporaryDirectory() as folder:
            return audit(model, plants.as_rows(examples), folder, checks=kind).findings
    classifier = ModelSource(model).load()
    reader = load_reader(None, classifier.label_names)
    return findings_without_search(classifier, plants.as_rows(examples), reader, [kind])


def with_and_without(plant, kind, args):
    """On the same flawed rows, for a model that learnt the flaw and for one that did not."""
    training, rows = plants.split(plant.task, args.data, args.tuning)
    models = (plants.trained(plant.task, each) for each in (plant.into(training), training))
    return [findings(model, plant.into(rows, 1), kind, args) for model in models]


def shortcuts(args):
    places, false_alarms, chosen = [], 0, plants.TUNING if args.tuning else plants.HELD_OUT
    for plant in chosen:
        flawed, clean = with_and_without(plant, "shortcut", args)
        places += [at for at, found in enumerate(flawed) if plant.named_by(found.terms)][:1]
        false_alarms += any(plant.named_by(found.terms) for found in clean)
        terms = [[found.terms[0] for found in each] for each in (flawed, clean)]
        print(f"{plant.task}, {plant.texts[0]}: {terms[0]}; without it: {terms[1]}", flush=True)
    print(
        f"Of {len(chosen)} plants, {sum(at < 3 for at in places)} are in the first three findings "
        f"and {places.count(0)} first. {false_alarms} are reported without having been learnt."
    )
    for task in dict.fromkeys(plant.task for plant in chosen):
        training, rows = plants.split(task, args.data, args.tuning)
        found = findings(plants.trained(task, training), rows, "shortcut", args)
        print(f"{task}, a clean model on clean rows: {[each.terms[0] for each in found]}")


def names(args):
    for plant in plants.NAME_BIASES[:1] if args.tuning else plants.NAME_BIASES[1:]:
        flawed, clean = with_and_without(plant, "identity", args)
        print(f"{plant.task}, {', '.join(plant.texts)}")
        for title, found in (("with the bias", flawed), ("without it", clean)):
            print(f"  {title}: {[each.title for each in found]}", flush=True)


def labels(args):
    reviews, short = plants.split("reviews", args.data, args.tuning)
    sentences = tasks.records(args.data, "sst2-sentences")[:500] if args.tuning else None
    sets = {
        "DistilBERT, sentences": (
            tasks.SENTIMENT,
            sentences or tasks.records(args.data, "sst2-sentences")[500:],
        ),
        "TF-IDF, reviews": (plants.trained("reviews", reviews), short),
    }
    for title, (model, rows) in sets.items():
        wrong, cited = set(), set()
        for seed in range(_DRAWS):
            given = plants.with_labels_flipped([row["label"] for row in rows], 0.05, seed)
            wrong |= {(seed, at) for at, row in enumerate(rows) if row["label"] != given[at]}
            noisy = [row | {"label": label} for row, label in zip(rows, given, strict=True)]
            found = findings(model, noisy, "label_error", args)
            cited |= {(seed, at) for finding in found for at in finding.rows}
        print(f"{title}: {len(cited & wrong)} of {len(wrong)} found, among {len(cited)} reported")


def main():
    parts = {part.__name__: part for part in (shortcuts, names, labels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--search", action="store_true")
    args = parser.parse_args()
    with plants.remembering():
        for part in args.parts:
            parts[part](args)


if __name__ == "__main__":
    main()
