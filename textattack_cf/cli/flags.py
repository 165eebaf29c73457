"""The groups of flags that several commands share.

Each `add_*` function adds a group to a parser. Each `*_from` function turns the parsed flags into
what the Python API takes.
"""

from __future__ import annotations

import argparse
import os
import re
import textwrap
from pathlib import Path
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.inputs import FORMATS, open_input
from textattack_cf.inputs.objects import Input
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.models.classifiers.settings import SCORES
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL, Options
from textattack_cf.recipes.catalog import DEFAULT_RECIPE, RECIPES, options_class

# The recipe options that every searching command has a flag for, with argparse's settings.
_SEARCH_FLAGS: dict[str, dict[str, Any]] = {
    "target": {"metavar": "LABEL"},
    "margin": {},
    "protect": {"metavar": "WORD", "action": "append"},
    "editable": {"metavar": "COLUMN", "action": "append"},
    "num_counterfactuals": {"metavar": "K"},
    "query_budget": {"metavar": "N"},
    "time_limit": {"metavar": "SECONDS"},
    "reader": {"metavar": "R"},
    "task": {"metavar": "TEXT"},
    "seed": {"metavar": "N"},
}
RUN_FLAGS = ("workers", "ray_address", "overwrite")
"""The names of the flags that `add_run_flags` adds."""


def positive_int(text: str) -> int:
    """Parse a flag's value as a whole number from 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def keywords_from(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return these flags' values, for a Python function whose keywords have the same names."""
    return {name: getattr(args, name) for name in names}


