"""A second opinion on counterfactuals, from a model that the search never saw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from textattack_cf.errors import UsageError
from textattack_cf.models.scoring import batches_by_length, load_pretrained, tokenizable
from textattack_cf.text.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

SENTIMENT_PROMPT = "Review: {text}\nIs this review positive or negative?"
GENERIC_PROMPT = "{text}\nWhich label fits this text: {labels}?"
_TEXT_TOKENS = 448  # The text is cut and not the prompt, which ends with the question.
_WRITERS = ("ForConditionalGeneration", "ForCausalLM", "LMHeadModel")


class Judge(Protocol):
    def labels(self, rows: Sequence[Fields]) -> list[str]:
        """The judge's label for each row, by the explained classifier's name for it."""
        ...


def load_judge(name: str, label_names: Sequence[str], prompt: str | None = None) -> Judge:
    """A second classifier, or an instruction model that is asked which label fits."""
    config = _instruction_config(name)
    if config is None:
        from textattack_cf.models.classifiers.loading import load_classifier

        if prompt is not None:
            raise UsageError(f"The judge {name} is not an instruction model. Drop --judge-prompt.")
        return ClassifierJudge(load_classifier(name, fast=False), label_names)
    auto_class = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    return InstructionJudge(*load_pretrained(auto_class, name, "judge"), label_names, prompt)


def _instruction_config(name: str) -> Any:
    try:
        config = AutoConfig.from_pretrained(name)
    except (OSError, ValueError):
        return None  # Perhaps a TextAttack shortcut. If not, the classifier loader says so.
    return config if any(a.endswith(_WRITERS) for a in config.architectures or ()) else None


class ClassifierJudge:
    """Its classes are matched to the explained classifier's by name, or else by order."""

    def __init__(self, classifier: Classifier, label_names: Sequence[str]) -> None:
        own = [name.casefold() for name in classifier.label_names]
        wanted = [name.casefold() for name in label_names]
        self.classifier = classifier
        if set(wanted) <= set(own):
            # A class that only the judge has, such as neutral, agrees with nothing.
            names = dict(zip(wanted, label_names, strict=True))
            self.names = [names.get(name, name) for name in own]
        elif len(own) == len(wanted):
            self.names = list(label_names)
        else:
            raise UsageError(
                f"The judge's labels ({', '.join(classifier.label_names)}) do not match the "
                f"classifier's ({', '.join(label_names)}). Choose a judge for the same task."
            )

    def labels(self, rows: Sequence[Fields]) -> list[str]:
        if not rows:
            return []
        return [self.names[i] for i in self.classifier.probabilities(list(rows)).argmax(axis=1)]


