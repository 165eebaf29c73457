import sys

from textattack_cf.cli import main

sys.exit(main())
