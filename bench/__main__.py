"""`python -m bench`: print every figure as Markdown."""

import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from bench import large, month, released, renewals, scale, speed
from bench.speed import Result
from bench.stage import Stage
from tests.support.databases import Postgres

_AGAINST = {
    "Pricing page": "Floor: page",
    "Checkout": "Floor: hold",
    "Check-in": "Floor: hold",
}


@click.command()
@click.option(
    "--database",
    "databases",
    type=click.Choice(["postgresql", "sqlite"]),
    multiple=True,
    default=["postgresql", "sqlite"],
)
@click.option(
    "--part",
    "parts",
    type=click.Choice(["speed", "scale", "large", "renewals", "month"]),
    multiple=True,
    default=["speed", "scale", "large", "renewals", "month"],
)
@click.option("--rounds", default=9, type=click.IntRange(1, 10))
@click.option("--seconds", default=3.0, help="Of each round.")
def main(databases: list[str], parts: list[str], rounds: int, seconds: float) -> None:
    for database in databases:
        click.echo(f"\n## {database}")
        if "speed" in parts:
            with _stage(database) as stage:
                its_own = stage.new_database(), stage.new_database()
                old = stage.enter_context(released.serve(stage.folder / "released", *its_own))
                _report_speed(speed.measure(stage, old, rounds, seconds), stage.memory)
        if "scale" in parts:
            with _stage(database) as smaller, _stage(database) as larger:
                figures = scale.measure((smaller, larger), (10_000, 100_000))
            _compare("10,000 orders", "100,000 orders", figures)
        if "large" in parts:
            with _stage(database) as stage:
                slow = large.among_downloads(stage, rounds * seconds)
            _table(["Work", "Figure"], ([name, f"{value:.1f}"] for name, value in slow.items()))
            with _stage(database) as smaller, _stage(database) as larger:
                _compare("A usual shop", "Ten times that", large.growth((smaller, larger)))
        if "renewals" in parts:
            with _stage(database) as stage:
                found = renewals.measure(stage, 1000)
            _table(["Work", "Figure"], ([name, f"{value:.1f}"] for name, value in found.items()))
        if "month" in parts:
            with _stage(database) as stage:
                _compare("1,000 sales", "10,000 sales", month.measure(stage, (1000, 10_000)))


def _compare(smaller: str, larger: str, figures: dict[str, list[float]]) -> None:
    rows = (
        [name, f"{few:.1f}", f"{many:.1f}", f"{many / few:.1f}"]
        for name, (few, many) in figures.items()
    )
    _table(["Work", smaller, larger, "Ratio"], rows)


@contextmanager
def _stage(database: str) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        new: Callable[[], str | None] = (
            servers.enter_context(Postgres(durable=True)).new_database
            if database == "postgresql"
            else lambda: None
        )
        yield servers.enter_context(Stage(Path(folder), new))


def _report_speed(results: dict[str, Result], memory: dict[str, float]) -> None:
    def row(name: str, result: Result) -> list[str]:
        done = len(result.durations)
        mixed = name.endswith("slow")  # its costs include the checkouts beside it
        costs = (
            ["", ""]
            if mixed
            else [f"{1000 * result.cpu_each:.1f}", f"{result.statements / done:.1f}"]
        )
        return [
            name,
            f"{result.rate:.0f}",
            f"{result.percentile(50):.1f}",
            f"{result.percentile(99):.0f}",
            *costs,
            _ratio(name, results),
        ]

    _table(
        ["Work", "A second", "p50, ms", "p99, ms", "CPU, ms", "Statements", "Ratio"],
        (row(*each) for each in results.items()),
    )
    readings = ", ".join(f"{megabytes:.1f} MB {when}" for when, megabytes in memory.items())
    click.echo(f"\nThe larger worker's resident memory: {readings}.")


def _ratio(name: str, results: dict[str, Result]) -> str:
    if name in _AGAINST:
        return f"{results[name].rate / results[_AGAINST[name]].rate:.2f} × the floor's rate"
    if name == "Whole purchase":
        ours, before = (results[each].cpu_each for each in (name, speed.FIRST_RELEASE))
        return f"{ours / before:.2f} × the CPU of 0.1.0"
    if name == "Rush":
        ours, floors = (
            statistics.median(results[each].seconds) for each in ("Rush", "Floor: rush")
        )
        return f"{ours / floors:.1f} × the floor's time"
    if name == "Pricing page, Stripe slow":
        slow, idle = (results[each].percentile(50) for each in (name, "Pricing page, idle"))
        return f"{slow / idle:.1f} × the idle p50"
    return ""


def _table(headings: list[str], rows: Iterable[list[str]]) -> None:
    click.echo()
    for row in (headings, ["---"] * len(headings), *rows):
        click.echo(f"| {' | '.join(row)} |")


main()
