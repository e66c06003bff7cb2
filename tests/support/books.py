"""The books, as an owner fetches and downloads them."""

import csv
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO, StringIO
from zipfile import ZipFile
from zoneinfo import ZoneInfo

from services import worker
from services.books import fetching, journal, months
from services.books.summary import Report
from tests.support.pdfs import text_of
from tests.support.staff import sign_in
from tests.support.world import HOUR, sample

JANUARY, FEBRUARY = "2030-01", "2030-02"


def set_rate(world, rate=20, **more):
    world.load({"shop": sample()["shop"] | {"tax_rate": rate} | more})


def set_product(world, slug, **changes):
    world.load({"products": {slug: sample()["products"][slug] | changes}})


def go_to(world, *moment):
    world.set_clock(datetime(*moment, tzinfo=UTC))


def keep_the_books(world):
    with world.app.app_context():
        worker.keep_the_books()


def finish_fetching(world):
    for _ in range(1000):
        with world.app.app_context():
            worker.run_fetches()
            if not fetching.progress().is_under_way:
                return
        world.skip(1)
    raise AssertionError("the fetch never ended")


def fetch(world):
    """Late enough that nothing is too recent to compare."""
    world.skip(2 * HOUR)
    with world.app.app_context():
        fetching.begin()
    finish_fetching(world)


def report(world, month=JANUARY):
    return world.api.get(f"/reports/months/{month}").json


def totals(world, month=JANUARY, currency="GBP"):
    found = report(world, month)["currencies"][currency]
    return found["sales"], found["refunds"], found["tax"], found["net"]


def tables_of(page):
    """By caption, and then by each row's heading."""
    return {
        table.caption.text if table.caption else "": {
            " ".join(row.th.text.split()): [cell.text for cell in row.select("td")]
            for row in table.select("tbody tr, tfoot tr")
        }
        for table in page.html.select("table.sums")
    }


def document(world, order, number):
    return world.visitor().get(f"{order['url']}/receipts/TEST-{number}")


def pdf_of(world, order, number):
    return world.visitor().get(f"{order['url']}/receipts/TEST-{number}.pdf").response.data


def attached(message):
    found = (it for it in message.iter_attachments() if it.get_content_type() == "application/pdf")
    return {each.get_filename(): text_of(each.get_content()) for each in found}


def download(owner, month=JANUARY):
    with ZipFile(BytesIO(owner.get(f"/staff/books/{month}/download").response.data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows_of(content):
    return list(csv.DictReader(StringIO(content.decode("utf-8-sig"))))


def balances_in(rows, by="Account"):
    """Debits less credits."""
    found = Counter()
    for row in rows:
        found[row[by], row["Currency"]] += Decimal(row["Debit"]) - Decimal(row["Credit"])
    return {key: str(amount) for key, amount in found.items() if amount}


def check_every_month(world, *, has_lost_orders=False):
    """The expected figures are the sandbox's own, and the shop's are from its reports alone."""
    fetch(world)
    with world.app.app_context():
        worker.run_refund_jobs()  # the fetch may have found a refund that has only now failed
    account, accounts, taxes = world.stripe.account, Counter(), Counter()
    zone = ZoneInfo(sample()["shop"]["timezone"])
    at_stripe = Counter()
    for each in account.all("balance_transaction"):
        month = f"{datetime.fromtimestamp(each['created'], zone):%Y-%m}"
        at_stripe[month, "amount"] += each["amount"]
        at_stripe[month, "fee"] += each["fee"]
    with world.app.app_context():
        for found in map(Report.of, months.so_far()):
            assert has_lost_orders or found.comparison.agrees, str(found.comparison)
            for name in ("amount", "fee"):
                reported = sum(getattr(each, name) for each in found.settled)
                assert reported == at_stripe[found.month.name, name]
            for currency, figures in found.totals.items():
                taxes[currency] += figures.tax
            for entry in journal.entries(found):
                by_currency = Counter()
                for posting in entry.postings:
                    by_currency[posting.currency] += posting.debit
                    accounts[posting.account, posting.currency] += posting.debit
                assert not any(by_currency.values()), entry
        owed = months.closing_of(months.current()).owed

    def of_account(name):
        return {currency: -it for (named, currency), it in accounts.items() if named == name and it}

    # Once all is finished, Stripe has settled just what the ledger says went through it.
    assert has_lost_orders or of_account("Stripe clearing") == {}
    assert of_account("Tax owed") == {currency: tax for currency, tax in taxes.items() if tax}
    cards = "SELECT currency, sum(balance) FROM balances WHERE currency > '' AND state = 'open'"
    on_cards = {currency: it for currency, it in world.sql(f"{cards} GROUP BY currency") if it}
    assert of_account("Gift cards owed") == on_cards
    assert sum(each.gift_cards for each in owed) == sum(on_cards.values())


def month_page(owner, month=JANUARY):
    page = owner.get(f"/staff/books/{month}")
    if "/login" in page.url:
        sign_in(owner)
        return owner.get(f"/staff/books/{month}")
    return page
