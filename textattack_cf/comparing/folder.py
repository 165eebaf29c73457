"""Writing a comparison's folder: the report, its tables and figure, and the manifest.

The manifest records what is needed to repeat the comparison: versions, models, options and seed.
"""

from __future__ import annotations

import base64
import csv
import json
import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from textattack_cf.cache import digest, write_atomically
from textattack_cf.comparing.comparison import Comparison
from textattack_cf.metrics.intervals import RESAMPLES
from textattack_cf.records import Explanation
from textattack_cf.report.page import write_page
from textattack_cf.report.tables import spreadsheet_safe

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

REPORT_FILES = ("report.html", "manifest.json", "table.md", "table.csv", "differences.csv")
"""The text files that every run replaces. None of them may be the input."""
# The packages whose versions the manifest records.
_PACKAGES = ("textattack-cf", "textattack", "torch", "transformers", "numpy", "openai")


class RecipeRun(NamedTuple):
    """One recipe's finished run: its file, the results in it, and its chat calls and tokens."""

    name: str
    path: Path
    results: list[Explanation]
    usage: Mapping[str, int]


def write_report(comparison: Comparison, manifest: Mapping[str, Any], folder: Path) -> Path:
    """Write the tables, the figure and the HTML page into `folder`. Returns the page's path."""
    from textattack_cf.comparing.figure import figure_bytes  # It imports matplotlib.

    tables = [comparison.headline_table(), comparison.measures_table()]
    if comparison.differences:
        tables.append(comparison.differences_table())
    markdown = "\n".join(table.as_markdown() for table in tables)
    (folder / "table.md").write_text(markdown, encoding="utf-8")
    _write_csv(folder / "table.csv", *comparison.unformatted_table())
    header = ["first", "second", "measure", "difference", "low", "high", "rows"]
    differences = ([d.first, d.second, d.measure, *d.estimate] for d in comparison.differences)
    _write_csv(folder / "differences.csv", header, differences)
    picture = figure_bytes(comparison, "png")
    (folder / "figure.png").write_bytes(picture)
    (folder / "figure.pdf").write_bytes(figure_bytes(comparison, "pdf"))
    write_page(
        "compare.html",
        folder / "report.html",
        comparison=comparison,
        tables=tables,
        picture=base64.b64encode(picture).decode(),
        rows=zip(*(method.results for method in comparison.methods), strict=True),
        manifest=manifest,
        manifest_text=json.dumps(manifest, indent=2, ensure_ascii=False),
    )
    return folder / "report.html"


def _write_csv(path: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        for row in (header, *rows):
            writer.writerow(spreadsheet_safe(c) if isinstance(c, str) else c for c in row)


def write_manifest(
    folder: Path,
    runs: Sequence[RecipeRun],
    classifier: Classifier,
    *,
    model_name: str,
    input_name: str,
    protocol: str,
    seed: int,
    measures: Mapping[str, Any],
    overwrite: bool,
) -> dict[str, Any]:
    """Write manifest.json, and return its content.

    `measures` names the models that measure the results. Unless `overwrite` is set, chat usage is
    added to that in the folder's earlier manifest, since a resumed run does not repeat those calls.
    """
    import torch

    earlier_usage = {} if overwrite else _recorded_usage(folder)
    originals = [result.original for result in runs[0].results]
    recipes = [
        {
            "name": run.name,
            "file": run.path.name,
            "settings": run.results[0].settings,
            "chat_usage": dict(Counter(run.usage) + Counter(earlier_usage.get(run.name, {}))),
        }
        for run in runs
    ]
    manifest = {
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "protocol": protocol,
        "seed": seed,
        "input": {"source": input_name, "rows": len(originals), "digest": digest(originals)},
        "classifier": {
            "name": model_name,
            "fingerprint": classifier.fingerprint,
            "label_names": list(classifier.label_names),
        },
        "recipes": recipes,
        "measures": {**measures, "bootstrap_resamples": RESAMPLES},
        "hub_revisions": _hub_revisions(_strings_in([model_name, recipes, measures])),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "machine": {
            "platform": platform.platform(),
            "device": torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu",
            "threads": torch.get_num_threads(),
        },
    }
    write_atomically(folder / "manifest.json", (json.dumps(manifest, indent=2) + "\n").encode())
    return manifest


def _recorded_usage(folder: Path) -> dict[str, dict[str, int]]:
    """Return each recipe's chat usage from the folder's manifest, if it has a readable one."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        recipes = json.loads((folder / "manifest.json").read_bytes())["recipes"]
        return {recipe["name"]: recipe["chat_usage"] for recipe in recipes}
    return {}


def _strings_in(value: object) -> Iterator[str]:
    """Yield every string among nested lists and the values of nested dicts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _strings_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings_in(item)


def _hub_revisions(names: Iterable[str]) -> dict[str, str]:
    """Return the commit of each name that is a downloaded hub model. Nothing is fetched."""
    from huggingface_hub import try_to_load_from_cache

    revisions = {}
    for name in dict.fromkeys(names):
        with suppress(ValueError, OSError):  # Most of the names are not valid hub ids.
            if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
                revisions[name] = Path(config).parent.name
    return revisions
