"""Every `python` and `bash` block of the docs runs, in order, as a reader would run it."""

import re
import shlex
import shutil
import sys

import pytest
from conftest import ROOT, SST2
from textattack.commands.textattack_cli import main as textattack_main

from textattack_cf.cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    for folder in ("examples", "recipes"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for language, block in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(compile(block, page.name, "exec"), {"__name__": "example"})
            continue
        for line in block.replace("\\\n", " ").splitlines():
            words = shlex.split(line.replace("$MODEL", SST2).removeprefix("scripts/run "))
            monkeypatch.setattr(sys, "argv", words)
            if words[0] == "textattack":
                textattack_main()
            else:
                assert words[0] == "textattack-cf"
                assert main(words[1:]) == 0, line
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
