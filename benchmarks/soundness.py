"""How many of a recipe's flips are sound: run it, draw a blind sample, and count the verdicts.

    python benchmarks/soundness.py run DATA sst2-sentences --rows 500:560 --save ONE
    python benchmarks/soundness.py draw sst2-sentences ONE OTHER > sheet.txt
    python benchmarks/soundness.py record sst2-sentences ONE OTHER --unsound 3 17 18
    python benchmarks/soundness.py count

`draw` mixes the flips of the folders, which are named for their versions, and hides their source.
`record` takes the sheet's numbers and stores each verdict, with its row and edits, in VERDICTS.

The rubric. A result is sound if all of this holds, as far as it held of the original:
1. It is grammatical. Spacing and case do not count, and a fragment may stay one.
2. It makes sense: someone could have meant it.
3. It has the new label, and no part of it contradicts that. A concession is no contradiction.
4. A rude comment that is made civil keeps its point.
"""

from __future__ import annotations

import argparse
import json
import random
import time
from collections import Counter, defaultdict
from pathlib import Path

import psutil
from judges import TaskJudge
from recipe_run import measure, saved
from tasks import TASKS
from written_tasks import WRITTEN

from textattack_cf import Explanation, read_records
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job
from textattack_cf.transformations.prompts import few_shot

VERDICTS = Path(__file__).with_name("soundness_verdicts.jsonl")
SAMPLE, REVIEWS = 50, 20


def run(args: argparse.Namespace) -> None:
    task, path = (TASKS | WRITTEN)[args.task], args.save / f"{args.task}.jsonl"
    source, rows = ModelSource(task.classifier(args.data)), task.rows(args.data, args.rows)
    options, seconds = task.options_for(args.recipe, args.data), 0.0
    path.unlink(missing_ok=True)
    if args.general_prompt:
        few_shot.PAIR = few_shot.TOPIC = few_shot.FOREIGN = few_shot.REMOVAL = few_shot.GENERAL
    for target in task.targets:
        explainer = Explainer(Job.create(source, args.recipe, target=target, **options))
        started = time.process_time()
        found = (result for result in explainer.explain_all(rows) if result.status != "skipped")
        list(saved(found, path))
        seconds += time.process_time() - started
    figures = {"processor_seconds": round(seconds), **explainer.usage()}
    figures["resident_gigabytes"] = psutil.Process().memory_info().rss / 1e9
    judge = (
        TaskJudge(task, args.data, explainer.label_names()) if task.judge and args.judge else None
    )
    print(json.dumps(figures | measure(list(read_records(path)), judge)))


def drawn(task: str, folders: list[Path]) -> list[tuple[str, Explanation]]:
    sample = []
    for folder in folders:
        flips = [r for r in read_records(folder / f"{task}.jsonl") if r.flipped]
        size = min(len(flips), REVIEWS if task.startswith("imdb") else SAMPLE)
        sample += [(folder.name, flip) for flip in random.Random(0).sample(flips, size)]
    random.Random(1).shuffle(sample)
    return sample


def draw(args: argparse.Namespace) -> None:
    for number, (_, flip) in enumerate(drawn(args.task, args.folders)):
        print(f"{number}. Was {flip.original_label}: {' / '.join(flip.original.values())}")
        print(f"   Now {flip.counterfactual_label}: {' / '.join(flip.counterfactual.values())}")


def record(args: argparse.Namespace) -> None:
    stored = map(json.loads, VERDICTS.read_text().splitlines()) if VERDICTS.exists() else ()
    verdicts = [verdict for verdict in stored if verdict["task"] != args.task]
    for number, (version, flip) in enumerate(drawn(args.task, args.folders)):
        where = {"task": args.task, "version": version, "row": flip.row}
        what = {"label": flip.counterfactual_label, "edits": flip.edits}
        verdicts.append(where | {"model_labelled_sound": number not in args.unsound} | what)
    VERDICTS.write_text("".join(json.dumps(one, ensure_ascii=False) + "\n" for one in verdicts))


def count(_: argparse.Namespace) -> None:
    tallies: dict[tuple[str, str], Counter[bool]] = defaultdict(Counter)
    for verdict in map(json.loads, VERDICTS.read_text().splitlines()):
        tallies[verdict["task"], verdict["version"]][verdict["model_labelled_sound"]] += 1
    for (task, version), tally in sorted(tallies.items()):
        print(f"{task}, {version}: {tally[True]} of {tally.total()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command in (run, draw, record, count):
        own = commands.add_parser(command.__name__)
        own.set_defaults(command=command)
        if command is run:
            own.add_argument("data", type=Path)
            own.add_argument("task", choices=TASKS | WRITTEN)
            own.add_argument("--rows", default="held-out")
            own.add_argument("--recipe", default="contrast-flip", help="with any ^option=value")
            own.add_argument("--general-prompt", action="store_true", help="use no special one")
            own.add_argument("--judge", action="store_true", help="measure agreement too")
            own.add_argument("--save", type=Path, required=True)
        elif command is not count:
            own.add_argument("task")
            own.add_argument("folders", type=Path, nargs="+")
        if command is record:
            own.add_argument("--unsound", type=int, nargs="*", default=[])
    args = parser.parse_args()
    args.command(args)


if __name__ == "__main__":
    main()
