"""The books: each month's report, its payouts, and fetching from Stripe."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from blueprints.answers import done
from blueprints.staff import books_download, lists
from rules.errors import NotFound
from rules.money import in_full
from services.books import fetching, months, settled, summary
from services.books.months import Month
from services.books.summary import Report

blueprint = Blueprint("books", __name__, url_prefix="/books")
_MOST_FINDINGS = 100  # the download has them all


@blueprint.get("")
def latest() -> ResponseReturnValue:
    return redirect(url_for(".month", name=months.current().name))


@blueprint.get("/<name>")
def month(name: str) -> str:
    report = Report.of(_begun(name))
    return render_template(
        "staff/books/month.html",
        report=report,
        months=months.so_far(),
        progress=fetching.progress(),
        summary=summary,
        in_full=in_full,
        most_findings=_MOST_FINDINGS,
    )


@blueprint.get("/<name>/progress")
def progress(name: str) -> ResponseReturnValue:
    """Polled by the month's page, which it tells to reload once the fetch has ended."""
    if not (found := fetching.progress()).is_under_way:
        return "", 204, {"HX-Refresh": "true"}
    return render_template("staff/books/_progress.html", progress=found, name=name)


@blueprint.post("/<name>/fetch")
def fetch(name: str) -> ResponseReturnValue:
    fetching.begin(_begun(name))
    url = url_for(".month", name=name)
    return done("The shop is asking Stripe. You can leave this page meanwhile.", url)


@blueprint.get("/<name>/download")
def download(name: str) -> ResponseReturnValue:
    chunks = books_download.as_zip(Report.of(_begun(name)))
    return lists.as_download(f"books-{name}.zip", "application/zip", chunks)


@blueprint.get("/payouts/<stripe_id>")
def payout(stripe_id: str) -> ResponseReturnValue:
    found = settled.payout(stripe_id)
    inside = settled.is_in([found.stripe_id])
    return lists.respond(
        "payout",
        {},
        lambda _: settled.transactions(inside, lists.search()),
        books_download.TRANSACTION_COLUMNS,
        uses_index=False,
        payout=found,
        arrival=summary.arrival_of(found),
        in_full=in_full,
    )


def _begun(name: str) -> Month:
    if (found := months.named(name)).start > months.current().start:
        raise NotFound("That month has not begun.")
    return found
