"""A replay's time, over that of loading the model and predicting the same texts without us.

python benchmarks/replay_speed.py DATA

Each side runs in a new process, so both pay for their imports.
"""

import argparse
import json
import pickle
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import plants
import tasks

from textattack_cf import audit

_LOAD = {
    "DistilBERT": f"import transformers; model = transformers.pipeline(model='{tasks.SENTIMENT}')",
    "TF-IDF": "import pickle; model = pickle.load(open('model.pickle', 'rb'))",
}
_PREDICT = {"DistilBERT": "model(texts)", "TF-IDF": "model.predict_proba(texts)"}


def processor_seconds(folder: Path, *arguments: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(name: str, model: object, rows: list[dict[str, str]], folder: Path) -> None:
    options = {"checks": "blind_spot,slice,weak_class,paraphrase", "search_rows": 0}
    findings = audit(model, plants.as_rows(rows), folder / name, **options).findings
    cases = (case.counterfactual for finding in findings for case in finding.examples)
    texts = [row["text"] for row in [*rows, *filter(None, cases)]]
    (folder / "texts.json").write_text(json.dumps(texts))
    (folder / "model.py").write_text(_LOAD[name])
    script = f"{_LOAD[name]}; import json; texts = json.load(open('texts.json')); {_PREDICT[name]}"
    alone = processor_seconds(folder, "-c", script)
    flags = f"--replay {name} --output replay --overwrite --model-from-file model.py --no-worse"
    replayed = processor_seconds(folder, "-m", "textattack_cf", "audit", *flags.split())
    print(f"{name}: {replayed:.1f} s over {alone:.1f} s is {replayed / alone:.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    training, messages = plants.split("sms", data)
    spam_filter = plants.trained("sms", training)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("model.pickle").write_bytes(pickle.dumps(spam_filter))
        measure("TF-IDF", spam_filter, messages[:1000], folder)
        measure("DistilBERT", tasks.SENTIMENT, tasks.records(data, "sst2-sentences"), folder)


if __name__ == "__main__":
    main()
