"""Tasks whose rows are model-written for this project. They have no judge."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from other_languages import TEXTS, two_classes
from tasks import Task, records

from textattack_cf.inputs.rows import Row

RUDE = """
Your patch is garbage and it broke the build again.
Only an idiot would store passwords in plain text.
Shut up and read the manual before you ask.
This article is a load of crap with no sources.
You moron, the meeting was on Tuesday.
Stop reverting my edits, you pathetic little troll.
What a stupid idea, the bridge will never carry that load.
Get your damn dog off my lawn.
The referee is a clueless fool who missed two fouls.
Nobody cares about your dumb holiday photos.
Are you too stupid to count? The total is 40.
This app sucks and it crashes whenever I log in.
Fix the damn heating, you useless clowns.
Your essay is idiotic and the second half repeats the first.
The mayor is a lying jerk who never built the school.
Quit whining, loser, and send me the report.
Who is the imbecile that parked across two spaces?
I am sick of your bullshit excuses for being late.
You write like a brainless twit, and the dates are wrong.
Piss off with your adverts, this is a cooking forum.
"""


@dataclass(frozen=True)
class WrittenTask(Task):
    lines: str = ""

    def rows(self, data: Path, which: str = "held-out") -> list[Row]:
        texts = [line for line in self.lines.splitlines() if line]
        if self.name == "comments":
            texts += [row["text"] for row in records(data, self.name) if row["label"] != "civil"]
        return [Row(index, {"text": text}, None) for index, text in enumerate(texts)]

    def classifier(self, data: Path) -> Any:
        return self.model if isinstance(self.model, str) else self.model()


WRITTEN = {
    task.name: task
    for task in (
        WrittenTask("comments", ":", ":", "unitary/toxic-bert", "", targets=("toxic",), lines=RUDE),
        WrittenTask("german-spanish", ":", ":", two_classes, "", lines="".join(TEXTS.values())),
    )
}
