"""What every list shares. One URL gives its page, its fragment or its CSV."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from io import StringIO
from typing import Any, AnyStr

from defusedcsv import csv
from flask import Response, render_template, request, stream_with_context
from flask.typing import ResponseReturnValue

from blueprints.capacity import IS_DOWNLOAD
from blueprints.layout import shop
from rules.errors import Invalid
from rules.money import minor_per_major, to_major
from rules.text import one_line
from rules.wording import day_in_words
from services import search as index
from services.reports.listing import Days, Listing, Query, Summary

PAGE_SIZE = 50
_LONGEST_SEARCH = 100
_LAST_PAGE = 100_000
_FLUSH_AT = 64_000

# A CSV's headings, each with how to get its cell from a row. Programs read them, so they are the
# same whatever the shop sells.
Columns = Mapping[str, Callable[[Any], object]]


@dataclass(frozen=True)
class DayFilter:
    """The From and To of a list, for its form."""

    labels: list[str]  # of the dates that it can be filtered by
    label: str
    problem: str = ""


def search() -> str:
    return one_line(request.args.get("q", ""))[:_LONGEST_SEARCH]


def chosen(name: str = "view") -> str:
    return request.args.get(name, "")


def days() -> Days:
    """The days that the query's `from` and `to` ask for. Raises Invalid if they make no sense."""
    first, last = _day("from"), _day("to")
    if first and last and last < first:
        raise Invalid(
            f"From is {day_in_words(first)}, which is after To, {day_in_words(last)}. "
            "Put the earlier day first."
        )
    return Days(first, last, shop().timezone)


def _day(name: str) -> date | None:
    if not (typed := chosen(name).strip()):
        return None
    try:
        return date.fromisoformat(typed)
    except ValueError:
        raise Invalid(
            f"{name.capitalize()} is not a day in the calendar. Give it as year-month-day, "
            "such as 2030-03-26."
        ) from None


def within_days(listing: Listing) -> tuple[Listing, DayFilter | None]:
    """The listing narrowed to those days, if it has dates. Invalid days leave no rows."""
    if not (isinstance(listing, Query | Summary) and listing.dates):
        return listing, None
    labels = list(listing.dates)
    label = next((each for each in labels if each.lower() == chosen("dated").lower()), labels[0])
    try:
        return listing.where(days().cover(listing.dates[label])), DayFilter(labels, label)
    except Invalid as problem:
        return [], DayFilter(labels, label, str(problem))


def respond(
    name: str,
    views: Mapping[str, str],
    listing_of: Callable[[str], Listing],
    columns: Columns,
    *,
    size: int = PAGE_SIZE,
    uses_index: bool = True,
    **values: Any,
) -> ResponseReturnValue:
    """Render `templates/staff/NAME.html`, or the list as CSV.

    `views` has the label of each tab. If a filter finds nothing, the page says which other tabs
    have matches.
    """
    shop()
    is_complete = not (search() and uses_index) or index.catch_up()
    listing, day_filter = within_days(listing_of(chosen()))
    problem = day_filter and day_filter.problem
    if request.args.get("format") == "csv" and not problem:
        return as_csv(name, listing, columns)
    page = page_of(listing, size)
    found_nothing = (search() or chosen("from") or chosen("to")) and not page["rows"]
    others = [view for view in views if view != chosen()] if found_nothing else []
    html = render_template(
        f"staff/{name}.html",
        views=views,
        found_under=[view for view in others if within_days(listing_of(view))[0][:1]],
        day_filter=day_filter,
        search_is_complete=is_complete,
        **page,
        **values,
    )
    return html, 422 if problem else 200


def page_of(listing: Listing, size: int = PAGE_SIZE) -> dict[str, Any]:
    number = min(max(1, request.args.get("page", 1, type=int)), _LAST_PAGE)
    # One row more than fits tells whether there is a next page, with no count of them all.
    rows = listing[(number - 1) * size : number * size + 1]
    return {"rows": rows[:size], "page_number": number, "has_more": len(rows) > size}


def as_csv(name: str, listing: Iterable[Any], columns: Columns) -> Response:
    rows = cells_of(listing, columns)
    return as_download(f"{name}.csv", "text/csv", csv_text(rows))


def as_download(name: str, kind: str, chunks: Iterator[AnyStr]) -> Response:
    request.environ[IS_DOWNLOAD] = True
    response = Response(stream_with_context(chunks), mimetype=kind)
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def cells_of(listing: Iterable[Any], columns: Columns) -> Iterator[Iterable[object]]:
    yield columns
    for row in listing:
        yield (value_of(row) for value_of in columns.values())


def csv_text(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    text = StringIO()
    text.write("\ufeff")  # without it, Excel misreads UTF-8
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_cell, row))
        if text.tell() > _FLUSH_AT:
            yield text.getvalue()
            text.seek(0)
            text.truncate()
    yield text.getvalue()


def major(amount: int, currency: str) -> Decimal:
    return to_major(amount, currency).quantize(Decimal(1) / minor_per_major(currency))


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value.astimezone(shop().timezone):%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    # Stripped, because a spreadsheet takes a formula even after a space.
    return one_line(value) if isinstance(value, str) else value
