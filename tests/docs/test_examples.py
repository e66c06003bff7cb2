"""The docs' examples run as written, and their tables name just what the code has."""

import json
import re
import shlex
from dataclasses import fields

import click
import pytest
import requests
from bs4 import BeautifulSoup
from pydantic import BaseModel

from blueprints.api.endpoint import ENDPOINTS
from blueprints.api.memberships import Membership
from blueprints.api.reports import MonthReport
from commands import holdfirst
from rules import catalogue_change, catalogue_file
from rules.bucket_url import parse_bucket_url
from rules.catalogue_file import parse_toml
from rules.stripe_facts import EVENTS
from rules.verdict import Reason
from sandbox.account import Switches
from services.grants.base import GrantKind
from services.orders.public_order import PublicOrder
from settings import Settings
from tests.support.world import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix().removeprefix("docs/"): path.read_text()
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "rules/data/README.md")
}
EVERYTHING = "\n".join(PAGES.values())
SANDBOX = "http://127.0.0.1:12111"
SOURCE_FOLDERS = "blueprints commands gateways models rules sandbox services static templates"


def blocks(text, language):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL)
    return [body for kind, body in found if kind == language]


def quoted(text):
    """Whatever is in backticks, outside blocks."""
    return re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))


def shell_lines(text):
    return "".join(blocks(text, "sh")).replace("\\\n", "").splitlines()


def first_column(page, heading=None):
    text = (
        PAGES[page].partition(f"# {heading}\n")[2].partition("\n#")[0] if heading else PAGES[page]
    )
    return {name for cell in re.findall(r"^ *\| (.*?) \|", text, re.M) for name in quoted(cell)}


@pytest.fixture
def demo(world):
    for name in ("studio", "price-list", "memberships"):
        world.load(parse_toml((ROOT / f"examples/{name}.toml").read_bytes()))
    return world


def test_every_command_and_option_that_is_named_exists():
    lines = (line.removeprefix("sudo ") for line in quoted(EVERYTHING) + shell_lines(EVERYTHING))
    named = set()
    holdfirst.list_commands(click.Context(holdfirst))  # which loads them all
    for line in (each for each in lines if re.match(r"(\.venv/bin/)?holdfirst [a-z]", each)):
        command, words = holdfirst, line.partition("#")[0].split()[1:]
        while isinstance(command, click.Group) and words:
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        options = {name for each in command.params for name in each.opts} | {"--help"}
        assert set(re.findall(r"--[\w-]+", " ".join(words))) <= options, line
        named.add(command)
    groups = (getattr(each, "commands", {"": each}) for each in holdfirst.commands.values())
    assert {command for group in groups for command in group.values()} <= named


def test_the_requests_succeed(demo):
    key = demo.api.headers["Authorization"].split()[1]
    lines = [line for line in shell_lines(EVERYTHING) if line.startswith("curl ")]
    assert lines
    for line in sorted(lines, key=lambda line: SANDBOX in line):  # since that one plants a fault
        _, url, *words = shlex.split(line.replace("$KEY", key))
        options = list(zip(words[::2], words[1::2], strict=True))
        body = dict(options).get("-d")
        as_curl = {"Content-Type": "application/x-www-form-urlencoded"} if body else {}
        headers = as_curl | dict(value.split(": ") for name, value in options if name == "-H")
        if url.startswith(SANDBOX):
            answer = requests.post(
                url.replace(SANDBOX, demo.rig.sandbox.url), body, headers=headers
            )
        else:
            method = "POST" if body else "GET"
            answer = demo.app.test_client().open(url, method=method, data=body, headers=headers)
        assert answer.status_code in (200, 201), (line, answer.text)


def test_each_item_of_the_api_can_be_bought(demo):
    items = re.findall(r"\| `(\{\".*\})` \|", PAGES["api.md"])
    assert items
    for item in items:
        demo.api.checkout(json.loads(item))


def test_the_links_and_the_embed_code_name_what_is_on_sale(demo):
    for link in re.findall(r"https://shop\.example(/[^\s\"]+)", PAGES["integrating.md"]):
        assert demo.visitor().get(link).status == 200, link
    [html] = blocks(PAGES["integrating.md"], "html")
    offered = demo.visitor().get("/embed/prices").response.json
    tables = {"price": "prices", "standard": "standard", "buy": "buttons", "seats": "seats"}
    for name, table in tables.items():
        element = BeautifulSoup(html, "html.parser").select_one(f"[data-holdfirst-{name}]")
        assert element[f"data-holdfirst-{name}"] in offered[table]


