"""Putting a row into a prompt between `<text>` tags, and reading the answer from `<new>` tags."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from textattack_cf.models.chat import Question, Unusable
from textattack_cf.models.chat.messages import MARKUP, after_thinking, escape_markup
from textattack_cf.text.words import Fields, whole_words
from textattack_cf.transformations.prompts.wording import fill

# Characters that can stand in for the "<" of a tag in the user's text, so that it stays text.
_LOOKALIKES = "‹〈⟨❮❬"
# <new>TEXT</new> or <new field="NAME">TEXT</new>. Its groups are the name and the text.
_NEW = re.compile(
    r"""<new(?:\s+\w+\s*=\s*["']?([^"'>]*)["']?)?\s*>((?:(?!<new\b).)*?)</new\s*>""",
    re.IGNORECASE | re.DOTALL,
)
_WORDS = re.compile(r"<words>((?:(?!<words>).)*?)</words>", re.IGNORECASE | re.DOTALL)
# What some models write between the two fields of a pair.
_PAIR_SEPARATOR = "[SEP]"
# The most bytes that a list of words is expected to take.
_MAX_WORDS_SIZE = 400


class TaggedRow:
    """Writes the questions about one row, and reads their answers.

    Args:
        fields: The row's texts by name.
        editable: The names of those that may change.
    """

    def __init__(self, fields: Fields, editable: Sequence[str]) -> None:
        self._fields = fields
        self._editable = list(editable)
        self._is_pair = len(fields) > 1
        everything = "".join(fields.values())
        self._lookalike = next((c for c in _LOOKALIKES if c not in everything), _LOOKALIKES[-1])
        self._is_escaped = MARKUP.search(everything) is not None

    def escape(self, text: str) -> str:
        """Return `text` with anything that could pass for a tag or a chat token made harmless."""
        return escape_markup(text, self._lookalike)

    def rewrite_question(self, template: str, values: Mapping[str, str]) -> Question:
        """Fill in a prompt that asks for a rewrite. `read_rewrite` reads the answer."""
        openings = tuple(self._opening("new", name) for name in self._editable)
        if self._is_pair:
            shapes = " or ".join(f"{opening}...</new>" for opening in openings)
            layout = f"Answer with the whole of each field that you edit, as {shapes}, and no more."
        else:
            layout = "Answer with the whole edited input between <new> and </new>, and no more."
        size = sum(len(self._fields[name].encode()) for name in self._editable)
        originals = tuple(self.escape(self._fields[name].strip()) for name in self._editable)
        prompt = self._prompt(template, values, layout)
        return Question(prompt, size, openings, "</new>", originals=originals)

    def words_question(self, template: str, values: Mapping[str, str]) -> Question:
        """Fill in a prompt that asks for a list of words. `read_words` reads the answer."""
        layout = "Answer with those words only, separated by commas, between <words> and </words>."
        size = min(sum(len(text.encode()) for text in self._fields.values()), _MAX_WORDS_SIZE)
        return Question(self._prompt(template, values, layout), size, ("<words>",), "</words>")

    def read_rewrite(self, answer: str) -> dict[str, str]:
        """Return the row as an answer rewrites it, or raise `Unusable`.

        Of several tags for one field, the last counts. A field keeps the white space around it.
        """
        found = _NEW.findall(after_thinking(answer))
        if not found:
            raise Unusable("untagged")
        rewritten = dict(self._fields)
        for name, text in self._by_field(found).items():
            if not text.strip():
                raise Unusable("empty")
            if MARKUP.search(text) and not self._is_escaped:
                raise Unusable("malformed")
            if name in self._editable:
                text = text.replace(self._lookalike, "<") if self._is_escaped else text
                old = self._fields[name]
                rewritten[name] = old.replace(old.strip(), text.strip(), 1)
        if rewritten == dict(self._fields):
            raise Unusable("unchanged")
        return rewritten

    def read_words(self, answer: str) -> list[str]:
        """Return the row's words that an answer names, in tags or not, or raise `Unusable`."""
        answer = after_thinking(answer)
        listed = (_WORDS.findall(answer) or [answer])[-1]
        editable = {name: self._fields[name] for name in self._editable}
        own = {word.text.lower(): word.text for word in whole_words(editable)}
        named = (word.text.lower() for word in whole_words({"answer": listed}))
        if words := list(dict.fromkeys(own[word] for word in named if word in own)):
            return words
        raise Unusable("without a word of the text")

    def _by_field(self, found: list[tuple[str, str]]) -> dict[str, str]:
        """Match an answer's (name, text) tags to the fields: by name, or else by their order."""
        names, texts = list(self._fields), [text for _, text in found]
        if not self._is_pair:
            return {names[0]: texts[-1]}
        by_tag = {_attribute(name): name for name in names}
        if named := {by_tag[tag]: text for tag, text in found if tag in by_tag}:
            return named
        for order in (names, self._editable):
            for parts in (texts[-1].split(_PAIR_SEPARATOR), texts):
                if len(parts) == len(order):
                    return dict(zip(order, parts, strict=True))
        raise Unusable("naming no field")

    def _opening(self, tag: str, field: str) -> str:
        return f'<{tag} field="{_attribute(field)}">' if self._is_pair else f"<{tag}>"

    def _prompt(self, template: str, values: Mapping[str, str], layout: str) -> str:
        """Fill in `template`. `layout` says how to answer, and is added unless the prompt does."""
        text = "\n".join(
            f"{self._opening('text', name)}{self.escape(text)}</text>"
            for name, text in self._fields.items()
        )
        if "{format}" not in template and "<new" not in template:
            template += "\n\n{format}"
        return fill(template, {**values, "text": text, "format": layout})


def _attribute(field: str) -> str:
    """Return a field's name without the characters that would end a tag's attribute."""
    return re.sub(r"""["'<>]""", "_", field)
