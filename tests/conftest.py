import logging
import os
import shutil
import traceback
from pathlib import Path

import pytest
from filelock import FileLock
from scripted_editor import EDITOR

import textattack_cf  # noqa: F401  (lets TextAttack import without NLTK data)

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
QNLI = "cross-encoder/qnli-distilroberta-base"
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One for all the processes of a run, so that what is slow to make is made once."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(shared_folder):
    """No test reads the user's caches or reaches the user's chat server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEXTATTACK_CF_CACHE", str(shared_folder / "shared-cache"))
        for name in [name for name in os.environ if name.startswith("OPENAI_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_large_editor():
    """The default editor is several GB. Any other local model is run for real."""
    from textattack_cf.models.chat import choice

    real = choice._local_backend
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            choice,
            "_local_backend",
            lambda n, how: EDITOR if n == choice.DEFAULT_LLM else real(n, how),
        )
        yield


@pytest.fixture(autouse=True)
def no_search_crashes():
    """An attack turns any exception into its row's error. One of our own making fails the test."""
    crashes, handler = [], logging.Handler()
    handler.emit = lambda record: record.exc_info and crashes.append(record.exc_info[1])
    logger = logging.getLogger("textattack_cf.recipes.attack")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    yield
    logger.removeHandler(handler)
    for error in crashes:
        files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
        is_a_toys = any(ROOT / "tests" in file.parents for file in files)
        if (
            isinstance(error, TypeError | AttributeError | LookupError | NameError)
            and not is_a_toys
        ):
            raise error


@pytest.fixture
def editor(monkeypatch, tmp_path):
    """The scripted editor, with no answers of earlier tests in its cache."""
    monkeypatch.setattr(EDITOR, "location", str(tmp_path))
    EDITOR.reset()
    yield EDITOR
    EDITOR.reset()


@pytest.fixture(scope="session")
def paper_files():
    """The paper's result files, which are not in this project: see docs/benchmarks.md."""
    if "TEXTATTACK_CF_DATA" not in os.environ:
        pytest.skip("set TEXTATTACK_CF_DATA to the benchmarks' data folder")
    return Path(os.environ["TEXTATTACK_CF_DATA"], "paper")


@pytest.fixture(scope="session")
def sst2():
    from textattack_cf.models.classifiers.loading import load_classifier

    return load_classifier(SST2)


@pytest.fixture(scope="session")
def qnli():
    from textattack_cf.models.classifiers.loading import load_classifier

    return load_classifier(QNLI)


@pytest.fixture(scope="session")
def tiny_classifier(tmp_path_factory):
    """The folder of a tiny BERT that has learnt `toys.Lexicon`."""
    from toys import save_tiny_bert

    labels = {0: "negative", 1: "positive"}
    return save_tiny_bert(tmp_path_factory.mktemp("models") / "classifier", id2label=labels)


@pytest.fixture(scope="session")
def tiny_masked_lm(tmp_path_factory):
    """The folder of an untrained masked LM with `tiny_classifier`'s vocabulary."""
    from toys import save_tiny_bert
    from transformers import BertForMaskedLM

    return save_tiny_bert(tmp_path_factory.mktemp("models") / "masked_lm", BertForMaskedLM)


@pytest.fixture(scope="session")
def generator(shared_folder):
    """The folder of a tiny GPT-2 that has learnt Polyjuice's prompt format."""
    from polyjuice_standin import train_tiny

    folder = shared_folder / "generator"
    with FileLock(shared_folder / "generator.lock"):
        if not folder.exists():
            folder.mkdir()
            train_tiny(folder)
    return str(folder)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def in_a_copy_of_stored(request, tmp_path, monkeypatch):
    """Work in a copy of the folder that the test's module names as `STORED`."""
    shutil.copytree(request.module.STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
