"""Whether an audit finds what plants.py has planted, and what it says of unaltered models.

    python benchmarks/audit_flaws.py DATA shortcuts|drift|slices|labels|unaltered [--tuning]

`labels` needs cleanlab. `slices` leaves out the checks that need a reader or
an entailment model, which rank after them at any severity.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import plants
import tasks

from textattack_cf import audit
from textattack_cf.auditing.checking import ranked, run_checks
from textattack_cf.models.classifiers.source import ModelSource

_WITHOUT_READER = "shortcut", "identity", "slice", "weak_class", "leak"
_DRAWS = 3  # One draw changes too few labels to tell a rate.


def findings(kinds, model, rows, training=()):
    return ranked(run_checks(kinds, plants.context_of(model, rows, training)))


def shortcuts(args):
    counts = Counter()
    for plant in plants.HELD_OUT:
        training, rows = plants.split(plant.task, args.data)
        training, rows = plant.into(training), plant.into(rows, 1)[:1000]
        model = plants.trained(plant.task, training, emoji=True)
        for way, known in {"with --train": training, "without": ()}.items():
            check = run_checks(["shortcut"], plants.context_of(model, rows, known))["shortcut"]
            is_listed = any(plant.named_by([entry["term"]]) for entry in check.details["reliance"])
            is_found = [plant.named_by(finding.terms) for finding in check.findings]
            others = [
                f.terms[0] for f, own in zip(check.findings, is_found, strict=True) if not own
            ]
            counts.update({(way, "listed"): is_listed, (way, "found"): any(is_found)})
            print(f"{plant.task}, {plant.texts[0]}, {way}: {is_listed=}, {is_found=}, {others=}")
    print(f"Of {len(plants.HELD_OUT)}: {dict(counts)}")


def drift(args):
    """How often it fires on random splits of one file, where there is none."""
    for task in plants.FILES:
        training, rows = plants.split(task, args.data)
        model, everything, fired = plants.trained(task, training), (training + rows)[:5000], 0
        for seed in range(20):
            mixed, cut = (
                random.Random(seed).sample(everything, len(everything)),
                len(everything) // 5,
            )
            fired += bool(findings(["drift"], model, mixed[:cut], mixed[cut:]))
        print(f"{task}: {fired} of 20", flush=True)


def slices(args):
    found_early = 0
    for plant in plants.SLICES:
        training, rows = plants.split(plant.task, args.data)
        training, inside = plant.into(training, rows)
        found = findings(_WITHOUT_READER, plants.trained(plant.task, training), rows, training)
        is_it = [f.kind == "slice" and 2 * len(inside & {*f.rows}) > len(f.rows) for f in found]
        found_early += any(is_it[:3])
        titles = [f"{at}. {f.title}" for at, f in enumerate(found, 1) if is_it[at - 1]]
        print(f"{plant}, {len(inside)} rows: {titles or [f.title for f in found]}", flush=True)
    print(f"Among the first three findings: {found_early} of {len(plants.SLICES)}")


def _answering_from_memory(name, rows):
    classifier = ModelSource(name).load(fast=False)
    texts = [row["text"] for row in rows]
    known = plants.remembered(name, lambda new: classifier.probabilities([{"": t} for t in new]))
    known(texts)
    names = [label.lower() for label in classifier.label_names]
    return lambda texts: [dict(zip(names, row.tolist(), strict=True)) for row in known(texts)]


def labels(args):
    from cleanlab.filter import find_label_issues

    sets = {"sst2-sentences": (None, [], tasks.records(args.data, "sst2-sentences"))}
    for task in ("sms", "questions", "banking77"):
        training, rows = plants.split(task, args.data)
        sets[task] = plants.trained(task, training), training, rows[:1000]
    totals = Counter()
    for title, (model, training, rows) in sets.items():
        model, counts = model or _answering_from_memory(tasks.SENTIMENT, rows), Counter()
        clean = sum(len(f.rows) for f in findings(["label_error"], model, rows, training))
        for seed in range(_DRAWS):
            given = plants.with_labels_flipped(
                [r["label"] for r in rows], 0.05, seed + 100 * args.tuning
            )
            noisy = [row | {"label": label} for row, label in zip(rows, given, strict=True)]
            context = plants.context_of(model, noisy, training)
            ours = {at for f in ranked(run_checks(["label_error"], context)) for at in f.rows}
            golds = [context.label_names.index(row.gold) for row in context.rows]
            issues = find_label_issues(golds, np.array([r.scores for r in context.rows]), n_jobs=1)
            theirs = {context.rows[at].row for at in np.flatnonzero(issues)}
            changed = {at for at, row in enumerate(rows) if row["label"] != given[at]}
            counts.update(changed=len(changed), ours=len(ours), cleanlab=len(theirs))
            counts.update(
                {"ours right": len(ours & changed), "cleanlab right": len(theirs & changed)}
            )
        totals += counts
        print(f"{title}: {_scores(counts)}; {clean} named with no label changed", flush=True)
    print(f"all: {_scores(totals)}")


def _scores(counts):
    def of(who):
        right, named = counts[f"{who} right"], counts[who]
        f1 = 2 * right / (named + counts["changed"])
        return f"{who} {right / max(named, 1):.2f} / {right / counts['changed']:.2f} / {f1:.2f}"

    return f"precision / recall / F1 {of('ours')}, {of('cleanlab')}"


def unaltered(args):
    """Read these, and compare them with audit_verdicts.csv."""
    for title in plants.FILES:
        training, rows = plants.split(title, args.data)
        model, training, rows = (
            plants.trained(title, training),
            plants.as_rows(training),
            rows[:1000],
        )
        with tempfile.TemporaryDirectory() as folder:
            result = audit(model, plants.as_rows(rows), folder, train=training, search_rows=0)
        print(f"\n{title}\n{result}", flush=True)


def main():
    parts = {part.__name__: part for part in (shortcuts, drift, slices, labels, unaltered)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--tuning", action="store_true", help="other draws of changed labels")
    args = parser.parse_args()
    with plants.remembering():
        for part in args.parts:
            parts[part](args)


if __name__ == "__main__":
    main()
