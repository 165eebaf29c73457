"""Programs that follow a released version's docs keep working, but as CHANGELOG.md says."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest

from textattack_cf.cli import main
from textattack_cf.options import check_options
from textattack_cf.recipes.catalog import options_class

FIRST, SECOND = (
    json.loads((Path(__file__).parent / folder / "interface.json").read_text())
    for folder in ("version_1", "version_2_recipes")
)
INTERFACE = {part: FIRST[part] | SECOND.get(part, {}) for part in FIRST}


@pytest.mark.parametrize(("path", "released"), [*FIRST["calls"].items(), *SECOND["calls"].items()])
def test_every_released_call_still_binds(path, released):
    target = pkgutil.resolve_name(path)
    assert callable(target)
    if not released:
        return
    signature = inspect.signature(target)
    named = [name for name, kind, *_ in released if not kind.startswith("VAR_")]
    positional = [name for name, kind, *_ in released if kind == "POSITIONAL_OR_KEYWORD"]
    required = [name for name, kind, *default in released if name in named and not default]
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **dict.fromkeys(set(named) - set(positional)))
    signature.bind(**dict.fromkeys(named))
    signature.bind(**dict.fromkeys(required))


@pytest.mark.parametrize("recipe", INTERFACE["options"])
def test_every_released_option_is_still_taken(recipe):
    deleted = {"fluency_lm", *(["masked_lm"] if recipe == "contrast-flip" else [])}
    released = {k: v for k, v in INTERFACE["options"][recipe].items() if k not in deleted}
    assert check_options(options_class(recipe), released).model_dump().keys() >= released.keys()


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_every_released_flag_is_still_offered(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(re.findall(r"--[\w-]+", capsys.readouterr().out)) >= set(INTERFACE["flags"][command])
