"""Patches that let TextAttack's commands and `Attacker` run our recipes, and `Trainer` refuse them.

Each function that takes `original` replaces a method of TextAttack's: see `patching.wrap`.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from copy import copy
from importlib.util import find_spec
from typing import Any

from textattack import (
    Attacker,
    CommandLineAttackArgs,
    DatasetArgs,
    ModelArgs,
    Trainer,
    attack_args,
    training_args,
)
from textattack.commands.attack_command import AttackCommand
from textattack.commands.attack_resume_command import AttackResumeCommand
from textattack.commands.train_model_command import TrainModelCommand
from textattack.dataset_args import HUGGINGFACE_DATASET_BY_MODEL, TEXTATTACK_DATASET_BY_MODEL

import textattack_cf
from textattack_cf.errors import UsageError, first_line, unknown, with_flags
from textattack_cf.plugin.patching import is_our_instance, is_our_result, wrap
from textattack_cf.recipes.catalog import RECIPES

_TRAINING_REFUSAL = (
    "Training with a counterfactual recipe would give each edited text its old label, which the "
    "edit is meant to change. `textattack-cf augment` writes edited rows under their right "
    "labels: train on those."
)


def install() -> None:
    """Register our recipes with TextAttack, and apply this module's patches."""
    # TextAttack passes a recipe's path to `eval` in these two modules, so they need the name.
    attack_args.textattack_cf = training_args.textattack_cf = textattack_cf
    for name, entry in RECIPES.items():
        attack_args.ATTACK_RECIPE_NAMES[name] = f"textattack_cf.{entry.recipe}"
    wrap(attack_args._CommandLineAttackArgs, "_add_parser_args", _accept_options)
    wrap(AttackCommand, "run", _attack)
    wrap(AttackResumeCommand, "run", _resume)
    wrap(TrainModelCommand, "run", _train)
    wrap(Attacker, "attack_dataset", _attack_dataset)
    wrap(Trainer, "__init__", _init_trainer)


def _is_our_recipe(recipe: str | None) -> bool:
    return recipe is not None and recipe.partition("^")[0] in RECIPES


def _accept_options(original: Callable[..., Any], cls: type, parser: Any) -> Any:
    """Let `--recipe` take `name^option=value`, which argparse's `choices` would refuse."""

    def recipe(text: str) -> str:
        if not _is_our_recipe(text) and text not in attack_args.ATTACK_RECIPE_NAMES:
            _exit_with(unknown("recipe", text, attack_args.ATTACK_RECIPE_NAMES))
        return text

    parser = original(cls, parser)
    action = parser._option_string_actions["--recipe"]
    action.metavar = "{" + ",".join(action.choices) + "}"
    action.choices, action.type = None, recipe
    return parser


def _attack(original: Callable[..., None], self: Any, args: argparse.Namespace) -> None:
    """Run `textattack attack`, and show a `UsageError` as one line."""
    try:
        if _is_our_recipe(args.attack_recipe):
            _attack_with_our_recipe(CommandLineAttackArgs(**vars(args)))
        else:
            original(self, args)
    except UsageError as error:
        _exit_with(error)


def _resume(original: Callable[..., None], self: Any, args: argparse.Namespace) -> None:
    """Run `textattack attack-resume` for our results. Its own code fails on every checkpoint."""
    checkpoint = self._parse_checkpoint_from_args(args)
    stored, results = checkpoint.attack_args, checkpoint.attack_log_manager.results
    if not (isinstance(stored, CommandLineAttackArgs) and results and is_our_result(results[0])):
        return original(self, args)
    stored.parallel = args.parallel
    stored.checkpoint_dir = args.checkpoint_dir or stored.checkpoint_dir
    stored.checkpoint_interval = args.checkpoint_interval or stored.checkpoint_interval
    try:
        attack = _build_attack(stored)
        dataset = _load_dataset(stored, attack.goal_function.model)
        Attacker.from_checkpoint(attack, dataset, checkpoint).attack_dataset()
    except UsageError as error:
        _exit_with(error)


def _attack_with_our_recipe(args: CommandLineAttackArgs) -> None:
    """Attack as TextAttack does, but with our model loading, file reading and option parsing."""
    _check_advanced_metrics(args)
    attack = _build_attack(args)
    if args.interactive:
        Attacker.attack_interactive(attack)
    else:
        Attacker(attack, _load_dataset(args, attack.goal_function.model), args).attack_dataset()


