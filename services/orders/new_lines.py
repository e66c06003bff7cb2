"""Write a new order's lines and seats, with the prices, terms and tax of its quote."""

from typing import Any

from models import Line, ProductRow, Seat
from models.inserts import insert_each
from models.states import SeatState
from rules import tax
from rules.items import Unit
from rules.money import smallest_amount
from services.catalogue import catalogue
from services.grants import kinds
from services.locks import LockedOrder
from services.orders.quotes import Priced


def write(order: LockedOrder, priced: Priced) -> dict[Unit, Line]:
    """The seats are written as held, and the caller must then count them on their dates."""
    units = priced.quote.units
    products = _products(priced)
    taxes = _tax_columns(priced)
    lines: dict[Unit, Line] = {}

    def insert_lines(batch: list[Unit]) -> None:
        rows = [
            {
                "order": order,
                "product": products[unit.product.slug],
                "parent_id": lines[unit.parent].id if unit.parent else None,
                **_columns(priced, unit),
                **taxes[unit],
            }
            for unit in batch
        ]
        lines.update(zip(batch, insert_each(Line, rows), strict=True))

    # Add-ons and parts go second, because they need the ids of their parents.
    insert_lines([unit for unit in units if not unit.parent])
    insert_lines([unit for unit in units if unit.parent])
    held = [
        {"line": lines[unit], "date": date, "state": SeatState.HELD}
        for unit in units
        if unit.date
        for date in priced.dates_by_ref[unit.date]
    ]
    insert_each(Seat, held)
    return lines


def _products(priced: Priced) -> dict[str, ProductRow]:
    dated = {date.product.slug: date.product for date in priced.dates}
    others = {unit.product.slug for unit in priced.quote.units} - dated.keys()
    return dated | {slug: catalogue.product_row(slug) for slug in others}


def _tax_columns(priced: Priced) -> dict[Unit, dict[str, Any]]:
    quote, units = priced.quote, priced.quote.units
    terms = [
        priced.shop.tax_of(unit.product, unit.parent.product if unit.parent else None)
        for unit in units
    ]
    amounts = [quote.amounts[unit] for unit in units]
    rates = [rate for rate, _ in terms]
    taxes = tax.inside_each(amounts, rates, smallest_amount(quote.currency))
    return {
        unit: {"tax": included, "tax_rate": rate, "tax_code": code}
        for unit, included, (rate, code) in zip(units, taxes, terms, strict=True)
    }


def _columns(priced: Priced, unit: Unit) -> dict[str, Any]:
    quote = priced.quote
    terms = unit.terms
    credit = priced.quote.by_credit.get(unit)
    if "value" in terms:  # staff may have chosen a gift card's value themselves
        terms["value"] = quote.list_amounts[unit]
    if "months" in terms:  # a discount code is only for a membership's first period
        terms["renews_for"] = 0 if priced.cart.complimentary else quote.list_amounts[unit]
    attendee = unit.attendee
    if credit and credit.only_for is not None:
        terms["for_the_member"] = True
        # A member with no name is known by their email address, which does not belong on a pass.
        if credit.only_for not in ("", priced.cart.credits_of):
            attendee = credit.only_for
    return {
        "variant_id": unit.variant.row_id,
        "gives": kinds.given_by(unit.product.kind, terms).name,
        "terms": terms,
        "answers": dict(unit.answers),
        "by_credit": credit is not None,
        "membership_id": credit and credit.membership_id,
        "attendee": attendee,
        "list_amount": quote.list_amounts[unit],
        "amount": quote.amounts[unit],
    }
