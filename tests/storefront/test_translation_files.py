"""Every language has every message, and each can be filled in."""

import ast
import re
import subprocess
import sys
from collections import Counter

import pytest
from babel.messages.catalog import Message
from babel.messages.pofile import read_po
from jinja2 import Environment, nodes

from rules.language import ENGLISH, FOLDER, LANGUAGES, gettext, ngettext, speaking
from tests.support.world import ROOT

SOURCES = ("blueprints", "models", "rules", "services", "templates")
PLACEHOLDER, TAG = re.compile(r"%\((\w+)\)[sd]|%%"), re.compile(r"<[^>]*>")
# How many of each function's first arguments are text, and which of those are messages.
FUNCTIONS = {
    **dict.fromkeys(["_", "gettext", "lazy_gettext"], slice(0, 1)),
    "pgettext": slice(1, 2),
    "ngettext": slice(0, 2),
}


def read(path):
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def by_key(catalog):
    return {(each.context, each.id): each for each in catalog if each.id}


@pytest.fixture(scope="module")
def wanted(tmp_path_factory):
    template = tmp_path_factory.mktemp("messages") / "messages.pot"
    extract = [sys.executable, "-m", "babel.messages.frontend", "-q", "extract"]
    subprocess.run(
        [*extract, "-F", "pyproject.toml", "-o", template, *SOURCES], cwd=ROOT, check=True
    )
    return by_key(read(template))


def faults_of(message):
    english = message.id[-1] if message.pluralizable else message.id
    forms = message.string if message.pluralizable else [message.string]
    if message.fuzzy or not all(forms):
        yield "is not translated"
        return
    needed = placeholders_in(english)
    for text in forms:
        # A singular may have a word for its number.
        optional = {"%(num)d"} if message.pluralizable and text is forms[0] else set()
        if not needed - optional <= placeholders_in(text) <= needed or has_stray_percent(text):
            yield "has a broken placeholder"
        # A template trusts a translation as HTML, in an attribute too.
        has_other_tags = Counter(TAG.findall(text)) != Counter(TAG.findall(english))
        if has_other_tags or re.search('["<>]', TAG.sub("", text)):
            yield "has other markup"


def placeholders_in(text):
    return {found[0] for found in PLACEHOLDER.finditer(text)} - {"%%"}


def has_stray_percent(text):
    return "%" in PLACEHOLDER.sub("", text)


def test_the_six_languages_are_there():
    assert set(LANGUAGES) >= {"en", "de", "fr", "es", "pt-BR", "hi"}


@pytest.mark.parametrize("language", [each for each in LANGUAGES if each != ENGLISH])
def test_a_language_has_every_message_whole(wanted, language):
    found = by_key(read(FOLDER / f"{language}.po"))
    assert len(wanted) > 100
    assert found.keys() == wanted.keys(), "Run `make translations`, and translate what is new."
    assert [(key, fault) for key, each in found.items() for fault in faults_of(each)] == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "is not translated"),
        ("%(betrag)s zahlen", "has a broken placeholder"),
        ("%(amount)s zu 100% zahlen", "has a broken placeholder"),
        ("%(amount)d zahlen", "has a broken placeholder"),
        ("<b>%(amount)s</b> zahlen", "has other markup"),
        ('"%(amount)s" zahlen', "has other markup"),
    ],
)
def test_a_bad_translation_is_found(text, fault):
    assert list(faults_of(Message("Pay %(amount)s", text))) == [fault]


def python_calls(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Call) and (name := getattr(node.func, "id", None)) in FUNCTIONS:
            texts = [getattr(each, "value", None) for each in node.args]
            yield name, texts, {each.arg for each in node.keywords}


def template_calls(path):
    jinja = Environment(extensions=["jinja2.ext.i18n"])
    jinja.install_null_translations(newstyle=True)
    for node in jinja.parse(path.read_text()).find_all(nodes.Call):
        if (name := getattr(node.node, "name", None)) in FUNCTIONS:
            texts = [getattr(each, "value", None) for each in node.args]
            yield name, texts, {each.key for each in node.kwargs}


def test_each_message_is_written_out_and_is_given_its_values():
    faults, calls = [], 0
    for path in (each for folder in SOURCES for each in (ROOT / folder).rglob("*.*")):
        find = {".py": python_calls, ".html": template_calls, ".txt": template_calls}.get(
            path.suffix
        )
        for name, texts, given in find(path) if find else ():
            calls, given = calls + 1, given | ({"num", ""} if name == "ngettext" else {""})
            for text in texts[FUNCTIONS[name]]:
                if not isinstance(text, str):
                    faults.append((path.name, "is not a literal, so it cannot be extracted"))
                elif has_stray_percent(text) or not (
                    None in given or set(PLACEHOLDER.findall(text)) <= given  # None for **values
                ):
                    faults.append((path.name, text))
    assert (faults, calls > 100) == ([], True)


def test_each_language_counts_in_its_own_way():
    def seats_left(number):
        return ngettext("%(num)d seat left", "%(num)d seats left", number).replace(str(number), "")

    for language, zero_is_like in (("en", 2), ("de", 2), ("fr", 1)):
        with speaking(language):
            assert seats_left(1) != seats_left(2)
            assert seats_left(0) == seats_left(zero_is_like)


def test_an_order_whose_language_is_gone_is_worded_in_english():
    with speaking("it"):
        assert gettext("Schedule") == "Schedule"
