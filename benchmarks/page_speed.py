"""The page's delays in Chromium, over those of the same work in Python.

python benchmarks/page_speed.py DATA
"""

import argparse
import json
import shutil
import statistics
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from textattack_cf import explain
from textattack_cf.app.decisions import Decisions
from textattack_cf.app.server import build_server, listen
from textattack_cf.app.workbench import Workbench
from textattack_cf.inputs import open_input
from textattack_cf.models.classifiers.source import ModelSource

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# In the page's own clock: from a click or a keystroke until `part` shows something new that fits.
WATCH = """([part, pattern]) => { window.delay = new Promise(done => {
    let start;
    const element = document.querySelector(part);
    const shown = () => element.textContent, before = shown();
    for (const kind of ["click", "input"])
        addEventListener(kind, () => start ??= performance.now(), {capture: true, once: true});
    new MutationObserver(() => {
        if (shown() !== before && shown().match(pattern))
            done((performance.now() - start) / 1000);
    }).observe(element, {subtree: true, childList: true, characterData: true});
})}"""


def timed(function, *args, **kwargs):
    started = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - started


def measure(tab, bench, source, texts):
    """Each text is searched in Python and then in the page, with the page's default settings."""
    seconds = {"python": [], "page": [], "pass": [], "hand_edit": []}
    for text in texts:
        bench.reader._answers.clear()
        options = {"reader": bench.reader, "num_counterfactuals": 3}
        seconds["python"].append(timed(explain, text, source, **options))
        bench.reader._answers.clear()
        tab.get_by_label("Text", exact=True).fill(text)
        tab.evaluate(WATCH, ["#status", "Found"])
        tab.get_by_role("button", name="Search").click()
        seconds["page"].append(tab.evaluate("window.delay"))
        tab.wait_for_timeout(500)
        tab.get_by_label("Edit result 1", exact=True).focus()
        tab.evaluate(WATCH, ["#result-1 .view", "%"])
        tab.keyboard.type("x")
        seconds["hand_edit"].append(tab.evaluate("window.delay"))
        tab.get_by_label("Text", exact=True).focus()
        tab.wait_for_timeout(500)
        seconds["pass"].append(timed(bench.classifier.probabilities, [{"text": text}]))
    return {name: values[1:] for name, values in seconds.items()}  # The first warms both up.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=10)
    args = parser.parse_args()
    rows = open_input(args.data / "sst2-sentences.csv", limit=args.rows + 1)
    source = ModelSource(MODEL)
    bench = Workbench(source)
    with tempfile.TemporaryDirectory() as folder, listen("127.0.0.1", 0) as listener:
        server = build_server(bench, Decisions(Path(folder, "decisions.jsonl")), None, listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        with sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            tab.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
            seconds = measure(tab, bench, source, [row.fields["text"] for row in rows])
        server.should_exit = True
        thread.join()
    one_pass, hand_edit = (statistics.median(seconds[name]) for name in ("pass", "hand_edit"))
    figures = {
        "hand_edit_over_3_passes_plus_150_ms": hand_edit / (3 * one_pass + 0.15),
        "search_in_page_over_python": sum(seconds["page"]) / sum(seconds["python"]),
        "median_seconds": {name: statistics.median(values) for name, values in seconds.items()},
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
