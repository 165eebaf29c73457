import json

import pytest
from scoring_samples import result, saved, tiny_model
from toys import Lexicon

from textattack_cf.errors import UsageError
from textattack_cf.metrics import joined
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.runs.result_files import read_results, reclassified

PAPER_HEADER = "original_text,original_score,counterfactual_text,counterfactual_score,found_flip\n"
LOG_HEADER = "original_text,perturbed_text,original_output,perturbed_output,result_type\n"


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "results"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def jsonl(*results):
    return "".join(json.dumps(each.to_dict()) + "\n" for each in results)


def test_the_papers_texts_stay_as_stored_and_flips_come_from_its_scores(file):
    rows = "dull ,0.1,null,0.9,False\nq [SEP] a,0.9,q a,0.6,True\nNA,0.9,,0.2,True\n"
    results, names = read_results(file("\ufeff" + PAPER_HEADER + rows), ["no", "yes"])
    assert [(joined(r.original), joined(r.counterfactual)) for r in results] == [
        ("dull ", "null"),
        ("q [SEP] a", "q a"),
        ("NA", ""),
    ]
    assert [r.status for r in results] == ["flipped", "not_flipped", "flipped"]
    assert list(results[1].original.values()) == ["q", "a"]
    assert (names, results[0].counterfactual_label) == (["no", "yes"], "yes")


def test_a_file_that_has_been_through_a_spreadsheet_or_a_chat(file):
    header = PAPER_HEADER.replace("_", " ").replace(",", ";").title()
    [found] = read_results(file(f"```\n{header}dull, slow;0,1;fine;0,9;True\n```")).explanations
    assert (found.status, found.original) == ("flipped", {"text": "dull, slow"})
    assert read_results(file("\ufeff" + jsonl(found))).explanations == [found]


@pytest.mark.parametrize("colours", ["file", None])
def test_a_log_written_by_textattack_gives_back_the_texts(colours, tmp_path):
    from collections import OrderedDict

    import torch
    from textattack.attack_results import (
        FailedAttackResult,
        SkippedAttackResult,
        SuccessfulAttackResult,
    )
    from textattack.goal_function_results import ClassificationGoalFunctionResult
    from textattack.loggers import CSVLogger
    from textattack.shared import AttackedText

    def scored(text, label):
        return ClassificationGoalFunctionResult(text, torch.eye(3)[label], label, 0, 0.5, 7, 0)

    single = AttackedText("Note: this is a [dull] film,\nand a long one")
    pair = AttackedText(OrderedDict(question="who made the film", answer="nobody we\nknow of"))
    changed = single.replace_word_at_index(4, "fine"), pair.replace_word_at_index(4, "someone")
    path = tmp_path / "log.csv"
    logger = CSVLogger(str(path), colours)
    logger.log_attack_result(SuccessfulAttackResult(scored(single, 0), scored(changed[0], 2)))
    logger.log_attack_result(FailedAttackResult(scored(pair, 0), scored(changed[1], 0)))
    logger.log_attack_result(SkippedAttackResult(scored(single, 1)))
    logger.flush()

    results, names = read_results(path)
    assert [(r.status, r.original, r.counterfactual) for r in results] == [
        ("flipped", single._text_input, changed[0]._text_input),
        ("not_flipped", pair._text_input, changed[1]._text_input),
        ("skipped", single._text_input, None),
    ]
    assert names == ["0", "1", "2"]
    assert (results[0].counterfactual_label, results[0].queries) == ("2", 7)


def test_our_own_log_with_a_refused_row(tmp_path):
    from textattack import AttackArgs, Attacker
    from textattack.datasets import Dataset
    from textattack.search_methods import GreedySearch
    from toys import Lexicon, TableSwap

    from textattack_cf import CounterfactualAttack
    from textattack_cf.goal_functions import LabelFlip

    path = tmp_path / "log.csv"
    swap = TableSwap({"bad": ["good"]})
    attack = CounterfactualAttack(LabelFlip(Lexicon()), [], swap, GreedySearch())
    attack.perplexity_model = saved(tiny_model(), tmp_path / "lm")
    arguments = AttackArgs(log_to_csv=str(path), silent=True, disable_stdout=True)
    Attacker(attack, Dataset([("?!", 1), ("a bad film", 0)]), arguments).attack_dataset()
    assert [(r.status, r.original_label) for r in read_results(path).explanations] == [
        ("skipped", None),
        ("flipped", "0"),
    ]


def test_a_model_rescores_a_rewrite_that_merged_a_pair(file, tiny_classifier):
    from textattack_cf.models.classifiers.loading import load_classifier

    rows = "the film [SEP] is awful,0,the film is great,0\nit [SEP] is bad,0,it [SEP] is awful,1\n"
    stored = read_results(file(PAPER_HEADER + rows))
    classifier = load_classifier(tiny_classifier)
    results = reclassified(stored, classifier).explanations
    for found in results:
        [alone] = classifier.probabilities([found.counterfactual])
        assert list(found.counterfactual_probabilities.values()) == pytest.approx(alone, abs=1e-5)
    assert results[0].counterfactual_label == "positive"


def test_our_records_can_be_limited_and_their_labels_renamed(file):
    first = result("dull", "fine")
    path = file(jsonl(first, result("so", None, "skipped")))
    assert read_results(path, limit=1) == ([first], ["negative", "positive"])
    renamed = read_results(path, ["bad", "good"]).explanations[0]
    assert renamed.counterfactual_label == "good"
    assert renamed.original_probabilities == {"bad": 0.9, "good": 0.1}
    with pytest.raises(UsageError, match="2 classes"):
        read_results(path, ["bad"])


def test_a_model_overrules_the_stored_flips(file):
    stored = (
        result("dull", "drab"),
        result("dull", "fine", "not_flipped"),
        result("", None, "error"),
    )
    classifier = ModelSource(Lexicon(), label_names=["no", "yes"]).load()
    results, names = reclassified(read_results(file(jsonl(*stored))), classifier)
    assert [r.status for r in results] == ["not_flipped", "flipped", "error"]
    assert (names, results[1].counterfactual_label) == (["no", "yes"], "yes")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no results"),
        (PAPER_HEADER, "holds no results"),
        ("text,label\ndull,0\n", "is not a result file"),
        ('{"text": "dull"}\n', "Line 1 of"),
        (PAPER_HEADER + "a,0.1,b,0.9\na,nan,b,0.9\n", "row 1 of .* not a probability"),
        (PAPER_HEADER + "a,0.1\n", "row 0 of"),
        (PAPER_HEADER + 'a,0.1,"cut off', "row 0 of"),
        (LOG_HEADER + "a,b,une,deux,Successful\n", "not a class number"),
        (PAPER_HEADER.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_gets_one_line(file, content, message):
    with pytest.raises(UsageError, match=message):
        read_results(file(content))
