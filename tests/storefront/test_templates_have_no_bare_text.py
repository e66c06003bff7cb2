"""A buyer's template has no words outside gettext, even in a branch that no other test reaches."""

import re

import pytest
from jinja2 import Environment, nodes

from tests.support.languages import text_in
from tests.support.world import ROOT

FOLDER = ROOT / "templates"
NOT_FOR_BUYERS = ("staff", "door", "demo")
TEMPLATES = sorted(
    str(name)
    for name in (path.relative_to(FOLDER) for path in FOLDER.rglob("*.*"))
    if name.parts[0] not in NOT_FOR_BUYERS and name.suffix in (".html", ".txt")
)
# The same in every language.
NAMES = {"Holdfirst"}
ENGLISH_FILTERS = {"capitalize", "counted", "filesizeformat", "spaced", "title"}
# Our own macros' arguments that are shown, by their place.
WORDED_ARGUMENTS = {"field": [1], "options": [1], "post": [1], "to_copy": [1, 3], "choices": [6]}


def parse(source):
    """A macro that gives only attributes, or a class, is put inside a tag, as when it is used."""
    source = re.sub(r'({% macro [^%]*%})([\w-]+=".*?)({% endmacro)', r"\1<a \2>\3", source)
    for name in set(re.findall(r'class="[^"]*{{ (\w+)\(', source)):
        macro = r"({% macro " + name + r"\([^%]*%})(.*?)({% endmacro)"
        source = re.sub(macro, r'\1<a class="\2">\3', source)
    return Environment(extensions=["jinja2.ext.i18n"], autoescape=True).parse(source)


def literals_in(value):
    """Those that an expression can give as its result."""
    match value:
        case nodes.TemplateData(data=text) | nodes.Const(value=str(text)):
            return text
        case nodes.CondExpr():
            parts = value.expr1, value.expr2
        case nodes.Or() | nodes.Add():
            parts = value.left, value.right
        case nodes.And():
            parts = [value.right]
        case nodes.Concat():
            parts = value.nodes
        case nodes.Filter(name="join" | "default"):
            parts = value.node, *value.args[:1]
        case nodes.Filter(name="safe" | "upper" | "lower") | nodes.Getitem() | nodes.Getattr():
            parts = [value.node]
        case nodes.Dict():
            parts = [pair.value for pair in value.items]
        case nodes.Call(node=nodes.Getattr(attr="get")):
            parts = value.node, *value.args[1:]
        case _:
            parts = []
    return f" {' '.join(map(literals_in, parts))} "


def shown_through_calls(tree):
    for call in tree.find_all(nodes.Call):
        name = getattr(call.node, "name", "")
        yield from (it for at, it in enumerate(call.args) if at in WORDED_ARGUMENTS.get(name, ()))
        is_message = name in ("_", "gettext", "ngettext", "pgettext")
        for keyword in call.kwargs:
            if is_message or keyword.key in ("hint", "label", "button", "placeholder"):
                yield keyword.value


def bare_words(source):
    tree = parse(source)
    html = "".join(literals_in(it) for out in tree.find_all(nodes.Output) for it in out.nodes)
    passed = map(literals_in, shown_through_calls(tree))
    text = " ".join([text_in(html), *passed])
    filters = {
        f"| {each.name}" for each in tree.find_all(nodes.Filter) if each.name in ENGLISH_FILTERS
    }
    return sorted({*re.findall(r"[A-Za-z]{2,}", text), *filters} - NAMES)


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_word_goes_through_gettext(name):
    assert bare_words((FOLDER / name).read_text()) == []


@pytest.mark.parametrize(
    "source",
    [
        "{% if a %}{% else %}<p>Oops</p>{% endif %}",
        '<img alt="Oops {{ a }}">',
        "<a aria-label=\"{{ 'Oops' if a }}\">",
        '{{ a or "Oops " ~ b }}',
        '{{ names | join(" Oops ") }}',
        '{{ {"a": "Oops"}.get(b) }}',
        '{{ field(form.name, "Oops") }}',
        '{{ _("A %(b)s", b="Oops") }}',
        "{% macro a() %}Oops{% endmacro %}",
        '{% macro a() %}title="Oops" hidden{% endmacro %}',
    ],
)
def test_a_bare_word_is_found_wherever_it_hides(source):
    assert bare_words(source) == ["Oops"]


def test_markup_and_messages_are_not_bare():
    source = (
        """<p class="{{ 'good' if a == "paid" }}">{{ _("Paid") }}{% trans %}Yes{% endtrans %}"""
    )
    assert bare_words(source) == []
