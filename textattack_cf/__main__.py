"""Runs the `textattack-cf` command, for `python -m textattack_cf`."""

import sys

from textattack_cf.cli import main

sys.exit(main())
