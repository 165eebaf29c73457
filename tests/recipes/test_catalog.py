"""The table of recipes agrees with their classes and with the files in recipes/."""

import pytest
from conftest import ROOT

import textattack_cf
from textattack_cf.recipes.catalog import RECIPES, options_class


@pytest.mark.parametrize("name", RECIPES)
def test_the_catalog_agrees_with_each_recipe(name):
    assert options_class(name) is getattr(textattack_cf, RECIPES[name].recipe).options_class
    assert (ROOT / "recipes" / f"{name.replace('-', '_')}.py").exists()
