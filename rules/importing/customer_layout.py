"""What a file of customers can say."""

from collections.abc import Collection, Iterator, Sequence

from rules.catalogue import Catalogue
from rules.importing.customer_cells import credits_in, gift_in
from rules.importing.customer_products import NO_PRODUCT, Products
from rules.importing.days import DAY_FIRST, EITHER, MONTH_FIRST, order_in
from rules.importing.layout import NO, NOTES_AND_CONTACTS, Deciding, Layout
from rules.importing.rows import Row

ONCE, EACH = "once", "each"
_Found = Iterator[tuple[Row, str]]

_LIKE = {DAY_FIRST: "like 31/01", MONTH_FIRST: "like 01/31", EITHER: "like 03/04"}


def customer_layout(shop: Catalogue) -> Layout:
    products = Products(shop)
    return Layout(
        headings={
            "email": "Email, Email address, Customer email, Client email",
            "name": "Name, Full name, Customer name, Client name",
            "first_name": "First name",
            "last_name": "Last name, Surname",
            "product": "Product, Product name, Pack, Package",
            "credits": "Credits, Credits left, Credits remaining, Remaining credits",
            "expires": "Expires, Expires on, Expires at, Expiry, Expiry date, Expiration date, "
            "Valid until",
            "gift_balance": f"Gift balance, Gift balance {shop.currency}, Gift card balance",
            "currency": "Currency",
        },
        deciding={
            "product": _product(products),
            "pack": _pack(products),
            "dates": _DATES,
            "repeats": _repeats(products, shop.currency),
        },
        # Consent is given here or not at all, so what the old system says of it is not read.
        harmless=(
            f"{NOTES_AND_CONTACTS}, Birthday, Date of birth, ID, Customer ID, "
            "Client ID, Joined, Created, Created at, Last visit, Tags, Newsletter, Consent, "
            "Marketing, Accepts marketing, Subscribed"
        ),
        ignores_constants=False,  # everyone may have the same product, or the same balance
        goes_by_email=True,
    )


def _product(products: Products) -> Deciding:
    names = {key: each.name for key, each in products.importable.items()}
    return Deciding(
        lambda value, *_: products.only_match(value),
        names | {NO_PRODUCT: "No product: import the rest of the row", NO: "Leave the row out"},
        leaves_out=True,
        found_in=lambda rows: ((row, text) for row in rows if (text := row.text_of("product"))),
        why_asked=products.why_no_match,
    )


def _pack(products: Products) -> Deciding:
    def found_in(rows: Sequence[Row]) -> _Found:
        for row in rows:
            meaning = row.meanings.get("product", NO_PRODUCT)
            pack = products.credits_are_for(products.importable.get(meaning or ""))
            if meaning and not pack and credits_in(row.text_of("credits")).number:
                yield row, "not named"

    names = {key: each.name for key, each in products.for_credits.items()}
    return Deciding(
        lambda *_: products.only_pack(),
        names | {NO_PRODUCT: "None: import the rest of the row"},
        found_in=found_in,
        why_asked=lambda _: (
            "we cannot tell which pack or class the credits are for"
            if names
            else "there are credits, but the shop has no pack or class for them yet"
        ),
    )


def _order_of_dates(value: str, column: Collection[str], _source: str | None) -> str | None:
    shown = [it for it in (DAY_FIRST, MONTH_FIRST) if _LIKE[it] in column]
    own = [it for it in shown if _LIKE[it] == value] or shown
    return own[0] if len(own) == 1 else None


_DATES = Deciding(
    _order_of_dates,
    {DAY_FIRST: "The day comes first", MONTH_FIRST: "The month comes first"},
    found_in=lambda rows: (
        (row, _LIKE[order]) for row in rows if (order := order_in(row.text_of("expires")))
    ),
    why_asked=lambda _: "a date such as 03/04/2031 may be 3 April or 4 March",
)


def _repeats(products: Products, currency: str) -> Deciding:
    """An export with a row for each product may give a person's balance in every one of them."""

    def said_by(row: Row) -> Iterator[tuple[object, ...]]:
        named = products.importable.get(row.meanings.get("product") or "")
        if number := credits_in(row.text_of("credits")).number:
            pack = products.credits_are_for(named)
            key = pack.key if pack else row.meanings.get("pack")
            yield "credits", key, number, row.text_of("expires")
        elif named and products.credits_are_for(named) and not row.text_of("credits"):
            yield "whole pack", named.key, row.text_of("expires")
        if amount := gift_in(row.text_of("gift_balance"), currency).number:
            yield "gift", amount
        if named and "activations" in named.product.terms_of(named.variant):
            yield "licence", named.key

    def found_in(rows: Sequence[Row]) -> _Found:
        seen: set[tuple[object, ...]] = set()
        for row in (each for each in rows if each.email and not each.is_out):
            said = {(row.email.casefold(), *each) for each in said_by(row)}
            if said & seen:
                yield row, "for one person"
            seen |= said

    return Deciding(
        lambda *_: None,
        {ONCE: "Count it once", EACH: "Count it each time"},
        found_in=found_in,
        why_asked=lambda _: (
            "an earlier row gives that person the same credits, gift balance or licence, and we "
            "cannot tell whether they have it twice"
        ),
    )
