"""Our attacks under TextAttack's `Attacker` and `Trainer`."""

from __future__ import annotations

import sys
from collections.abc import Callable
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


def _show_rows_first(original: Callable[..., Any], self: Attacker) -> Any:
    """CLOSS fits its head on the run's texts, and chat recipes request coming rows early."""
    if is_instance(self.attack, "recipes.attack", "CounterfactualAttack"):
        rows, args = range(len(self.dataset)), self.attack_args
        self.attack.prepare(self.dataset[row][0] for row in rows)
        if not (args.shuffle or args.parallel or args.num_successful_examples):
            coming = rows[args.num_examples_offset :]
            coming = coming if args.num_examples == -1 else coming[: args.num_examples]
            self.attack.expect_in_turn(self.dataset[row][0] for row in coming)
    return original(self)


def _refuse_counterfactuals(
    original: Callable[..., None], self: Trainer, *args: Any, **kwargs: Any
) -> None:
    for value in (*args, *kwargs.values()):
        if is_instance(getattr(value, "goal_function", None), "goal_functions", "LabelFlip"):
            raise UsageError(TRAINING_REFUSAL)
    original(self, *args, **kwargs)
