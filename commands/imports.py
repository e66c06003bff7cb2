import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import click

from commands import questions
from commands.shop import in_shop
from gateways.sheet_reader import read_sheets
from rules.actors import COMMAND_LINE
from rules.errors import Invalid, ShopError
from rules.importing.booking_layout import BOOKINGS
from rules.importing.customer_layout import customer_layout
from rules.importing.layout import Layout
from rules.importing.review import Review, Unsettled
from rules.importing.tables import Table, find_table
from rules.sheet_limits import LARGEST_MEGABYTES
from services.catalogue import catalogue, dates
from services.imports import customer_imports, imports

_FEWEST_ROWS_FOR_A_BAR = 2000

_dry_run = click.option(
    "--dry-run", is_flag=True, help="Say what would be imported, and change nothing."
)


@click.group("import")
def import_group() -> None:
    """Import bookings or customers from a spreadsheet."""


@import_group.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--date",
    "ref",
    required=True,
    metavar="REF",
    help="The date that was booked. For a course, any of its dates.",
)
@_dry_run
@questions.options
def bookings(file: BinaryIO, ref: str, dry_run: bool, **given: Sequence[str]) -> None:
    """Import the bookings of a date or a course.

    FILE is CSV or XLSX. If anything in it is unclear, nothing is imported, and the command prints
    the options that answer its questions. It sends no email.
    """
    with in_shop(), _saying_nothing_was_imported():
        table = _table_in(file, BOOKINGS)
        answers = questions.answers_from(table, **given)
        with _bar("Reading", len(table.rows)) as progress:
            planned = imports.plan(dates.get(ref), table, answers, progress)
        _describe(planned)
        _require_settled(planned.review)
        planned.require_room()
        if not dry_run:
            with _bar("Saving", len(planned.bookings)) as progress:
                planned = imports.carry_out(planned, COMMAND_LINE, progress)
    click.echo(f"{'Would import' if dry_run else 'Imported'} {planned.summary}.")


@import_group.command()
@click.argument("file", type=click.File("rb"))
@_dry_run
@questions.options
def customers(file: BinaryIO, dry_run: bool, **given: Sequence[str]) -> None:
    """Import customers, with their credits, gift balances and products.

    FILE is CSV or XLSX, with the columns Email, Name, Product, Credits, Expires and Gift balance.
    If anything in it is unclear, nothing is imported, and the command prints the options that
    answer its questions. It sends no email.
    """
    with in_shop():
        with _saying_nothing_was_imported():
            table = _table_in(file, customer_layout(catalogue.current()))
            answers = questions.answers_from(table, **given)
            with _bar("Reading", len(table.rows)) as progress:
                planned = customer_imports.plan(table, answers, progress)
            _describe_customers(planned)
            _require_settled(planned.review)
        _show_totals(planned)
        said = f"Would import {planned.summary}."
        if not dry_run:
            with _bar("Saving", len(planned.comparison.people)) as progress:
                said = customer_imports.carry_out(planned, COMMAND_LINE, progress)
    click.echo(said)


@contextmanager
def _saying_nothing_was_imported() -> Iterator[None]:
    try:
        yield
    except ShopError as error:
        raise Invalid(f"Nothing was imported. {error}") from None


def _table_in(file: BinaryIO, layout: Layout) -> Table:
    return find_table(read_sheets(file.read(LARGEST_MEGABYTES * 1_000_000 + 1)), layout)


def _require_settled(seen: Review) -> None:
    try:
        seen.require_settled()
    except Unsettled as error:
        raise Invalid("\n".join([str(error), *questions.ask(seen)])) from None


def _describe_columns(seen: Review) -> None:
    click.echo(seen.read_as)
    if seen.unused:
        click.echo(f"Columns not used: {', '.join(seen.unused)}.")


def _describe(planned: imports.Plan) -> None:
    seen, comparison = planned.review, planned.comparison
    _describe_columns(seen)
    for row in seen.rows:
        if row.came_before:
            click.echo(f"Row {row.number} is skipped: it was imported before.")
        elif row.is_out:
            click.echo(f"Row {row.number} is skipped: {row.why_out}.")
        elif row.notes:
            click.echo(f"Row {row.number}: {'; '.join(row.notes)}.")
    for booking in planned.bookings if planned.imported_before else ():
        click.echo(f"New: {booking.name or booking.email}, in row {booking.rows[0].number}.")
    for word, changes in (("Changed", comparison.changed), ("Gone", comparison.gone)):
        for change in changes:
            click.echo(f"{word}, and left as it is here: {change.earlier.label}: {change.text}.")


def _describe_customers(planned: customer_imports.Plan) -> None:
    _describe_columns(planned.review)
    alike = defaultdict(list)
    for row in planned.review.rows:
        if row.is_out:
            remarks = [f"skipped, as {row.why_out}"]
        elif row.came_before:
            remarks = ["skipped, as it was imported before"]
        else:
            remarks = list(dict.fromkeys(row.notes))
        for remark in remarks:
            alike[remark].append(row.number)
    for remark, numbers in alike.items():
        click.echo(f"{questions.named(numbers)}: {remark}.")
    for change in planned.comparison.changed:
        click.echo(f"Changed, and left as it is here: {change.earlier.label}: {change.text}.")


def _show_totals(planned: customer_imports.Plan) -> None:
    rows = [("Totals", "In the file", "To be added"), *planned.totals]
    width = max(len(label) for label, *_ in rows)
    for label, in_file, new in rows:
        click.echo(f"{label:<{width}}  {in_file:>14}  {new:>14}")


@contextmanager
def _bar(label: str, rows: int) -> Iterator[imports.Progress]:
    with click.progressbar(
        length=100, label=label, file=sys.stderr, hidden=rows < _FEWEST_ROWS_FOR_A_BAR
    ) as bar:
        yield lambda share: bar.update(int(share * 100) - bar.pos)
