from chat_server import chat_server, completion, isolated_chat  # noqa: F401
from own_recipes import Opposites
from toys import Lexicon

from textattack_cf import explain_all

TEXTS = ["a bad film", "the plot is great", ""]


def test_a_remote_classifiers_calls_are_foretold_and_counted(server, caplog):
    warned = []

    def answer(request):
        warned.append("Expect about 40 calls for 2 row(s), and at most 40" in caplog.text)
        return completion("yes" if "great" in request["messages"][-1]["content"] else "no")

    server.script(answer)
    options = {"label_names": ["no", "yes"], "query_budget": 20}
    results = explain_all(TEXTS, "openai:m", Opposites, **options)
    assert [result.status for result in results] == ["flipped", "flipped", "skipped"]
    assert all(warned)
    assert f"{len(warned)} classifier chat calls" in caplog.text


def test_a_local_classifier_gets_no_warning(caplog):
    explain_all(TEXTS, Lexicon(), Opposites)
    assert "calls" not in caplog.text
