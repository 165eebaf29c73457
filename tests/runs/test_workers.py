"""A real local Ray, on loopback."""

import importlib.util
import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from own_recipes import Opposites
from toys import Lexicon

from textattack_cf import UsageError, explain_all
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.runs import workers
from textattack_cf.runs.job import Job

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the extra `ray`")

TEXTS = [f"{start} {word}" for start in ("it is", "so") for word in ("bad", "great", "awful", "a")]


@pytest.fixture
def ray():
    """A cluster that was started before the driver had its settings."""
    ray = workers._import_ray(None)
    workers._connect(ray, None)
    yield ray
    ray.shutdown()


def test_two_workers_give_one_workers_results_though_one_is_killed(ray, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "TEXTATTACK_CF_NOTE"):
        monkeypatch.setenv(name, "the driver's")
    monkeypatch.chdir(tmp_path)
    driver = os.getpid()

    def model(texts):
        if os.getpid() != driver:
            cores = ray.get_runtime_context().get_assigned_resources().get("CPU", 0)
            sent = os.environ.get("OPENAI_API_KEY"), os.environ["TEXTATTACK_CF_NOTE"]
            with open("calls", "a") as calls:
                print(os.getpid(), cores > 0, *sent, file=calls)
            if "it is awful" in texts and not os.path.exists("killed"):
                os.mkdir("killed")
                os.kill(os.getpid(), signal.SIGKILL)
        return Lexicon()(texts)

    one, two = (
        [replace(result, seconds=0) for result in explain_all(TEXTS, model, Opposites, workers=n)]
        for n in (1, 2)
    )
    assert sum(result.flipped for result in one) == 6
    assert two == one
    callers = set((tmp_path / "calls").read_text().splitlines())
    assert len(callers) == 3  # two, and the one that replaced the dead
    assert all(line.endswith(" True None the driver's") for line in callers)


@pytest.mark.parametrize(
    ("model", "recipe", "keys"),
    [
        (Lexicon(), "fluent-flip", []),
        (Lexicon(), "contrast-flip", []),
        (Lexicon(), "contrast-flip^llm=gpt", ["OPENAI_API_KEY"]),
        (Lexicon(), "fluent-flip^reader=openai:gpt", ["OPENAI_API_KEY"]),
        ("openai:gpt", "fluent-flip", ["OPENAI_API_KEY"]),
        ("team/private", "fluent-flip", ["HF_TOKEN"]),
        (Lexicon(), "contrast-flip^llm=team/private", ["HF_TOKEN"]),
    ],
)
def test_workers_get_only_the_keys_that_the_job_needs(model, recipe, keys, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    for name in ("OPENAI_API_KEY", "HF_TOKEN"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    sent = workers.worker_environment(Job.create(ModelSource(model), recipe))
    assert [name for name, value in sent.items() if value == "secret"] == keys
    assert sent["HF_HUB_OFFLINE"] == "1"


@pytest.mark.parametrize(("cores", "count", "share"), [(8, 2, 1), (2, 3, 0.5), (2, 5, 0.33)])
def test_every_worker_reserves_something_and_all_fit(cores, count, share):
    assert workers._share_per_worker(cores, count) == share


def test_a_worker_reads_the_hubs_settings_only_once_it_has_the_drivers():
    program = "import sys, textattack_cf.runs.workers; sys.exit('huggingface_hub' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_model_that_cannot_travel_is_refused_before_ray_starts():
    model = Lexicon()
    model.lock = threading.Lock()
    with pytest.raises(UsageError, match="cannot be sent to workers"):
        explain_all(TEXTS, model, Opposites, workers=2)
