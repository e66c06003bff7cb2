"""Owners' Markdown can hold no script, and reads well as plain text."""

import pytest
from bs4 import BeautifulSoup

from rules.markdown import as_html, as_text, summary


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](JaVaScRiPt:alert(1)) <javascript:alert(1)>",
        "[a](java&#115;cript:alert(1)) [b](data:text/html,x) [c]( vbscript:x)",
        "[a][b]\n\n[b]: javascript:alert(1)",
    ],
)
def test_nothing_becomes_a_script_or_a_link_to_one(text):
    assert {each.name for each in BeautifulSoup(as_html(text), "html.parser").find_all()} == {"p"}


@pytest.mark.parametrize(
    "url", ["https://a.example/b", "/pages/terms", "mailto:a@b.example", "tel:1"]
)
def test_ordinary_links_work(url):
    assert as_html(f"[a]({url})") == f'<p><a href="{url}">a</a></p>\n'


@pytest.mark.parametrize("url", ["http:[x", "http://[x", "[x"])
def test_a_broken_link_breaks_nothing_else(url):
    assert "<strong>b</strong>" in as_html(f"[a]({url}) **b**")


def test_headings_follow_the_page_s_own_with_no_level_skipped():
    html = BeautifulSoup(as_html("### a\n##### b\n### c\n# d"), "html.parser")
    assert [each.name for each in html.find_all()] == ["h2", "h3", "h2", "h2"]


def test_plain_text_keeps_lists_tables_and_links():
    text = (
        "# Kit\nSee [this](https://a.example).\n\n1. Clay\n2. Towel\n\n|a|b|\n|-|-|\n|1|2|\n\nBye"
    )
    assert as_text(text, with_urls=True) == (
        "Kit\n\nSee this (https://a.example).\n1. Clay\n2. Towel\n\na | b\n1 | 2\n\nBye"
    )
    assert summary(text) == "See this."
