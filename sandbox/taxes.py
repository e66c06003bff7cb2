"""Stripe Tax. Every buyer is in one country, where a few tax codes have a lower rate."""

import stripe

from sandbox import customers, shapes
from sandbox.account import Account
from sandbox.errors import BadParameter
from sandbox.shapes import Json, blank

_USUAL_RATE = 20.0
_RATES = {"txcd_00000000": 0.0, "txcd_10302000": 5.5}  # not taxable, and digital books


def add_to(account: Account, session: Json) -> None:
    """Tax is on top of a price, unless that says it is inclusive."""
    session["automatic_tax"]["status"] = "complete"
    items = line_items(account, session)
    session["total_details"]["amount_tax"] = sum(item["amount_tax"] for item in items)
    session["amount_total"] = sum(item["amount_total"] for item in items)


def line_items(account: Account, session: Json) -> list[Json]:
    """Until its buyer has said where they are, a page's lines have no tax."""
    is_taxed = session["automatic_tax"]["status"] == "complete"
    found = []
    for line in account.hidden[session["id"]].get("line_items", []):
        price = line["price_data"]
        amount = line["quantity"] * price["unit_amount"]
        rate = _RATES.get(price["product_data"].get("tax_code"), _USUAL_RATE) * is_taxed
        tax, on_top = _tax_of(amount, rate, price.get("tax_behavior"))
        details = shapes.new(
            stripe.TaxRate,
            session["created"],
            country=account.switches.tax_country,
            percentage=rate,
            effective_percentage=rate,
            inclusive=not on_top,
        )
        item = shapes.new(
            stripe.LineItem,
            session["created"],
            amount_subtotal=amount,
            amount_discount=0,
            amount_tax=tax,
            amount_total=amount + on_top,
            currency=session["currency"],
            description=price["product_data"]["name"],
            metadata=line.get("metadata", {}),
            quantity=line["quantity"],
            taxes=[blank(stripe.LineItem.Tax, amount=tax, rate=details)] * is_taxed,
        )
        found.append(item)
    return found


def calculate(account: Account, given: Json) -> Json:
    if not (customers.named_in(account, given) or {}).get("address"):
        code = "customer_tax_location_invalid"
        raise BadParameter("customer", "The customer has no address.", code=code)
    breakdown: list[Json] = []
    added = 0
    for line in given["line_items"]:
        rate = _RATES.get(line.get("tax_code"), _USUAL_RATE)
        tax, on_top = _tax_of(line["amount"], rate, line.get("tax_behavior"))
        details = {"country": account.switches.tax_country, "percentage_decimal": str(rate)}
        breakdown.append({"amount": tax, "inclusive": not on_top, "tax_rate_details": details})
        added += on_top
    return account.add(
        stripe.tax.Calculation,
        currency=given["currency"],
        amount_total=sum(line["amount"] for line in given["line_items"]) + added,
        tax_amount_inclusive=sum(each["amount"] for each in breakdown) - added,
        tax_amount_exclusive=added,
        tax_breakdown=breakdown,
    )


def _tax_of(amount: int, rate: float, behaviour: str | None) -> tuple[int, int]:
    """The tax, and how much of it is added to the amount."""
    if behaviour == "inclusive":
        return round(amount * rate / (100 + rate)), 0
    return (tax := round(amount * rate / 100)), tax
