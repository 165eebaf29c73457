"""What the user says about how to read a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from textattack_cf.errors import UsageError, unknown

SCORES = ("probabilities", "logits", "margins")
ENDPOINT = "openai:"
"""Only a name that starts so sends texts to a server."""
ENDPOINT_OPTIONS = ("chat_cache", "concurrency", "request_timeout", "retries")


@dataclass(frozen=True)
class ModelSettings:
    """Whatever is None is worked out from the model. docs/classifiers.md describes each."""

    label_names: Sequence[str] | None = None
    flip_label: str | None = None
    fast: bool = True
    prompt: str | None = None
    scores: str | None = None
    multi_label: bool | None = None

    def __post_init__(self) -> None:
        if self.scores not in (None, *SCORES):
            raise unknown("kind of scores", self.scores, SCORES)
        if self.multi_label not in (None, True, False):
            raise UsageError(f"`multi_label=` is True or False, not {self.multi_label!r}.")

    @property
    def has_logits(self) -> bool:
        return self.scores in ("logits", "margins")

    @property
    def template_and_task(self) -> tuple[str | None, str | None]:
        """For a language model, a prompt with no place for the text describes the task."""
        return (self.prompt, None) if "{text}" in (self.prompt or "") else (None, self.prompt)

    def choices(self, name: str) -> list[str]:
        """The labels of a model that has none of its own."""
        names = list(self.label_names or ())
        if len(set(names)) < max(len(names), 2):
            raise UsageError(
                f"{name} has no classes of its own. Give it two or more distinct labels to choose "
                "from with `label_names=`."
            )
        if self.multi_label:
            raise UsageError(f"{name} picks one label, so drop `multi_label=`.")
        return names
