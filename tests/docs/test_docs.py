"""The docs' links and pictures, and the names by which the owner's manual points at the screen."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from tests.support.world import ROOT
from tools.screenshots import IMAGES, SCENES

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("rules/data/*.md")]
INDEX = ROOT / "docs" / "owners.md"


@cache
def tree_of(page):
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(page.read_text()))


def nodes(page, kind):
    return [node for node in tree_of(page).walk() if node.type == kind]


def words_of(node):
    return "".join(it.content for it in node.walk() if it.type in ("text", "code_inline"))


def anchors_of(page):
    """As GitHub makes them."""
    headings = (words_of(node).lower() for node in nodes(page, "heading"))
    return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each that stays in the repository."""
    for node in nodes(page, "link"):
        path, _, anchor = node.attrs["href"].partition("#")
        if ":" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def manual():
    """The index, and the pages in its tables."""
    rows = re.findall(r"^\| \[.+?\]\((.+?)\)", INDEX.read_text(), re.MULTILINE)
    return [INDEX, INDEX.with_name("setting-up.md"), *map(INDEX.with_name, rows)]


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name} -> {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_or_the_manuals_index_lists_every_page():
    listed = {target for page in (ROOT / "README.md", INDEX) for target, _ in links_of(page)}
    assert set(ROOT.glob("docs/*.md")) - listed == set()


def test_the_pictures_are_those_that_make_screenshots_makes_and_each_is_described():
    pictures = [(page, node) for page in PAGES for node in nodes(page, "image")]
    shown = {(page.parent / node.attrs["src"]).resolve() for page, node in pictures}
    assert shown == {IMAGES / name for name in SCENES} == set(IMAGES.iterdir())
    assert [node.attrs["src"] for _, node in pictures if not node.content] == []


def test_each_name_that_the_manual_has_in_bold_is_in_the_product():
    patterns = "templates/**/*.html", "blueprints/**/*.py", "static/js/**/*.js"
    screens = "\n".join(path.read_text() for each in patterns for path in ROOT.glob(each))
    names = {(page.name, words_of(node)) for page in manual() for node in nodes(page, "strong")}
    assert len(names) > 100
    gone = sorted(f"{page}: {name}" for page, name in names if name not in screens)
    assert not gone, "\n".join(gone)
