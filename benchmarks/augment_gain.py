"""What retraining on `augment`'s rows does for a TF-IDF model.

python benchmarks/augment_gain.py DATA contrasts|repairs [--keep FOLDER]
"""

import argparse
import tempfile
import time
from pathlib import Path

import plants
import tasks

from textattack_cf import augment
from textattack_cf.auditing.checks import findings_without_search, shortcut, unsearched
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.readers.loading import load_reader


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


def repairs(data, folder, chosen=(0, 8, 14)):
    """`chosen` are plants, by default one of each task."""
    for at in chosen:
        plant = plants.HELD_OUT[at]
        training, rows = plants.split(plant.task, data)
        training, audited = plant.into(training), plants.as_rows(plant.into(rows, 1))
        model = plants.trained(plant.task, training)
        classifier = ModelSource(model).load()
        reader = load_reader(None, classifier.label_names)
        found = findings_without_search(classifier, audited, reader, ["shortcut"])
        finding = next((each for each in found if plant.named_by(each.terms)), None)
        if finding is None:
            print(f"{plant.task}, {plant.texts[0]}: not found")
            continue
        new = augment(plants.as_rows(training), folder / f"{at}.csv", model=model, only="repairs")
        repaired = plants.trained(plant.task, training + new.to_dict("records"))
        subject = unsearched(ModelSource(repaired).load(), audited, None)
        rate, remains = shortcut.retest(finding, subject)
        print(
            f"{plant.task}, {plant.texts[0]}: {len(new)} new rows; rate {finding.rate} to {rate}"
            f"{', still present' * remains}; accuracy on clean rows {accuracy(model, rows):.3f} "
            f"to {accuracy(repaired, rows):.3f}",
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
