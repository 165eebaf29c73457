"""Which Python scripts/run makes its environment with."""

import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

FAKE = """#!{python} -S
import sys
if sys.argv[1] == "-m":
    sys.exit("chose 3.{minor}")
sys.version_info = (3, {minor})
exec(sys.argv[2])
"""


@pytest.mark.parametrize(
    ("programs", "said"),
    [
        ({"python3": 11, "python3.12": 12}, "chose 3.11"),
        ({"python3": 14, "python3.12": 12, "c++": 0}, "chose 3.12"),
        ({"python3": 10, "python3.11": 11}, "chose 3.11"),
        ({"python3": 13, "c++": 0}, "chose 3.13"),
        ({"python3": 13}, "Found no Python 3.11 or 3.12"),
    ],
)
def test_it_picks_a_python_that_can_install_textattack(tmp_path, programs, said):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for tool in ("bash", "dirname", "cmp"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    for name, minor in programs.items():
        (tmp_path / name).write_text(FAKE.format(python=sys.executable, minor=minor))
        (tmp_path / name).chmod(0o755)
    run = subprocess.run(
        [tmp_path / "scripts/run"], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr[: len(said)]) == (1, said)
