"""A month's report, and its tables for the page and the download."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo

from models import Payout
from rules.closing import Closing
from rules.countries import COUNTRIES
from rules.methods import method_label
from rules.printable import Table
from rules.stripe_facts import Movement
from rules.wording import count, day_in_words, spaced
from services.books import comparison, liabilities, months, sales, settled
from services.books.comparison import Comparison
from services.books.months import Month
from services.books.sales import Figures, Group
from services.books.settled import Settled
from services.catalogue import catalogue
from services.context import accounts

# Writes an amount of a currency.
Money = Callable[[int, str], str]
_WAYS = {"transfer": "Bank transfer", "card": "Card, through Stripe"}
_OURS = {Movement.CHARGE: "Payments", Movement.REFUND: "Refunds", Movement.DISPUTE: "Disputes"}
_FIGURES = ("Sales", "Refunds", "Tax", "Without tax", "Lost disputes")
_NOT_OURS = "Other activity on the account"
_STRIPES_OWN = "Stripe’s other fees"


@dataclass(frozen=True)
class Report:
    month: Month
    groups: list[Group]
    refused: list[tuple[str, int, int]]
    closing: Closing
    comparison: Comparison
    settled: list[Settled]
    payouts: Sequence[Payout]

    @classmethod
    def of(cls, month: Month) -> Self:
        payouts = settled.payouts(month)
        compared = comparison.compare(month, payouts)
        return cls(
            month,
            sales.groups(month),
            sales.refused(month),
            months.closing_of(month),
            compared,
            settled.totals(month) if compared.up_to else [],
            payouts,
        )

    @cached_property
    def totals(self) -> dict[str, Figures]:
        """The shop's own currency first."""
        found, own = sales.summed(self.groups, lambda it: it.currency), catalogue.current().currency
        return {it: found[it] for it in sorted(found, key=lambda it: (it != own, it))}

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.closing.timezone)

    @property
    def caution(self) -> str:
        said = []
        if not self.month.is_over:
            said.append("This month is not over, so these figures will change.")
        if not accounts().live:
            said.append("The shop is in test mode, so test orders are counted.")
        return " ".join(said)

    @property
    def verdict(self) -> str:
        found, title = self.comparison, self.month.title
        if found.up_to is None:
            return f"{title} has not been compared with Stripe yet."
        so_far = "" if found.is_whole else f", up to {catalogue.current().briefly(found.up_to)}"
        if found.agrees:
            return f"{title} agrees with Stripe{so_far}."
        if not found.differences:
            left = count(len(found.not_compared), "item")
            return f"{title} has no difference from Stripe so far, and {left} left to compare."
        return f"{title} has {count(len(found.differences), 'difference')} from Stripe{so_far}."


def of_currencies(report: Report, money: Money) -> list[Table]:
    rows = [_row(currency, total, currency, money) for currency, total in report.totals.items()]
    return [Table("By currency", ["Currency", *_FIGURES], rows)] if rows else []


def _row(label: str, it: Figures, currency: str, money: Money) -> list[str]:
    amounts = it.sales, it.refunds, it.tax, it.net - it.tax, it.disputes
    return [label, *(money(amount, currency) for amount in amounts)]


def of_sales(report: Report, currency: str, money: Money) -> list[Table]:
    groups = [each for each in report.groups if each.currency == currency]
    sold = [each for each in groups if not each.is_of_a_gift_card or each.cause == Movement.DISPUTE]
    total, names = report.totals[currency], report.closing.product_names

    def table(by: str, label: Callable[[Group], str], note: str = "") -> Table:
        found = sorted(sales.summed(sold, label).items(), key=lambda it: (-it[1].sales, it[0]))
        *rows, last = (_row(*each, currency, money) for each in (*found, ("Total", total)))
        return Table(f"By {by}, in {currency}", [by.capitalize(), *_FIGURES], rows, [last], note)

    lost = money(total.tax_in_disputes, currency)
    about_disputes = f"Lost disputes had {lost} of tax in them, which is not taken off."
    tables = [
        table("product", lambda it: names.get(it.product_id or 0, "Beyond the price")),
        table("tax rate", _rate, about_disputes if total.tax_in_disputes else ""),
        table("buyer’s country and rate", lambda it: f"{_country(it)}, {_rate(it).lower()}"),
        table("way of paying", _way),
    ]
    cards = sales.summed(
        (it for it in groups if it.is_of_a_gift_card and it.cause != Movement.DISPUTE), _way
    )
    gift_cards = Table(
        f"Gift cards sold, in {currency}",
        ["Way of paying", "Sold, less refunds"],
        [(way, money(it.gift_cards, currency)) for way, it in sorted(cards.items())],
        [("Total", money(total.gift_cards, currency))],
        "These are not in the sales above. A gift card becomes a sale, with tax, when it is spent.",
    )
    return (tables if sold else []) + ([gift_cards] if cards else [])


