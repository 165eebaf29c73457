"""What retraining on `augment`'s repairs does for a TF-IDF model.

python benchmarks/repair_gain.py DATA
"""

import argparse
import tempfile
from pathlib import Path

import plants

from textattack_cf import audit, augment
from textattack_cf.auditing.replay import replay


def accuracy(model, rows):
    return model.score(*([row[key] for row in rows] for key in ("text", "label")))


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as folder, plants.remembering():
        repairs(parser.parse_args().data, Path(folder))


if __name__ == "__main__":
    main()
