"""What a user gets from a source archive, and so from a wheel or a git URL."""

import shutil
import subprocess
import sys
import zipfile

from conftest import ROOT


def test_the_wheel_holds_the_hook_and_the_templates_and_nothing_of_textattacks(tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*command, tmp_path / "source"], check=True, capture_output=True)
    (path,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(path) as wheel:
        names = wheel.namelist()
        (scripts,) = (wheel.read(name).decode() for name in names if "entry_points" in name)
    assert "textattack_cf.pth" in names
    assert "textattack_cf/report/templates/audit.html" in names
    assert "textattack_cf/app/static/page.js" in names
    assert all(name.startswith("textattack_cf") for name in names)
    assert scripts.split()[1:] == ["textattack-cf", "=", "textattack_cf.cli:main"]