def of_refused_payments(report: Report, money: Money) -> list[Table]:
    rows = [(it, money(taken, it), money(back, it)) for it, taken, back in report.refused]
    note = "These were taken but bought nothing, so they are in no sale or refund above."
    headings = ["Currency", "Taken", "Sent back"]
    return [Table("Payments that were sent back", headings, rows, note=note)] if rows else []


def of_stripe(report: Report, money: Money) -> Iterator[Table]:
    for currency in sorted({each.currency for each in report.settled}):
        yield _settled_in(currency, [it for it in report.settled if it.currency == currency], money)


def _settled_in(currency: str, found: list[Settled], money: Money) -> Table:
    def row(label: str, alike: list[Settled], as_paid: str = "") -> list[str]:
        # A transaction that is only a fee has that fee as its amount.
        amount = sum(it.amount for it in alike if it.movement is not Movement.FEE)
        net = sum(it.amount - it.fee for it in alike)
        return [label, as_paid, *(money(it, currency) for it in (amount, amount - net, net))]

    ours, others, paid_out = [], defaultdict(list), []
    for each in sorted(found, key=_place_of):
        if each.movement is Movement.PAYOUT:
            paid_out.append(each)
        elif each.is_ours and each.movement in _OURS:
            label = f"{_OURS[each.movement]} in {each.original_currency}"
            ours.append(row(label, [each], money(each.original_amount, each.original_currency)))
        else:
            others[_STRIPES_OWN if each.movement is Movement.FEE else _NOT_OURS].append(each)
    return Table(
        f"Settled by Stripe, in {currency}",
        ["What", "As paid", "Settled", "Fees", "After fees"],
        [*ours, *(row(label, alike) for label, alike in others.items())],
        [
            row("Total", [each for each in found if each not in paid_out]),
            row("Paid out to the bank", paid_out),
            row("Change in Stripe’s balance", found),
        ],
        "Stripe dates these itself. It takes a disputed amount at once, and returns it if you win.",
    )


def _place_of(each: Settled) -> tuple[int, str]:
    return list(Movement).index(each.movement), each.original_currency


def of_payouts(report: Report, money: Money) -> list[Table]:
    rows = [
        (
            it.stripe_id,
            day_in_words(it.at.astimezone(report.zone)),
            arrival_of(it),
            spaced(it.status),
            money(it.amount, it.currency),
        )
        for it in report.payouts
    ]
    return [Table("Payouts", ["Payout", "Sent", "Due", "Status", "Amount"], rows)] if rows else []


def arrival_of(payout: Payout) -> str:
    """Stripe gives the day as its midnight in UTC."""
    return day_in_words(payout.arrives_at)


def of_what_is_owed(report: Report, money: Money, *, for_a_page: bool = False) -> list[Table]:
    """A page leaves out credits if the shop has none. An export always has every column."""
    gift_cards, credits, value, refunds = (
        liabilities.by_currency(report.closing.owed, name)
        for name in ("gift_cards", "credits", "credits_value", "refunds")
    )
    shop = catalogue.current()
    columns: dict[str, Callable[[str], str]] = {
        "Currency": str,
        "Gift cards": lambda it: money(gift_cards[it], it),
        "Credits": lambda it: str(credits[it]),
        "Paid for those credits": lambda it: money(value[it], it),
        "Unpaid refunds": lambda it: money(refunds[it], it),
    }
    if for_a_page and not (shop.has_classes or any(credits.values())):
        del columns["Credits"], columns["Paid for those credits"]
    rows = [[cell(it) for cell in columns.values()] for it in sorted(gift_cards) or [shop.currency]]
    return [
        Table(
            "Owed at the month’s end" if report.month.is_over else "Owed now",
            list(columns),
            rows,
            note="Credits were counted in sales when they were bought."
            if any(credits.values())
            else "",
        )
    ]


def every_table(report: Report, money: Money) -> list[Table]:
    return [
        *of_currencies(report, money),
        *(table for currency in report.totals for table in of_sales(report, currency, money)),
        *of_refused_payments(report, money),
        *of_stripe(report, money),
        *of_payouts(report, money),
        *of_what_is_owed(report, money),
    ]


def _rate(group: Group) -> str:
    if group.rate is None:
        return "Rate not recorded" if group.is_taxed else "No rate"
    return f"{group.rate}%"


def _country(group: Group) -> str:
    return COUNTRIES.get(group.country, group.country) if group.country else "Not known"


def _way(group: Group) -> str:
    label = _WAYS.get(group.way) or method_label(group.way)
    return label if label != label.lower() else label.capitalize()
