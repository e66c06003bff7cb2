"""A month's figures."""

from datetime import datetime

from pydantic import BaseModel

from blueprints.api.endpoint import endpoint
from services.books import comparison, months, sales
from services.books.comparison import Comparison
from services.books.months import Month


class MonthTotals(BaseModel):
    sales: int
    refunds: int
    tax: int
    net: int


class MonthReport(BaseModel):
    currencies: dict[str, MonthTotals]
    lost_disputes: dict[str, int]
    gift_cards_sold: dict[str, int]
    agrees_with_stripe: bool | None
    compared_until: datetime | None
    differences: list[str]


@endpoint("GET", "/reports/months/<name>")
def month_report(name: str) -> MonthReport:
    """A month's sales, refunds and tax in each currency. Name it as 2030-01."""
    month = months.named(name)
    totals = sales.summed(sales.groups(month), lambda group: group.currency).items()
    compared = comparison.compare(month)
    return MonthReport(
        currencies={
            currency: MonthTotals.model_validate(it, from_attributes=True)
            for currency, it in totals
        },
        lost_disputes={currency: it.disputes for currency, it in totals if it.disputes},
        gift_cards_sold={currency: it.gift_cards for currency, it in totals if it.gift_cards},
        agrees_with_stripe=_agreement(month, compared),
        compared_until=compared.up_to,
        differences=[each.text for each in compared.differences],
    )


def _agreement(month: Month, compared: Comparison) -> bool | None:
    if compared.differences:
        return False
    return True if compared.agrees and (compared.is_whole or not month.is_over) else None
