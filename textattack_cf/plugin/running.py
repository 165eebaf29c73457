"""Our attacks under TextAttack's `Attacker` and `Trainer`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from textattack import Attacker, Trainer

from textattack_cf.errors import UsageError
from textattack_cf.plugin.wrapping import wrap

TRAINING_REFUSAL = (
    "Training with a counterfactual recipe would give each edited text its old label, which the "
    "edit is meant to change. `textattack-cf augment` writes edited rows under their right "
    "labels: train on those."
)


def install() -> None:
    wrap(Attacker, "attack_dataset", _show_rows_first)
    wrap(Trainer, "__init__", _refuse_counterfactuals)


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class of ours, without importing it for TextAttack's own recipes."""
    return isinstance(value, getattr(sys.modules.get(f"textattack_cf.{module}"), name, ()))


def is_our_result(result: Any) -> bool:
    """Return whether an attack result comes from one of our goal functions."""
    return is_instance(result.original_result, "goal_functions", "LabelFlipResult")


def check_advanced_metrics(args: Any) -> None:
    """Refuse at the start what TextAttack would only fail on after the last row."""
    if args.enable_advance_metrics and not (
        find_spec("tensorflow_hub") and find_spec("tensorflow")
    ):
        raise UsageError(
            "`enable_advance_metrics=True` needs the extra `use`. Leave it out, or install it: "
            "pip install '.[use]'"
        )


def _show_rows_first(original: Callable[..., Any], self: Attacker) -> Any:
    """CLOSS fits its head on the run's texts, and chat recipes request coming rows early."""
    if is_instance(self.attack, "recipes.attack", "CounterfactualAttack"):
        rows, args = range(len(self.dataset)), self.attack_args
        check_advanced_metrics(args)
        self.attack.prepare(self.dataset[row][0] for row in rows)
        if not args.num_successful_examples:
            coming = rows[args.num_examples_offset :]
            coming = coming if args.num_examples == -1 else coming[: args.num_examples]
            args.num_examples = len(coming)  # A checkpoint fails if more are asked for than exist.
            if not (args.shuffle or args.parallel):
                left = list(self._checkpoint.worklist) if self._checkpoint else coming
                self.attack.expect_in_turn(self.dataset[row][0] for row in left)
    return original(self)


def _refuse_counterfactuals(
    original: Callable[..., None], self: Trainer, *args: Any, **kwargs: Any
) -> None:
    for value in (*args, *kwargs.values()):
        if is_instance(getattr(value, "goal_function", None), "goal_functions", "LabelFlip"):
            raise UsageError(TRAINING_REFUSAL)
    original(self, *args, **kwargs)
