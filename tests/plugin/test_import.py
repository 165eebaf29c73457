"""A machine's first import of TextAttack, which tries to download NLTK's data."""

import os
import socket
import subprocess
import sys

PROGRAM = """
import socket, sys, urllib.request
import nltk

def download(name):
    if name == "punkt":  # One is enough, as each waits as long.
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1])
        except OSError as error:
            print(type(error).__name__)

nltk.download = download
import builtins
usual = builtins.__import__
from textattack_cf import FluentFlip
assert builtins.__import__ is usual and socket.getdefaulttimeout() is None
"""


def test_it_does_not_hang_on_a_server_that_never_answers(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM, f"http://127.0.0.1:{silent.getsockname()[1]}/"],
            env=os.environ | {"TA_CACHE_DIR": str(tmp_path), "NLTK_DATA": str(tmp_path)},
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert (done.returncode, done.stdout.strip()) == (0, "TimeoutError"), done.stderr
