"""A finished audit is a record: it is never lost, trusted when damaged, or silently replaced."""

import json
import resource
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from flawed import GOLD, NAMES, SIGNED, model

from textattack_cf import UsageError, audit, replay
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.cli import main


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "audit"


@pytest.fixture
def run(folder):
    def run(classifier=None, **options):
        defaults = {"labels": GOLD, "label_names": NAMES, "reader": model(), "search_rows": 0}
        defaults["checks"] = "identity"
        return audit(classifier or model(jamal=-6), SIGNED, folder, **defaults | options)

    return run


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "other",
    [
        lambda texts: np.full((len(texts), 2), np.nan),
        lambda texts: 0.5 + 0.98 * (model(jamal=-6)(texts) - 0.5),
        model(),  # It differs only on the finding's cases.
    ],
)
def test_another_models_answers_replace_an_audit_only_on_request(run, folder, other):
    run(thresholds={"min_accuracy": 0.5})
    before = files_in(folder)
    with pytest.raises(UsageError, match="`overwrite=True`"):
        run(other)
    assert files_in(folder) == before and not (folder / ".draft").exists()
    run(other, overwrite=True)
    assert files_in(folder).keys() == before.keys() and files_in(folder) != before


def test_a_noisy_model_is_still_the_same_model(run):
    rng = np.random.default_rng(0)

    def noisy(texts):
        return model()(texts)[:, 1] * rng.uniform(0.98, 1, len(texts))

    assert run(noisy).summary["accuracy"] == run(noisy).summary["accuracy"]


@contextmanager
def file_size_limit(size):
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("size", [4_000, 30_000])
def test_a_rewrite_that_cannot_finish_changes_nothing(run, folder, size, overwrite):
    run()
    before = files_in(folder)
    with pytest.raises((OSError, UsageError), match="too large"), file_size_limit(size):
        run(overwrite=overwrite)
    assert files_in(folder) == before
    run()
    assert files_in(folder) == before


def test_a_rewrite_that_is_killed_while_it_moves_its_files_is_completed(run, folder, monkeypatch):
    def killed(self, draft):
        draft.results.replace(self.results)
        raise KeyboardInterrupt

    run()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(AuditFolder, "_adopt", killed)
        run(model(great=1), overwrite=True)
    assert run(model(great=1)).findings == [] and not (folder / ".draft").exists()


def test_a_run_with_fewer_checks_keeps_the_findings_of_the_others(run):
    [finding] = run().findings
    assert run(checks="weak_class").findings == [finding]


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        (
            "results.jsonl",
            lambda text: "\n".join(text.splitlines()[:10]),
            "has 10 rows, and had 48",
        ),
        ("results.jsonl", lambda text: text.replace('"negative",', '"positive",'), "been changed"),
        ("summary.json", lambda text: json.dumps(json.loads(text) | {"findings": []}), "changed"),
        ("summary.json", lambda text: json.dumps(json.loads(text) | {"allow": ["a"]}), "changed"),
        ("summary.json", lambda text: text[:100], "cannot be read"),
    ],
)
def test_a_damaged_audit_is_refused(run, folder, tmp_path, name, damage, said):
    run()
    (folder / name).write_text(damage((folder / name).read_text()))
    with pytest.raises(UsageError, match=f"damaged.*{said}"):
        replay(model(), folder, tmp_path / "replay", label_names=NAMES)
    with pytest.raises(UsageError, match="`overwrite=True`"):
        run()
    assert run(overwrite=True).findings


def test_an_audit_that_git_gave_other_line_ends_is_not_damaged(run, folder, tmp_path):
    run()
    for name, content in files_in(folder).items():
        (folder / name).write_bytes(content.replace(b"\n", b"\r\n"))
    assert replay(model(), folder, tmp_path / "replay", label_names=NAMES).summary["rows"] == 48


@pytest.mark.parametrize("kind", ["audit", "replay"])
def test_a_failed_run_leaves_no_earlier_verdict(run, folder, tmp_path, kind):
    result = run(thresholds={"min_accuracy": 0.5})
    if kind == "replay":
        gates = {"label_names": NAMES, "no_worse": True, "tolerance": 0.1}
        result = replay(model(), folder, tmp_path / "replay", **gates)
    output = result.report.parent
    assert "PASSED" in result.report.read_text()
    source = ["--replay", str(folder)] if kind == "replay" else ["--input", "missing.csv"]
    assert main(["audit", *source, "--model-from-file", "no.py", "--output", str(output)]) == 2
    page, summary = result.report.read_text(), json.loads((output / "summary.json").read_text())
    assert "NO VERDICT" in page and "Passed<" not in page and "PASSED" not in page
    assert summary["passed"] is False and summary["findings"] == result.summary["findings"]
    assert replay(model(), folder, tmp_path / "later", label_names=NAMES).findings


def test_a_run_that_is_killed_leaves_no_earlier_verdict(run, folder):
    def watching(texts):
        seen.append((folder / "summary.json").read_text() + (folder / "report.html").read_text())
        return model(jamal=-6)(texts)

    seen, gates = [], {"thresholds": {"min_accuracy": 0.5}}
    run(**gates)
    assert run(watching, **gates).passed and not any("PASSED" in files for files in seen)


@pytest.mark.parametrize("code", ["raise SystemExit(0)", "def model(texts): raise SystemExit(1)"])
def test_only_a_verdict_exits_with_0_or_1(run, folder, tmp_path, code):
    run()
    (tmp_path / "model.py").write_text(code)
    files = f"--model-from-file {tmp_path / 'model.py'} --output {tmp_path / 'replay'}"
    assert main(f"audit --replay {folder} {files} --no-worse".split()) == 2
