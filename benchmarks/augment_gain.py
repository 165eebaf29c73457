"""What retraining on `augment`'s rows does for a TF-IDF model.

python benchmarks/augment_gain.py DATA contrasts|repairs [--keep FOLDER]
"""

import argparse
import tempfile
import time
from pathlib import Path

import plants
import tasks

from textattack_cf import audit, augment
from textattack_cf.auditing.replay import replay


def accuracy(model, rows, prefix=""):
    return model.score(*([row[prefix + key] for row in rows] for key in ("text", "label")))


def contrasts(data, folder):
    records = tasks.records(data, "imdb-revised")
    training, development = records[:200], records[600:]
    human = [{key: row[f"revised_{key}"] for key in ("text", "label")} for row in training]
    started = time.process_time()
    new = augment(plants.as_rows(training), folder / "contrasts.csv").to_dict("records")
    print(f"{len(new)} new rows, {(time.process_time() - started) / len(training):.1f} s a review")
    for title, more in {"alone": [], "with augment's": new, "with the crowd's": human}.items():
        model = plants.trained("reviews", training + more)
        scores = (f"{accuracy(model, development, prefix):.3f}" for prefix in ("", "revised_"))
        print(f"{title}: original / revised", " / ".join(scores), flush=True)


def repairs(data, folder):
    """Each follows the first finding's own advice. Its rate is on rows never trained on."""
    flaws = [
        *(("shortcut", plants.HELD_OUT[at].task, plants.HELD_OUT[at]) for at in (0, 8, 14)),
        ("shortcut", "sms", None),
        *(("identity", plant.task, plant) for plant in plants.NAME_BIASES),
        *(("paraphrase", task, None) for task in ("questions", "banking77")),
        ("missed_change", "reviews", None),
    ]
    for at, (kind, task, plant) in enumerate(flaws):
        training, rows = plants.split(task, data)
        training, audited = (
            (plant.into(training), plant.into(rows, 1)) if plant else (training, rows)
        )
        model, known, stored = (
            plants.trained(task, training),
            plants.as_rows(training),
            folder / f"{at}",
        )
        found = audit(
            model, plants.as_rows(audited), stored, train=known, checks=kind, search_rows=0
        )
        if not found.findings:
            print(f"{task}: no {kind} finding")
            continue
        new = augment(known, folder / f"{at}.csv", audit=stored, findings=1, only="repairs")
        pairs = {"tfidfvectorizer__ngram_range": (1, 2)} if kind == "missed_change" else {}
        repaired = plants.trained(task, training + new.to_dict("records"), **pairs)
        now = replay(repaired, stored, folder / "replay", overwrite=True).findings[0]
        print(
            f"{task}: {now.title} {len(new):,} new rows for {len(training):,}. {now.evidence} "
            f"Clean accuracy {accuracy(model, rows):.3f} to {accuracy(repaired, rows):.3f}",
            flush=True,
        )


def main():
    parts = {part.__name__: part for part in (contrasts, repairs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the new rows, to resume")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, plants.remembering():
        parts[args.part](args.data, args.keep or Path(folder))


if __name__ == "__main__":
    main()
