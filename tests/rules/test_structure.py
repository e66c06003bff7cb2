"""Rules of docs/architecture.md that import-linter and mypy cannot hold."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from rules.products import Kind
from services.grants.kinds import KINDS
from tests.support.world import ROOT

FOLDERS = (
    "blueprints",
    "commands",
    "gateways",
    "migrations",
    "models",
    "rules",
    "sandbox",
    "services",
)
SOURCE = [
    *(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")),
    *(path for path in ROOT.glob("*.py") if path.name != "setup.py"),
]


def files_with(pattern, folder=""):
    names = {path.relative_to(ROOT).as_posix(): path for path in SOURCE}
    return sorted(
        name
        for name, path in names.items()
        if name.startswith(folder) and re.search(pattern, path.read_text())
    )


def imported_by(paths):
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def undeclared(paths, *requirements):
    def plain(name):
        return name.lower().replace("_", "-")

    text = "".join((ROOT / name).read_text() for name in requirements)
    declared = set(map(plain, re.findall(r"^[\w.-]+", text, re.MULTILINE)))
    ours = {
        *FOLDERS,
        "bench",
        "examples",
        "tests",
        "tools",
        *(path.stem for path in ROOT.glob("*.py")),
    }
    packages = packages_distributions()
    return {
        name
        for name in set(imported_by(paths)) - ours - sys.stdlib_module_names
        if declared.isdisjoint(map(plain, packages.get(name, [])))
    }


def test_every_package_that_is_imported_is_declared():
    assert undeclared(SOURCE, "requirements.txt") == set()
    tooling = [path for folder in ("bench", "tests") for path in (ROOT / folder).rglob("*.py")]
    assert undeclared(tooling, "requirements.txt", "requirements-dev.txt") == set()


def test_only_the_lock_makes_a_locked_order():
    assert files_with(r"\bLockedOrder\(") == ["services/locks.py"]
    assert files_with(r"\bFullyLockedOrder\(") == ["services/orders/orders.py"]
    assert files_with(r"\bLockedMembership\(") == ["services/grants/membership_state.py"]


def test_only_advance_changes_a_state():
    changes_one = r"\.values\([^()]*\b(state|status)=(?!WaitlistState\.WAITING)"
    assert files_with(changes_one) == []
    assert re.search(changes_one, "sa.update(Job).values(state=JobState.DONE)")


def test_only_the_catalogue_and_the_kinds_of_grant_name_a_kind_of_product():
    assert files_with(r"\bKind\.[A-Z]", "services") == [
        "services/catalogue/files.py",
        "services/grants/access.py",
        "services/grants/bundles.py",
        "services/grants/credits.py",
        "services/grants/gift_cards.py",
        "services/grants/passes.py",
        "services/grants/periods.py",
    ]


def test_each_kind_of_product_gives_one_kind_of_grant():
    plain = [each for each in KINDS.values() if each.needs_term is None]
    assert sorted(kind for each in plain for kind in each.sold_as) == sorted(Kind)


def test_every_file_that_is_listed_for_mutation_testing_exists():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mutmut"]["only_mutate"]
    assert [name for name in listed if not (ROOT / name).is_file()] == []
