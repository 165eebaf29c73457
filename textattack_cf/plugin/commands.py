"""Our recipes on TextAttack's command line."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from copy import copy
from typing import Any

from textattack import (
    Attacker,
    CommandLineAttackArgs,
    DatasetArgs,
    ModelArgs,
    attack_args,
    training_args,
)
from textattack.commands.attack_command import AttackCommand
from textattack.commands.attack_resume_command import AttackResumeCommand
from textattack.commands.train_model_command import TrainModelCommand
from textattack.dataset_args import HUGGINGFACE_DATASET_BY_MODEL, TEXTATTACK_DATASET_BY_MODEL

import textattack_cf
from textattack_cf.errors import UsageError, first_line, unknown, with_flags
from textattack_cf.plugin.running import TRAINING_REFUSAL, check_advanced_metrics, is_our_result
from textattack_cf.plugin.wrapping import wrap
from textattack_cf.recipes.catalog import RECIPES


def install() -> None:
    # TextAttack evaluates these strings inside the two modules.
    attack_args.textattack_cf = training_args.textattack_cf = textattack_cf
    for name, entry in RECIPES.items():
        attack_args.ATTACK_RECIPE_NAMES[name] = f"textattack_cf.{entry.recipe}"
    wrap(attack_args._CommandLineAttackArgs, "_add_parser_args", _accept_options)
    wrap(AttackCommand, "run", _attack)
    wrap(AttackResumeCommand, "run", _resume)
    wrap(TrainModelCommand, "run", _train)


def _is_ours(recipe: str | None) -> bool:
    return recipe is not None and recipe.partition("^")[0] in RECIPES


def _accept_options(original: Callable[..., Any], cls: type, parser: Any) -> Any:
    """argparse's `choices` would refuse `name^option=value`."""

    def recipe(text: str) -> str:
        if not _is_ours(text) and text not in attack_args.ATTACK_RECIPE_NAMES:
            _exit_with(unknown("recipe", text, attack_args.ATTACK_RECIPE_NAMES))
        return text

    parser = original(cls, parser)
    action = parser._option_string_actions["--recipe"]
    action.metavar = "{" + ",".join(action.choices) + "}"
    action.choices, action.type = None, recipe
    return parser


def _attack(original: Callable[..., None], self: Any, args: argparse.Namespace) -> None:
    try:
        if _is_ours(args.attack_recipe):
            _attack_with_our_recipe(CommandLineAttackArgs(**vars(args)))
        else:
            original(self, args)
    except UsageError as error:
        _exit_with(error)


def _resume(original: Callable[..., None], self: Any, args: argparse.Namespace) -> None:
    """TextAttack's own command fails on every checkpoint."""
    checkpoint = self._parse_checkpoint_from_args(args)
    stored, results = checkpoint.attack_args, checkpoint.attack_log_manager.results
    if not (isinstance(stored, CommandLineAttackArgs) and results and is_our_result(results[0])):
        return original(self, args)
    stored.parallel = args.parallel
    stored.checkpoint_dir = args.checkpoint_dir or stored.checkpoint_dir
    stored.checkpoint_interval = args.checkpoint_interval or stored.checkpoint_interval
    try:
        attack = _build(stored)
        dataset = _dataset(stored, attack.goal_function.model)
        Attacker.from_checkpoint(attack, dataset, checkpoint).attack_dataset()
    except UsageError as error:
        _exit_with(error)


def _attack_with_our_recipe(args: CommandLineAttackArgs) -> None:
    """As TextAttack does it, but with our model loading, file reading and option parsing."""
    check_advanced_metrics(args)
    attack = _build(args)
    if args.interactive:
        Attacker.attack_interactive(attack)
    else:
        Attacker(attack, _dataset(args, attack.goal_function.model), args).attack_dataset()


def _build(args: CommandLineAttackArgs) -> Any:
    from textattack_cf.models.classifiers.source import ModelSource
    from textattack_cf.runs.job import Job

    if not _is_ours(args.attack_recipe):  # It comes from --attack-from-file.
        return args._create_attack_from_args(args, ModelArgs._create_model_from_args(args))
    name = args.model or args.model_from_huggingface
    if not name and not args.model_from_file:
        raise UsageError("Name the classifier with --model or --model-from-file.")
    budget = {"query_budget": args.query_budget} if args.query_budget else {}
    return Job.create(ModelSource(name, args.model_from_file), args.attack_recipe, **budget).build()


def _dataset(args: CommandLineAttackArgs, classifier: Any) -> Any:
    from textattack_cf.inputs.formats import hub_name
    from textattack_cf.options import split_recipe
    from textattack_cf.runs.dataset import read_dataset

    if args.dataset_from_file and not args.dataset_from_file.partition("^")[0].endswith(".py"):
        path, columns = split_recipe(args.dataset_from_file)
        for key in columns.keys() - {"text", "text_pair", "label"}:
            raise unknown("file option", key, ["text", "text_pair", "label"])
        texts = [columns[key] for key in ("text", "text_pair") if key in columns]
        dataset = read_dataset(path, texts, columns.get("label"), classifier.label_names)
        if args.filter_by_labels:
            dataset.filter_by_labels_(args.filter_by_labels)
        return dataset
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


def _train(original: Callable[..., None], self: Any, args: argparse.Namespace) -> None:
    if _is_ours(args.attack):
        _exit_with(UsageError(TRAINING_REFUSAL))
    original(self, args)


def _exit_with(error: UsageError) -> None:
    print(f"textattack: error: {with_flags(str(error))}", file=sys.stderr)
    sys.exit(2)
