"""An editor that swaps words by a table.

conftest.py puts it in the default model's place. The fixture `editor` gives it to a test to change.
"""

import re

from textattack_cf.models.chat.messages import Reply, Response

_PAIRS = "good/bad great/awful wonderful/dull fine/poor nice/boring love/hate lively/clumsy"
_PAIRS += " excellent/terrible"
OPPOSITES = {a: b for pair in _PAIRS.split() for a, b in (pair.split("/"), pair.split("/")[::-1])}


def swapped(text, table=OPPOSITES):
    def other(word):
        new = table.get(word[0].lower(), word[0])
        return new.capitalize() if word[0].istitle() else new

    return re.sub(r"\w+", other, text)


def text_in(prompt):
    return prompt.partition("Text: ")[2].rpartition("\n")[0]


class ScriptedEditor:
    remote, location, tokens_a_second = False, "scripted", None

    def __init__(self):
        self.reset()

    def reset(self):
        self.answers, self.asked, self.bonuses = [], [], []

    def script(self, *answers):
        """Give these in turn, and then the last for ever. A function is given the text."""
        self.answers = list(answers)

    def complete(self, request):
        self.bonuses.append(request.question.copy_bonus)
        return Response([Reply(self.answer(request.question.messages))])

    def answer(self, messages):
        self.asked.append(prompt := messages[-1]["content"])
        answer = (self.answers.pop(0) if self.answers[1:] else [*self.answers, swapped][0]) or ""
        return f"<new>{answer(text_in(prompt)) if callable(answer) else answer}</new>"


EDITOR = ScriptedEditor()
