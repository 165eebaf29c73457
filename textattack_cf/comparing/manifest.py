"""What someone needs to repeat a comparison: versions, models, options and seed."""

from __future__ import annotations

import json
import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textattack_cf.cache import digest, write_atomically
from textattack_cf.comparing.run import Run
from textattack_cf.metrics.intervals import RESAMPLES

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

MANIFEST = "manifest.json"
_PACKAGES = ("textattack-cf", "textattack", "torch", "transformers", "numpy", "openai")


def build_manifest(
    runs: Sequence[Run],
    classifier: Classifier,
    *,
    model_name: str,
    source: str,
    protocol: str,
    seed: int,
    measures: Mapping[str, Any],
    earlier_usage: Mapping[str, Mapping[str, int]],
) -> dict[str, Any]:
    import torch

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
    return {
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "protocol": protocol,
        "seed": seed,
        "input": {"source": source, "rows": len(originals), "digest": digest(originals)},
        "classifier": {
            "name": model_name,
            "fingerprint": classifier.fingerprint,
            "label_names": list(classifier.label_names),
        },
        "recipes": recipes,
        "measures": {**measures, "bootstrap_resamples": RESAMPLES},
        "hub_revisions": _hub_revisions(_strings([model_name, recipes, measures])),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "machine": {
            "platform": platform.platform(),
            "device": torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu",
            "threads": torch.get_num_threads(),
        },
    }


def write_manifest(manifest: Mapping[str, Any], folder: Path) -> None:
    write_atomically(folder / MANIFEST, (json.dumps(manifest, indent=2) + "\n").encode())


def recorded_usage(folder: Path) -> dict[str, dict[str, int]]:
    """Chat usage by recipe in the folder's manifest. A rerun asks nothing, and must not lose it."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        recipes = json.loads((folder / MANIFEST).read_bytes())["recipes"]
        return {recipe["name"]: recipe["chat_usage"] for recipe in recipes}
    return {}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)


def _hub_revisions(names: Iterable[str]) -> dict[str, str]:
    """The commit of each name that is a downloaded hub model. Nothing is fetched."""
    from huggingface_hub import try_to_load_from_cache

    revisions = {}
    for name in dict.fromkeys(names):
        with suppress(ValueError, OSError):  # Most settings are not even valid hub ids.
            if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
                revisions[name] = Path(config).parent.name
    return revisions
