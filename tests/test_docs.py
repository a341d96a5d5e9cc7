"""The docs are true: references match the code, and the commands in them work."""

import json
import re
import tomllib
from typing import Annotated

import jsonschema
import pytest
from pydantic import TypeAdapter

from inbound.settings.config import Config
from inbound.settings.load import load
from inbound.settings.values import Section
from tests import references
from tests.office import inbound
from tests.pages import blocks, script, shell
from tests.references import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def models(base=Section):
    for model in base.__subclasses__():
        yield model
        yield from models(model)


@pytest.mark.parametrize("name", references.MADE)
def test_what_is_made_from_the_code_is_current(name):
    assert (ROOT / name).read_text() == references.MADE[name](), "run scripts/references"


@pytest.mark.parametrize("name", references.SECTIONS)
def test_the_config_reference_has_each_key_and_its_default(name):
    model = next(each for each in (Config, *models()) if each.__name__ == name)
    rows = references.documented(name)

    assert rows.keys() == model.model_fields.keys()
    for key, field in model.model_fields.items():
        written = rows[key][0]
        if re.fullmatch("`[^`]+`", written):
            kind = TypeAdapter(Annotated[field.annotation, None, *field.metadata])
            value = tomllib.loads(f"x = {written.strip('`')}")["x"]
            assert kind.validate_python(value) == field.default, key
        elif written in ("", "required"):
            assert field.is_required() == (written == "required"), key
            assert field.is_required() or field.default_factory or not field.default, key


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.toml")), ids=lambda p: p.name)
def test_the_schema_accepts_each_example_and_refuses_a_typo(path):
    schema, config = json.loads(inbound("schema").out), tomllib.loads(path.read_text())

    jsonschema.validate(config, schema)
    next(iter(config["feeds"].values()))["source"]["recursiv"] = True
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, schema)


def test_the_readmes_config_loads(tmp_path):
    ((_, text),) = blocks(ROOT / "README.md", "toml")
    (tmp_path / "inbound.toml").write_text(text)

    assert load(tmp_path / "inbound.toml").feeds


def test_the_how_tos_run(tmp_path):
    printed = shell(script(ROOT / "docs/howto.md"), tmp_path)

    assert "0 gone, 0 different" in printed
    assert list((tmp_path / "tour/moved/29999").iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), flags=re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_command_has_an_example():
    assert [path for path, command in references.all_commands() if path not in command.help] == []
