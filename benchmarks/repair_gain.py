"""What the repairs that `augment` tries and writes do on rows that took no part in the choice.

python benchmarks/repair_gain.py DATA
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import plants

from textattack_cf import audit, augment
from textattack_cf.auditing.checks import CHECKS


def accuracy(model, rows):
    return model.score(*([row[key] for row in rows] for key in ("text", "label")))


def held_out_rate(finding, model, rows):
    """The finding's own test, on other rows than those that it was found in."""
    finding = replace(finding, details=finding.details | {"trials": None})
    return CHECKS[finding.kind].retest(finding, plants.context_of(model, rows)).rate


def repairs(data, folder):
    """Half of the test rows are audited and choose the repairs. The other half judges them."""
    flaws = [
        *(("shortcut", plants.HELD_OUT[at]) for at in (0, 6, 8, 12, 18, 24, 27)),
        *(("identity", plant) for plant in plants.NAME_BIASES),
        *(("shortcut,paraphrase", task) for task in ("sms", "questions", "banking77")),
    ]
    for at, (kinds, plant) in enumerate(flaws):
        task = getattr(plant, "task", plant)
        training, rows = plants.split(task, data)
        if plant is not task:
            training, rows = plant.into(training), plant.into(rows, 1)
        audited, held_out = rows[::2], rows[1::2]
        model, known = plants.trained(task, training), pd.DataFrame(training)
        options = {"train": known, "checks": kinds, "search_rows": 0}
        options["forbid"] = plant.texts if kinds == "shortcut" else ()
        found = audit(model, plants.as_rows(audited), folder / f"{at}", **options).findings
        new = augment(known, audit=folder / f"{at}", model=model, only="repairs")
        repaired = plants.trained(task, training + new[["text", "label"]].to_dict("records"))
        clean = plants.split(task, data)[1][1::2]
        for trial in new.attrs["repairs"]:
            print(f"{task}: {trial['title']} {trial['rows']:,} rows. {trial['reason'] or ''}")
            if trial["written"]:
                finding = next(finding for finding in found if finding.id == trial["id"])
                rates = (held_out_rate(finding, each, held_out) for each in (model, repaired))
                print("  held-out rate {} to {}".format(*rates))
        for title, judged in {"held-out": held_out, "with no plant": clean}.items():
            before, after = accuracy(model, judged), accuracy(repaired, judged)
            print(f"  {task} {title}, {len(judged)} rows: {before:.3f} to {after:.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as folder, plants.remembering():
        repairs(parser.parse_args().data, Path(folder))


if __name__ == "__main__":
    main()
