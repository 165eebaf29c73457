"""`ModelSource`: a description of a classifier, which loads it only when it is needed.

The command line imports this module, so it must not import torch or TextAttack.
"""

from __future__ import annotations

import os
import re
import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.settings import ENDPOINT, ENDPOINT_OPTIONS

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier


@dataclass(frozen=True)
class ModelSource:
    """A classifier that is not loaded yet. It can be pickled and sent to a worker.

    Either `model` is anything that `load_classifier` takes, or `file` is a Python file that defines
    `model`. `FILE^NAME` picks another variable. `load_classifier` explains the other fields.
    """

    model: Any = None
    file: str | None = None
    label_names: Sequence[str] | None = None
    flip_label: str | None = None
    model_prompt: str | os.PathLike[str] | None = None
    """A prompt, or the file that holds one."""
    scores: str | None = None
    multi_label: bool | None = None
    _loaded: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def settings(self) -> tuple[object, ...]:
        """The settings that affect how the model is read, as a hashable key."""
        return tuple(self.label_names or ()), self._prompt(), self.scores, self.multi_label

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker gets the prompt itself, as it may not see the file.
        settings = self.label_names, self.flip_label, self._prompt(), self.scores, self.multi_label
        return ModelSource, (self.model, self.file, *settings)

    def with_server_options(self, options: Mapping[str, Any]) -> ModelSource:
        """Return a source that passes a recipe's server options on to a model on a server.

        Options that the user wrote after the model's name take precedence.
        """
        if not (isinstance(self.model, str) and self.model.startswith(ENDPOINT)):
            return self
        name, *own = self.model.split("^", 1)
        shared = [f"{key}={options[key]}" for key in ENDPOINT_OPTIONS if key in options]
        return replace(self, model="^".join([name, *shared, *own]))

    def without_stored_answers(self, always: bool = False) -> ModelSource:
        """Return a source that uses no cached answers of a server, whose model may have changed.

        A `chat_cache` after the model's name takes precedence, unless `always` is set.
        """
        source = self.with_server_options({"chat_cache": False})
        is_forced = always and source is not self
        return replace(source, model=f"{source.model}^chat_cache=False") if is_forced else source

    def load(self, fast: bool = True) -> Classifier:
        """Return the classifier, loading it on the first call. `fast` allows the fast path."""
        key = self.flip_label, fast, isinstance(self.model, str) and self.model
        if key not in self._loaded:
            from textattack_cf.models.classifiers.loading import load_classifier

            model, names = self._from_file() if self.file else (self.model, None)
            self._loaded[key] = load_classifier(
                model,
                self.label_names or names,
                self.flip_label,
                fast,
                prompt=self._prompt(),
                scores=self.scores,
                multi_label=self.multi_label,
            )
        return self._loaded[key]

    def model_and_fit(self) -> tuple[Any, Any]:
        """Return the model as the user gave it, and the `fit` that its file defines, or None."""
        model = self._from_file()[0] if self.file else self.model
        return model, self._loaded.get("fit")

    @property
    def file_digest(self) -> str | None:
        """A hash of the model file's contents, or None if there is no file."""
        return digest(Path(self.file.partition("^")[0]).read_bytes().hex()) if self.file else None

    def _prompt(self) -> str | None:
        """Return the prompt's text, reading it from its file if it is a path."""
        prompt = self.model_prompt
        if prompt is None:
            return None
        # One word with a file suffix is a path even if no such file exists, so a typo is refused.
        is_path = not isinstance(prompt, str) or re.fullmatch(r"[^\s{]+\.\w+", prompt)
        if not (is_path or os.path.isfile(prompt)):
            return str(prompt)
        try:
            return Path(prompt).read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            raise UsageError(
                f"Cannot read the prompt in {prompt} ({first_line(error)})."
            ) from error

    def _from_file(self) -> tuple[Any, Sequence[str] | None]:
        """Run the model file once, and return its model and its `label_names`."""
        if "file" not in self._loaded:
            path, _, variable = str(self.file).partition("^")
            try:
                names = runpy.run_path(path)
            except Exception as error:
                raise UsageError(
                    f"Cannot run the model file {path} ({first_line(error)})."
                ) from error
            variable = variable or "model"
            if variable not in names:
                raise UsageError(f"{path} must define a variable named `{variable}`.")
            model = names[variable]
            is_transformers = hasattr(model, "save_pretrained") and hasattr(model, "config")
            if is_transformers and "tokenizer" in names:
                model = model, names["tokenizer"]
            self._loaded["file"] = model, names.get("label_names")
            self._loaded["fit"] = names.get("fit")
        return self._loaded["file"]


def model_source(
    model: Any,
    label_names: Sequence[str] | None,
    model_prompt: str | os.PathLike[str] | None,
    scores: str | None,
    multi_label: bool | None,
) -> ModelSource:
    """Bundle a model with the keywords that describe it. A `ModelSource` is returned as it is."""
    if isinstance(model, ModelSource):
        return model
    return ModelSource(model, None, label_names, None, model_prompt, scores, multi_label)
