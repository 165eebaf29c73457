import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from textattack_cf import UsageError
from textattack_cf.app.decisions import Decision, Decisions, training_rows
from textattack_cf.app.workbench import Workbench
from textattack_cf.cli import main
from textattack_cf.models.classifiers.source import ModelSource


def exported(decisions):
    rows = training_rows(decisions.read().values(), ["text", "text_pair"], "label", {"good": "1"})
    return [list(row.values()) for row in rows]


def test_the_last_decision_on_a_result_counts_and_a_torn_line_loses_no_other(tmp_path):
    decisions = Decisions(tmp_path / "decisions.jsonl")
    first = Decision("x", {"text": "a"}, {"text": "b"}, "bad", 4, accepted=True, revision="1")
    decisions.add(first)
    decisions.add(Decision("y", {"text": "a"}, {"text": "c"}, "good", accepted=True))
    with decisions.path.open("a") as file:
        file.write('{"row": "torn')
    for _ in range(2):  # The answer to the first was lost.
        decisions.add(replace(first, accepted=False, revision="2"), replaces=["1"])
    with pytest.raises(UsageError, match="Another tab"):
        decisions.add(first)  # It was held up on its way.
    assert exported(Decisions(decisions.path)) == [["c", "1", None]]
    decisions.add(Decision("z", {"text": "a", "p": "b"}, {"text": "a", "p": "d"}, "bad", 0, True))
    assert exported(decisions) == [["c", "", "1", None], ["a", "d", "bad", 0]]


def test_two_servers_share_a_file(tmp_path):
    def decide(number):
        decision = Decision(str(number), {"text": "a"}, {"text": "b"}, "bad")
        Decisions(tmp_path / "decisions.jsonl").add(decision)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(decide, range(20)))
    assert len(Decisions(tmp_path / "decisions.jsonl").read()) == 20


@pytest.mark.parametrize("form", ["{}\n\n", "{}", "{0}\r{0}\r", "\ufeff{}\r\n \r\n", "\n{}\n"])
def test_a_released_file_is_read_however_an_editor_saved_it(tmp_path, form):
    line = (
        '{"row": "k", "original": {"text": "a"}, "edited": {"text": "b"}, "label": "good", '
        '"source_row": 4, "accepted": true, "time": 1.0}'
    )
    path = tmp_path / "decisions.jsonl"
    path.write_bytes(form.format(line).encode())
    path.chmod(0o600)
    decisions = Decisions(path)
    decisions.add(Decision("y", {"text": "a"}, {"text": "c"}, "bad", accepted=True))
    assert exported(decisions) == [["b", "1", 4], ["c", "bad", None]]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("content", ["my notes", '{"row": 0, "status": "flipped"}\n'])
def test_another_file_is_not_taken_for_decisions(tmp_path, content):
    (tmp_path / "file").write_text(content)
    with pytest.raises(UsageError, match="something else than decisions"):
        Decisions(tmp_path / "file")


def test_a_busy_port_is_refused_before_the_model_loads(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--model", "no/such", "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another with --port" in capsys.readouterr().err


def test_a_mistyped_option_of_the_editor_is_refused_before_the_model_loads(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(["serve", "--model", "no/such", "--port", "0", "--llm", "m^retrys=1"]) == 2
    assert "Did you mean 'retries'" in capsys.readouterr().err


def test_closing_waits_until_no_thread_is_inside_the_model():
    inside, leave = threading.Event(), threading.Event()

    def model(texts):
        if "wait" in texts:
            inside.set()
            leave.wait()
        return [[0.3, 0.7]] * len(texts)

    bench = Workbench(ModelSource(model, label_names=["0", "1"]))
    threading.Thread(target=bench.predict, args=[{"text": "wait"}], daemon=True).start()
    assert inside.wait(30)
    closing = threading.Thread(target=bench.close, daemon=True)
    closing.start()
    closing.join(0.2)
    assert closing.is_alive()
    leave.set()
    closing.join(30)
    assert not closing.is_alive()
