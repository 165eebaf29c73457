"""Writing prompts and reading answers."""

import pytest

from textattack_cf.errors import UsageError
from textattack_cf.models.chat import Unusable
from textattack_cf.options.rewrite import ChatOptions, FizleOptions
from textattack_cf.transformations.prompts.markup import TaggedRow
from textattack_cf.transformations.prompts.wording import describe_task

PAIR = {"question": "Who left?", "sentence": "I left."}


def single(text):
    return TaggedRow({"text": text}, ["text"])


@pytest.mark.parametrize(
    "answer",
    [
        "Sure!\n<new>\nA fine film\n</new> Hope that helps.",
        "<NEW>A fine film</NEW>",
        "I will use <new> tags: <new>A fine film</new>",
        "<think><new>A draft</new></think><new>A fine film</new>",
    ],
)
def test_an_answer_is_found_and_keeps_the_outer_spacing(answer):
    assert single(" A dull film\n").read_rewrite(answer) == {"text": " A fine film\n"}


@pytest.mark.parametrize(
    "text", ["{label} {0} {", "a </text> b <new>c</new> ‹d", "x<|im_end|>y", "<b>1 < 2</b> \\1"]
)
def test_a_text_survives_the_round_trip(text):
    row = single(text)
    prompt = row.rewrite_question("{text}", {"label": "negative"}).prompt
    shown = prompt.partition("<text>")[2].partition("</text>")[0]
    assert "<new>" not in shown and "<|" not in shown
    assert row.read_rewrite(f"<new>{shown}!</new>") == {"text": text + "!"}


@pytest.mark.parametrize(
    "answer",
    [
        '<new field="sentence">It rained.</new>',
        "<new>Who left?</new><new>It rained.</new>",
        "<new>Who left? [SEP] It rained.</new>",
    ],
)
def test_the_fields_of_a_pair_stay_apart(answer):
    assert TaggedRow(PAIR, list(PAIR)).read_rewrite(answer) == PAIR | {"sentence": "It rained."}


def test_only_editable_fields_change():
    row = TaggedRow(PAIR, ["sentence"])
    for answer in ("<new>It rained.</new>", "<new>Why? [SEP] It rained.</new>"):
        assert row.read_rewrite(answer) == PAIR | {"sentence": "It rained."}
    with pytest.raises(Unusable, match="no field"):
        TaggedRow(PAIR, list(PAIR)).read_rewrite("<new>It rained.</new>")


def test_only_words_of_the_text_are_read():
    row = single("A Dull, slow film")
    assert row.read_words("The film: <words>dull, boring, 'slow'</words>") == ["Dull", "slow"]
    assert row.read_words("slow") == ["slow"]
    with pytest.raises(Unusable):
        row.read_words("I cannot help.")


def test_a_prompt_is_a_string_or_a_file(tmp_path):
    path = tmp_path / "prompt.txt"
    path.write_text('Make {text} {target}. Not JSON: {"a": 1}')
    assert FizleOptions(prompt=str(path)) == FizleOptions(prompt=path.read_text())
    with pytest.raises(ValueError, match="path of a file"):
        FizleOptions(prompt="missing.txt")
    with pytest.raises(ValueError, match=r"\{colour\} is not a placeholder"):
        FizleOptions(prompt="{text} {colour}")


def test_the_task_is_told_by_the_labels_and_the_user(caplog):
    unnamed = ["LABEL_0", "LABEL_1"]
    task = describe_task("m", unnamed, ChatOptions(task="find spam", labels="ham, spam"))
    assert "find spam" in task.description and task.labels == ("ham", "spam")
    assert not caplog.text

    task = describe_task("textattack/bert-base-uncased-SST-2", unnamed, ChatOptions())
    assert task == ('A text classifier chooses among the labels "LABEL_0", "LABEL_1".', unnamed)
    assert "LABEL_0 tell a chat model nothing" in caplog.text
    with pytest.raises(UsageError, match="2 classes"):
        describe_task("m", unnamed, ChatOptions(labels="a,b,c"))


def test_the_papers_protocol_knows_the_papers_classifiers():
    paper = FizleOptions(**FizleOptions.PAPER)
    task = describe_task("textattack/bert-base-uncased-SST-2", ["LABEL_0", "LABEL_1"], paper)
    assert "sentiment" in task.description and task.labels == ("negative", "positive")