def _build_attack(args: CommandLineAttackArgs) -> Any:
    from textattack_cf.models.classifiers.source import ModelSource
    from textattack_cf.runs.job import Job

    if not _is_our_recipe(args.attack_recipe):  # It comes from --attack-from-file.
        return args._create_attack_from_args(args, ModelArgs._create_model_from_args(args))
    name = args.model or args.model_from_huggingface
    if not name and not args.model_from_file:
        raise UsageError("Name the classifier with --model or --model-from-file.")
    budget = {"query_budget": args.query_budget} if args.query_budget else {}
    return Job.create(ModelSource(name, args.model_from_file), args.attack_recipe, **budget).build()


def _load_dataset(args: CommandLineAttackArgs, classifier: Any) -> Any:
    """Load a file in any of our input formats, or else let TextAttack load the data set."""
    from textattack_cf.inputs.formats import hub_name
    from textattack_cf.options import split_recipe
    from textattack_cf.runs.inputs import read_dataset

    if args.dataset_from_file and not args.dataset_from_file.partition("^")[0].endswith(".py"):
        path, columns = split_recipe(args.dataset_from_file)
        if unknown_keys := columns.keys() - {"text", "text_pair", "label"}:
            raise unknown("file option", min(unknown_keys), ["text", "text_pair", "label"])
        texts = [columns[key] for key in ("text", "text_pair") if key in columns]
        dataset = read_dataset(path, texts, columns.get("label"), classifier.label_names)
        if args.filter_by_labels:
            dataset.filter_by_labels_(args.filter_by_labels)
        return dataset
    # A hub data set gets its owner's name, as in nyu-mll/glue, which TextAttack leaves out.
    shortcuts = HUGGINGFACE_DATASET_BY_MODEL | TEXTATTACK_DATASET_BY_MODEL
    typed = args.dataset_from_huggingface
    parts = typed.split("^") if isinstance(typed, str) else typed or shortcuts.get(args.model)
    args = copy(args)  # Checkpoints store the arguments as they were given.
    args.model = args.dataset_by_model = None  # Or a shortcut's data set would override all else.
    args.dataset_from_huggingface = parts and (hub_name(parts[0]), *parts[1:])
    try:
        return DatasetArgs._create_dataset_from_args(args)
    except (OSError, ValueError) as error:
        raise UsageError(
            "Cannot load the data. Name a file with --dataset-from-file, or a data set that this "
            f"machine can reach with --dataset-from-huggingface. ({first_line(error)})"
        ) from error


def _attack_dataset(original: Callable[..., Any], self: Attacker) -> Any:
    """Show our attack the data set's texts before the `Attacker` starts on them.

    CLOSS fits its head on the run's texts, and chat recipes request upcoming rows early.
    """
    if is_our_instance(self.attack, "recipes.attack", "CounterfactualAttack"):
        rows, args = range(len(self.dataset)), self.attack_args
        _check_advanced_metrics(args)
        self.attack.prepare(self.dataset[row][0] for row in rows)
        if not args.num_successful_examples:  # Otherwise the rows to come are not known.
            upcoming = rows[args.num_examples_offset :]
            upcoming = upcoming if args.num_examples == -1 else upcoming[: args.num_examples]
            args.num_examples = len(upcoming)  # A checkpoint fails if more are asked than exist.
            if not (args.shuffle or args.parallel):
                left = list(self._checkpoint.worklist) if self._checkpoint else upcoming
                self.attack.expect_in_turn(self.dataset[row][0] for row in left)
    return original(self)


def _check_advanced_metrics(args: Any) -> None:
    """Refuse advanced metrics without TensorFlow. TextAttack would fail only after the last row."""
    if args.enable_advance_metrics and not all(map(find_spec, ["tensorflow_hub", "tensorflow"])):
        raise UsageError(
            "`enable_advance_metrics=True` needs the extra `use`. Leave it out, or install it: "
            "pip install '.[use]'"
        )


def _init_trainer(original: Callable[..., None], self: Trainer, *args: Any, **kwargs: Any) -> None:
    """Refuse to create a `Trainer` with one of our attacks."""
    for value in (*args, *kwargs.values()):
        if is_our_instance(getattr(value, "goal_function", None), "goal_functions", "LabelFlip"):
            raise UsageError(_TRAINING_REFUSAL)
    original(self, *args, **kwargs)


def _train(original: Callable[..., None], self: Any, args: argparse.Namespace) -> None:
    """Refuse `textattack train --attack` with one of our recipes."""
    if _is_our_recipe(args.attack):
        _exit_with(UsageError(_TRAINING_REFUSAL))
    original(self, args)


def _exit_with(error: UsageError) -> None:
    print(f"textattack: error: {with_flags(str(error))}", file=sys.stderr)
    sys.exit(2)