class InstructionJudge:
    """Picks the label whose words the model is likeliest to answer with. Nothing is sampled."""

    def __init__(
        self, model: Any, tokenizer: Any, label_names: Sequence[str], prompt: str | None = None
    ) -> None:
        self.model, self.tokenizer, self.names = model, tokenizer, list(label_names)
        self.words = [name.replace("_", " ").lower() for name in label_names]
        if prompt is not None and "{text}" not in prompt:
            raise UsageError("--judge-prompt needs {text} where the text goes.")
        if prompt is None and all(word.removeprefix("label ").isdecimal() for word in self.words):
            raise UsageError(
                f"An instruction model cannot judge the labels {', '.join(label_names)}. "
                "Name them with --label-names."
            )
        is_sentiment = set(self.words) == {"positive", "negative"}
        self.template = prompt or (SENTIMENT_PROMPT if is_sentiment else GENERIC_PROMPT)
        self._answers = self._tokenized_answers()

    def prompt(self, row: Fields) -> str:
        share = _TEXT_TOKENS // max(1, len(row))
        texts = {name: self._cut(tokenizable(text), share) for name, text in row.items()}
        text = "\n".join(
            f"{name}: {text}" if len(row) > 1 else text for name, text in texts.items()
        )
        labels = f"{', '.join(self.words[:-1])} or {self.words[-1]}"
        return self.template.replace("{labels}", labels).replace("{text}", text)

    @torch.inference_mode()
    def labels(self, rows: Sequence[Fields]) -> list[str]:
        prompts = [self.prompt(row) for row in rows]
        unique = list(dict.fromkeys(prompts))
        encoded = [self._encode(prompt) for prompt in unique]
        verdicts = {}
        for batch in batches_by_length([len(tokens) for tokens in encoded], "Judging"):
            best = self._log_probabilities([encoded[index] for index in batch]).argmax(dim=1)
            for index, label in zip(batch, best.tolist(), strict=True):
                verdicts[unique[index]] = self.names[label]
        return [verdicts[prompt] for prompt in prompts]

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def _cut(self, text: str, limit: int) -> str:
        tokens = self._tokens(text)
        return text if len(tokens) <= limit else str(self.tokenizer.decode(tokens[:limit]))

    def _encode(self, prompt: str) -> list[int]:
        if self.model.config.is_encoder_decoder:
            return list(self.tokenizer(prompt, verbose=False).input_ids)
        if not self.tokenizer.chat_template:
            return list(self.tokenizer(f"{prompt}\nAnswer:", verbose=False).input_ids)
        message = {"role": "user", "content": f"{prompt}\nAnswer with the label alone."}
        return list(self.tokenizer.apply_chat_template([message], add_generation_prompt=True))

    def _tokenized_answers(self) -> list[list[tuple[int, ...]]]:
        """Each label's spellings, cut where they part from every other label's."""
        spellings = [[word] for word in self.words]
        if not self.model.config.is_encoder_decoder:
            lead = "" if self.tokenizer.chat_template else " "
            spellings = [[lead + word, lead + word.capitalize()] for word in self.words]
        end = self.tokenizer.eos_token_id
        whole = [[(*self._tokens(spelling), end) for spelling in label] for label in spellings]

        def telling_start(answer: tuple[int, ...], label: int) -> tuple[int, ...]:
            others = [other for i, answers in enumerate(whole) if i != label for other in answers]
            for length in range(1, len(answer) + 1):
                if all(other[:length] != answer[:length] for other in others):
                    return answer[:length]
            raise UsageError(
                f"The judge cannot spell {self.names[label]!r} apart from another label. "
                "Rename it with --label-names."
            )

        return [sorted({telling_start(a, i) for a in answers}) for i, answers in enumerate(whole)]

    def _log_probabilities(self, prompts: list[list[int]]) -> torch.Tensor:
        """Prompts by labels. Labels that differ in their first token share one forward pass."""
        stems = {answer[:-1] for answers in self._answers for answer in answers}
        steps = {stem: self._logits(prompts, stem).log_softmax(dim=-1) for stem in stems}

        def of(answer: tuple[int, ...]) -> torch.Tensor:
            return steps[answer[:-1]][:, range(len(answer)), list(answer)].sum(dim=1)

        by_label = [torch.stack([of(a) for a in answers]).logsumexp(0) for answers in self._answers]
        return torch.stack(by_label, dim=1)

    def _logits(self, prompts: list[list[int]], stem: tuple[int, ...]) -> torch.Tensor:
        """The logits for each token of the stem, and for the one after it."""
        width, device = max(map(len, prompts)), self.model.device
        rows = [(prompt, [0] * (width - len(prompt))) for prompt in prompts]
        if self.model.config.is_encoder_decoder:
            tokens = [prompt + gap for prompt, gap in rows]
            mask = torch.tensor([[1] * len(prompt) + gap for prompt, gap in rows], device=device)
            answer = [self.model.config.decoder_start_token_id, *stem]
            extra = {"decoder_input_ids": torch.tensor([answer] * len(rows), device=device)}
        else:
            tokens = [[*gap, *prompt, *stem] for prompt, gap in rows]
            mask = torch.tensor(
                [gap + [1] * (len(p) + len(stem)) for p, gap in rows], device=device
            )
            extra = {"position_ids": (mask.cumsum(dim=1) - 1).clamp(min=0)}
        kept = {} if self.model.config.is_encoder_decoder else {"logits_to_keep": len(stem) + 1}
        output = self.model(
            torch.tensor(tokens, device=device),
            attention_mask=mask,
            use_cache=False,
            **extra,
            **kept,
        )
        return output.logits[:, -len(stem) - 1 :]
