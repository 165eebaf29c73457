import pytest
from toys import Lexicon

from textattack_cf import UsageError
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.options import split_recipe
from textattack_cf.runs.job import Job


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("r", {}),
        ("r^a=1,b=x/y-z", {"a": "1", "b": "x/y-z"}),
        ("r^a=1^b=None", {"a": "1", "b": None}),
        ("r^beam-width = 5, c='x,y=2'", {"beam_width": "5", "c": "x,y=2"}),
        ("r^protect=['a','b'],c=007", {"protect": ["a", "b"], "c": "007"}),
        (r"r^protect=\d{1,3}", {"protect": r"\d{1,3}"}),
        ("r^a=__import__('os').getpid()", {"a": "__import__('os').getpid()"}),
    ],
)
def test_options_are_read_and_never_evaluated(spec, options):
    assert split_recipe(spec) == ("r", options)


def test_values_take_their_options_types():
    options = Job.create(ModelSource(), "closs-eo^beam_width=5,prune=True,protect=007").checked
    assert (options.beam_width, options.prune, options.protect) == (5, True, ("007",))


def test_defaults_are_the_papers():
    closs = Job.create(ModelSource(), "closs-eo").checked
    assert (closs.candidates, closs.appearances, closs.beam_width) == (30, 5, 15)
    assert closs.keep_share == closs.max_edit_rate == 0.3


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("closs-oe", "Did you mean 'closs-eo'"),
        ("closs-eo^beam_widht=5", "Did you mean 'beam_width'"),
        ("closs-eo^beam_width=0", "beam_width='0'.*greater than or equal to 1"),
        ("closs-eo^margin=1", "less than 1"),
        ("closs-eo^beam_width", "option=value"),
        ("deepwordbug^prune=True", "has no option prune"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_fix(spec, message):
    with pytest.raises(UsageError, match=message) as error:
        Job.create(ModelSource(), spec)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("typed", "protected"),
    [
        ("film,plot", ("film", "plot")),
        ("film, the plot,seed=1", ("film", "the plot")),
        ("'film,plot'", ("film,plot",)),
        ("'yes, and',none,don't,won't", ("yes, and", "none", "don't", "won't")),
        (r"\d{1,3},[,;]", (r"\d{1,3}", "[,;]")),
        ("['a,b','c]']", ("a,b", "c]")),
    ],
)
def test_commas_part_the_items_of_a_list(typed, protected):
    assert Job.create(ModelSource(), f"closs-eo^protect={typed}").checked.protect == protected


def test_a_phrase_given_as_a_keyword_keeps_its_comma():
    assert Job.create(ModelSource(), protect="well, no").checked.protect == ("well, no",)


@pytest.mark.parametrize("typed", ["none", "None"])
@pytest.mark.parametrize(("first", "target"), [("None", "none"), ("mild", None)])
def test_none_is_a_target_where_it_is_a_label(typed, first, target):
    source = ModelSource(Lexicon(), label_names=[first, "severe"])
    job = Job.create(source, f"fluent-flip^target={typed}", target="severe")
    assert job.checked.target == target
