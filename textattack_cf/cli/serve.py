"""`textattack-cf serve`: serve a web page in which to explore a classifier."""

from __future__ import annotations

import argparse
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from textattack_cf.cli import flags
from textattack_cf.errors import UsageError
from textattack_cf.runs.job import Job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("--port", type=int, default=7860, metavar="N", help="default %(default)s")
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: this machine only)"
    )
    parser.add_argument(
        "--decisions",
        type=Path,
        metavar="FILE",
        help="where decisions are kept (default: decisions.jsonl, or NAME.decisions.jsonl)",
    )
    parser.add_argument(
        "--llm",
        metavar="NAME[^OPTION=VALUE]",
        help="the editor that changes a text's meaning: a hub id, a folder, or openai:NAME on a "
        "chat server",
    )
    flags.add_model_flags(parser)
    flags.add_input_flags(parser, required=False)
    flags.add_train_flag(parser)
    flags.add_search_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Load the models, and serve the page until Ctrl-C. Returns the exit status."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise UsageError("The page needs the extra `app`. Install it: pip install '.[app]'")
    rows = flags.input_from(args) if args.input else None
    train = flags.train_from(args)
    # This checks the options before the slow imports below.
    job = Job.create(flags.model_from(args), **flags.options_from(args))
    from textattack_cf.app.decisions import Decisions
    from textattack_cf.app.server import build_server, listen
    from textattack_cf.app.workbench import Workbench

    stem = f"{Path(args.input).stem}." if args.input and Path(args.input).is_file() else ""
    decisions = Decisions(args.decisions or Path(f"{stem}decisions.jsonl"))
    with listen(args.host, args.port) as listener:
        bench = Workbench(job.source, train=train, rows=rows, llm=args.llm, **job.options)
        server = build_server(bench, decisions, rows, listener)
        host = f"[{args.host}]" if ":" in args.host else args.host
        print(f"Open http://{host}:{listener.getsockname()[1]}", flush=True)
        print(f"Decisions are kept in {decisions.path}. Ctrl-C stops the page.", flush=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])
        bench.close()
    return 0
