"""The public names explain themselves, and the manual's generated parts are up to date."""

import ast
import inspect
import runpy
from importlib import import_module

import pytest
from conftest import ROOT

import textattack_cf
from textattack_cf.options import check_options
from textattack_cf.recipes.catalog import RECIPES, options_class

DOCS = runpy.run_path(str(ROOT / "scripts/docs"))
MODULES = list(map(import_module, DOCS["PUBLIC_MODULES"]))
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}


@pytest.mark.parametrize("name", PUBLIC)
def test_help_gives_the_arguments_the_result_and_an_example(name):
    public = PUBLIC[name]
    if name in (entry.recipe for entry in RECIPES.values()):
        public = public.build
    text = inspect.getdoc(public)
    assert "Example:" in text and "docs/" not in text
    assert inspect.isclass(public) or "Returns:" in text or "Yields:" in text
    if name not in ("UsageError", "CounterfactualRecipe"):
        assert [one for one in inspect.signature(public).parameters if f"{one}:" not in text] == []


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_option_is_a_described_keyword_whose_default_is_no_choice(recipe):
    kind = options_class(recipe)
    _, *keywords = inspect.signature(PUBLIC[RECIPES[recipe].recipe].build).parameters.values()
    defaults = {keyword.name: keyword.default for keyword in keywords}
    assert defaults.keys() == kind.model_fields.keys() == kind.descriptions().keys()
    assert check_options(kind, defaults).chosen == set()


def test_type_checkers_see_every_export_of_the_root():
    tree = ast.parse(inspect.getsource(textattack_cf))
    aliases = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)}
    assert aliases >= set(textattack_cf.__all__)


def test_the_page_of_options_is_up_to_date():
    written = (ROOT / "docs/options.md").read_text(encoding="utf-8")
    assert written == DOCS["options_page"](), "Run scripts/docs."


def test_the_api_reference_builds_with_every_public_name(tmp_path):
    DOCS["write_reference"](tmp_path)
    pages = "".join(page.read_text(encoding="utf-8") for page in tmp_path.rglob("*.html"))
    assert [name for name in PUBLIC if f'id="{name}"' not in pages] == []