def test_the_catalogue_examples_load_one_after_another():
    shop = None
    for example in blocks(PAGES["catalogue.md"], "toml"):
        shop = catalogue_change.plan(parse_toml(example.encode()), shop).catalogue
    assert shop.price(shop.products["ebook"], shop.regions["india"]).amount == 630_00


def test_every_key_of_the_catalogue_is_described():
    tables = [it for it in vars(catalogue_file).values() if type(it) is type(BaseModel)]
    keys = {field.alias or name for it in tables for name, field in it.model_fields.items()}
    assert first_column("catalogue.md") <= keys
    described = set(re.findall(r"\w+", " ".join(quoted(PAGES["catalogue.md"]))))
    assert keys - described <= set(catalogue_file.CatalogueFile.model_fields)


def test_the_settings_and_their_defaults_are_those_of_the_code():
    settings = {name.upper(): field.default for name, field in Settings.model_fields.items()}
    assert first_column("settings.md") == set(settings)
    assert set(re.findall(r"HOLDFIRST_(\w+)", EVERYTHING)) <= set(settings)
    for name, number in re.findall(r"^\| `(\w+)` \| (\d+) \|", PAGES["settings.md"], re.M):
        assert settings[name] == int(number), name
    urls = re.findall(r"HOLDFIRST_BUCKET_URL=(\S+)", PAGES["bucket.md"])
    assert {parse_bucket_url(url).name for url in urls} == {"my-bucket"}


def test_the_api_page_has_every_call_and_field():
    def plain(call):
        return re.sub(r"<\w+>|(?<=/)[A-Z][A-Z-]+", "*", call.partition("?")[0])

    calls = {plain(each) for each in first_column("api.md") if re.match(r"(GET|POST) ", each)}
    assert calls == {plain(f"{each.method} {each.rule}") for each in ENDPOINTS}
    assert first_column("api.md", "Order") == set(PublicOrder.model_fields)
    assert first_column("api.md", "Membership") == set(Membership.model_fields)
    assert set(MonthReport.model_fields) < first_column("api.md", "Reports")
    described = set(re.findall(r"\w+", " ".join(quoted(PAGES["api.md"]))))
    for model in (model for each in ENDPOINTS for model in each.models.values()):
        assert {field.alias or name for name, field in model.model_fields.items()} <= described


def test_the_other_tables_are_complete():
    assert first_column("orders.md", "States") == set(Reason) - {Reason.ORDER_CLOSED}
    assert first_column("sandbox.md", "Switches") == {each.name for each in fields(Switches)}
    assert set(quoted(PAGES["stripe.md"].partition("# Events")[2].partition("\n#")[0])) == EVENTS


def test_the_files_and_functions_that_maintainers_are_sent_to_exist():
    folders = (*SOURCE_FOLDERS.split(), "tests")
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    paths += (ROOT / folder for folder in folders)
    known = "".join(f"/{path.relative_to(ROOT)}{'/' * path.is_dir()}\n" for path in paths)
    source = "".join(
        path.read_text()
        for path in paths
        if path.suffix in (".py", ".html") and not path.is_relative_to(ROOT / "tests")
    )
    words = set(re.findall(r"\w+", source))
    for name in quoted(PAGES["architecture.md"] + PAGES["internals.md"]):
        if re.search(r"(\.(py|js|html|typ)|/)$", name):
            assert f"/{name}\n" in known, name
        else:
            assert set(re.findall(r"\w+", name)) <= words, name
    assert first_column("internals.md") <= set(vars(GrantKind))


def test_each_function_in_the_reading_order_is_in_its_file():
    rows = re.findall(r"^\| `(\S+\.py)` \| (.*?) \|", PAGES["architecture.md"], re.M)
    assert rows
    for file, functions in rows:
        source = (ROOT / ("" if file.startswith("blueprints") else "services") / file).read_text()
        assert all(f"def {name}(" in source for name in quoted(functions)), (file, functions)
