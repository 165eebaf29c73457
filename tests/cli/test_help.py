"""The command's help describes options in the words of the options themselves."""

import pytest

from textattack_cf.cli import main
from textattack_cf.options.common import Options
from textattack_cf.recipes.catalog import RECIPES, options_class


def squeezed(text):
    """Help is wrapped at spaces and hyphens."""
    return "".join(text.split())


@pytest.fixture
def help_for(capsys):
    def help_for(command):
        with pytest.raises(SystemExit, match="0"):
            main(command.split())
        return capsys.readouterr().out

    return help_for


@pytest.mark.parametrize("option", ["target", "margin", "protect", "reader", "word_effects"])
def test_a_flag_has_its_options_description(option, help_for):
    assert squeezed(Options.descriptions()[option]) in squeezed(help_for("explain --help"))


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipes_help_describes_all_its_options(recipe, help_for):
    _, listing = help_for(f"explain --recipe {recipe} --help").split(f"options of {recipe} ")
    for name, description in options_class(recipe).descriptions().items():
        assert f"\n  {name}=" in listing
        assert squeezed(description) in squeezed(listing)


@pytest.mark.parametrize(
    "command", ["explain -h --recipe=closs-eo^seed=1", "compare --recipes closs-eo --help"]
)
def test_a_recipes_help_gives_the_defaults(command, help_for):
    assert "\n  beam_width=15\n" in help_for(command)