def add_model_flags(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """Add the flags that say which classifier to use, and how to read its answers."""
    group = parser.add_argument_group("classifier")
    source = group.add_mutually_exclusive_group(required=required)
    source.add_argument(
        "--model",
        help="a hub id, a folder, a TextAttack shortcut, a fastText file, or openai:NAME on a chat "
        "server",
    )
    source.add_argument(
        "--model-from-file", metavar="F.py", help="a Python file that defines `model`"
    )
    group.add_argument(
        "--label-names",
        metavar="A,B",
        help="the classes in order, or the labels for an entailment, instruction or chat model",
    )
    group.add_argument(
        "--model-prompt",
        metavar="TEXT|FILE",
        help="such a model's prompt, with {text}, or its hypothesis, with {label}",
    )
    group.add_argument("--scores", choices=SCORES, help="what a function's numbers are")
    group.add_argument(
        "--multi-label",
        action=argparse.BooleanOptionalAction,
        help="whether several labels can hold at once",
    )


def model_from(args: argparse.Namespace) -> ModelSource:
    """Return the classifier that the flags describe. It is not loaded yet."""
    names = [name.strip() for name in args.label_names.split(",")] if args.label_names else None
    settings = keywords_from(args, "model_prompt", "scores", "multi_label")
    return ModelSource(args.model, args.model_from_file, names, args.target, **settings)


def add_input_flags(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """Add the flags that say which rows to read."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "--input",
        required=required,
        metavar="FILE",
        help="CSV, TSV, JSONL, Parquet, xlsx, txt or an annotation tool's export; "
        "- for standard input; hf:NAME[:CONFIG] for a hub data set",
    )
    group.add_argument(
        "--text-column",
        action="append",
        metavar="C",
        help="the text, if that is not obvious, or a path such as data.text; twice for a pair",
    )
    group.add_argument(
        "--label-column",
        metavar="C",
        help="gold labels, as names or numbers (default: a column called label; '' for none)",
    )
    group.add_argument("--limit", type=positive_int, metavar="N", help="only the first N rows")
    group.add_argument("--input-format", choices=FORMATS, help="default: from the file's name")
    group.add_argument(
        "--no-header", action="store_true", help="the first line is data; columns are 1, 2, ..."
    )
    group.add_argument("--encoding", metavar="NAME", help="default utf-8")
    group.add_argument("--sheet", metavar="NAME", help="the worksheet of an xlsx file")
    group.add_argument("--split", metavar="NAME", help="the split of a data set")


def add_train_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--train`. It needs the input flags too."""
    parser.add_argument(
        "--train",
        metavar="FILE",
        help="the classifier's labelled training rows, read with the input's column flags",
    )


def input_from(args: argparse.Namespace) -> Input:
    """Open the rows of `--input`."""
    return _open_rows(args, args.input, limit=args.limit, sheet=args.sheet, split=args.split)


def train_from(args: argparse.Namespace) -> Input | None:
    """Open the rows of `--train`, if it is given. Of a hub data set, the split `train` is read."""
    if args.train == "-" == args.input:
        raise UsageError("Only one of --input and --train can be standard input.")
    return _open_rows(args, args.train, split="train") if args.train else None


def _open_rows(args: argparse.Namespace, source: str, **selection: Any) -> Input:
    """Open `source` with the flags for columns and encoding. `selection` says which of its rows."""
    # --input-format applies to --train only if the two files have the same suffix.
    has_input_suffix = Path(source).suffix == Path(args.input or source).suffix
    file_format = args.input_format if has_input_suffix else None
    parsing = {"format": file_format, "encoding": args.encoding, "no_header": args.no_header}
    rows = open_input(source, args.text_column or (), args.label_column, **parsing, **selection)
    # A report repeats these flags in the commands that it suggests.
    reading_flags, sheet = [], selection.get("sheet")
    used = {"--input-format": file_format, "--encoding": args.encoding, "--sheet": sheet}
    for flag, value in used.items():
        if value:
            reading_flags += [flag, value]
    name = "standard input" if source == "-" else source
    return Input(rows, name, None, rows.label_column, reading_flags)


def add_recipe_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--recipe`, with a list of the recipes as its help."""
    listing = "; ".join(f"{name}: {entry.summary}" for name, entry in RECIPES.items())
    parser.add_argument(
        "--recipe",
        default=DEFAULT_RECIPE,
        metavar="NAME[^OPTION=VALUE]",
        help=f"default {DEFAULT_RECIPE}. `--recipe NAME --help` lists its options. {listing}",
    )


def recipe_options_help(arguments: list[str]) -> str | None:
    """Describe the options of the recipe after `--recipe` or `--recipes`, if it is one of ours."""
    named = re.search(r"--recipes?[ =]([\w-]+)", " ".join(arguments))
    if not named or named[1] not in RECIPES:
        return None
    options = options_class(named[1])
    lines = [f"options of {named[1]} and their defaults (set as {named[1]}^NAME=VALUE,NAME=VALUE):"]
    for name, description in options.descriptions().items():
        default = options.model_fields[name].default
        lines.append(f"  {name}={','.join(default) if isinstance(default, tuple) else default}")
        lines.append(textwrap.indent(textwrap.fill(description, 72), " " * 6))
    return "\n".join(lines)


def add_option_flag(group: argparse._ActionsContainer, option: str, **settings: Any) -> None:
    """Add the flag for a recipe option, with the option's own description as its help."""
    description = Options.descriptions()[option].replace("%", "%%")
    if settings.get("action") == "append":
        description += " May be repeated."
    group.add_argument(f"--{option.replace('_', '-')}", help=description, **settings)


def add_search_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags for the commonest recipe options."""
    group = parser.add_argument_group("search")
    for option, settings in _SEARCH_FLAGS.items():
        add_option_flag(group, option, **settings)


def options_from(args: argparse.Namespace) -> dict[str, Any]:
    """Return the recipe options that were given as flags. The recipe converts their types."""
    given = {name: getattr(args, name, None) for name in (*_SEARCH_FLAGS, "word_effects")}
    return {name: value for name, value in given.items() if value is not None}


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags for workers, and `--overwrite`."""
    group = parser.add_argument_group("long runs")
    group.add_argument(
        "--workers", type=positive_int, default=1, metavar="N", help="Ray workers (the extra `ray`)"
    )
    group.add_argument("--ray-address", metavar="ADDRESS", help="a Ray cluster to run them on")
    group.add_argument(
        "--overwrite", action="store_true", help="start again, replacing the existing output"
    )


def add_judge_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags for a judge: a second model that is asked whether it agrees with each flip."""
    group = parser.add_argument_group("second opinion")
    group.add_argument(
        "--judge",
        metavar="MODEL",
        help="another classifier, or an instruction model such as google/flan-t5-base",
    )
    group.add_argument(
        "--judge-prompt",
        metavar="PROMPT",
        help="what an instruction model is asked; holds {text}, and may hold {labels}",
    )


def add_measure_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose the models which measure perplexity and sentence similarity."""
    group = parser.add_argument_group("measures")
    group.add_argument(
        "--perplexity-model",
        action="append",
        metavar="MODEL",
        help=f"a causal LM, or `none`; may be repeated (default {DEFAULT_PERPLEXITY_MODEL})",
    )
    group.add_argument(
        "--sentence-model",
        default=DEFAULT_SENTENCE_MODEL,
        metavar="MODEL",
        help="a sentence encoder, or `none`; with the extra `use`, also `use`, a TensorFlow Hub "
        "handle or a SavedModel folder (default %(default)s)",
    )


def measure_models_from(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords `perplexity_model` and `sentence_model`."""
    perplexity_model = args.perplexity_model or DEFAULT_PERPLEXITY_MODEL
    return {"perplexity_model": perplexity_model, "sentence_model": args.sentence_model}


def keep_transformers_off_tensorflow() -> None:
    """Stop transformers from importing an installed TensorFlow. Call it before that is imported."""
    os.environ.setdefault("USE_TF", "0")
